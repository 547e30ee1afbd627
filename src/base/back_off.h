#pragma once
#include <algorithm>
#include <chrono>

namespace inlay {

/// The waits between the tries of something that keeps failing.
class BackOff {
 public:
  BackOff() = default;
  explicit BackOff(std::chrono::milliseconds longest) : longest_(longest) {}

  /// From a quarter of a second to the longest wait, give or take a quarter, so that hosts that failed together do not
  /// return together.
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
