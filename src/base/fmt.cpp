// Builds fmt into the program, which then starts without loading it. Debian has no static build of it.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

/// What every other file calls. An inline function is compiled only where it is used.
[[gnu::used]] std::string (*const kFormat)(fmt::string_view, fmt::format_args) = fmt::vformat;

}  // namespace
