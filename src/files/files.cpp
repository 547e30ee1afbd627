#include "files/files.h"

#include <ctime>

#include "base/error.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "value/plain.h"

namespace inlay::files {
namespace {

constexpr size_t kMostShownBytes = size_t{1} << 20;

}  // namespace

UnixTime now() { return std::time(nullptr); }

std::optional<std::string> normal_path(std::string_view path) {
  std::vector<std::string_view> names;
  for (const std::string_view name : split(path, "/")) {
    if (name == "..") {
      if (names.empty()) return std::nullopt;
      names.pop_back();
    } else if (!name.empty() && name != ".") {
      names.push_back(name);
    }
  }
  return "/" + join(names, "/");
}

std::chrono::milliseconds timeout_in(const Value& object) {
  const Value* given = object.find("timeout_ms");
  if (given == nullptr) return kDefaultTimeout;
  if (given->as_integer() <= 0)
    throw Error({.summary = "a timeout is not above zero",
                 .detail = fmt::format("in the bundle, {} has a timeout of {} ms", text_or_empty(object["path"]),
                                       given->as_integer()),
                 .hint = "make the bundle again with inlay"});
  return std::min<std::chrono::milliseconds>(std::chrono::milliseconds(given->as_integer()), std::chrono::years(100));
}

bool is_showable(std::string_view bytes) {
  return bytes.size() <= kMostShownBytes && bytes.find('\0') == std::string_view::npos && formats::is_utf8(bytes);
}

}  // namespace inlay::files
