#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>

namespace inlay {

/// `seconds` after `start`, or after 1970, for any number that a file or a server may give. It stops in the year 2191,
/// since a `time_point` ends in 2262.
inline std::chrono::system_clock::time_point moment_after(int64_t seconds,
                                                          std::chrono::system_clock::time_point start = {}) {
  constexpr int64_t kLatest = 7'000'000'000;
  const int64_t begin = std::chrono::system_clock::to_time_t(start);
  return start + std::chrono::seconds(std::clamp(seconds, -begin, kLatest - begin));
}

}  // namespace inlay
