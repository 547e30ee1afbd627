#pragma once
#include <string_view>

#include "base/error.h"

namespace inlay {

inline constexpr Literal kFoundProgram = "a file that was merely found here runs no program without -allow-command";

/// For a command that people run in a folder that they have not read, as git does in a fresh clone. `file` names
/// `program`.
[[noreturn]] inline void refuse_found_program(std::string_view file, std::string_view program) {
  throw Error({.summary = kFoundProgram,
               .detail = fmt::format("{} would run {}", file, program),
               .hint = "read the file, and pass that flag if you trust it",
               .cause = Cause::kUnavailable});
}

}  // namespace inlay
