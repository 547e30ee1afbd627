#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>

namespace inlay {

/// Gives the moment `seconds` after `start`, for any number that a file or a server may give. It stops in the year
/// 2191, since a `time_point` ends in 2262.
inline std::chrono::system_clock::time_point moment_after(int64_t seconds,
                                                          std::chrono::system_clock::time_point start = {}) {
  constexpr int64_t kLatest = 7'000'000'000;
  const int64_t begin = std::chrono::system_clock::to_time_t(start);
  return start + std::chrono::seconds(std::clamp(seconds, -begin, kLatest - begin));
}

/// The waits between the tries of something that keeps failing.
class BackOff {
 public:
  BackOff() = default;
  explicit BackOff(std::chrono::milliseconds longest) : longest_(longest) {}

  /// The waits grow from a quarter of a second to the longest. Each varies by up to a quarter, so that hosts that
  /// failed together do not return together.
  std::chrono::milliseconds next() {
    const std::chrono::milliseconds base = std::min(kFirst * (1 << doublings_), longest_);
    if (base < longest_) ++doublings_;
    const auto noise = std::chrono::steady_clock::now().time_since_epoch().count() % 501;
    return base * (750 + noise) / 1000;
  }

 private:
  static constexpr std::chrono::milliseconds kFirst{250};

  std::chrono::milliseconds longest_{30'000};
  int doublings_ = 0;
};

}  // namespace inlay
