#pragma once
#include <fmt/core.h>

#include <string_view>
#include <utility>

/// The trace that `INLAY_TRACE=1` asks for. No line of it may hold a secret.
namespace inlay {

/// Prints one line, and is null while nothing is traced. `cli` sets it before any thread starts.
inline void (*trace_output)(std::string_view line) = nullptr;

/// `trace_withholds_paths` is true while this thread works on something that was made from a secret, so that a
/// request's path may hold one.
inline thread_local bool trace_withholds_paths = false;

template <typename... Arguments>
void trace(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (trace_output != nullptr) trace_output(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace inlay
