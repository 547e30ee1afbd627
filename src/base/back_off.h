#pragma once
#include <algorithm>
#include <chrono>

namespace inlay {

/// The waits between the tries of something that keeps failing.
class BackOff {
 public:
  /// From a quarter of a second to half a minute, give or take a quarter, so that hosts that failed together do not
  /// return together.
  std::chrono::milliseconds next() {
    const std::chrono::milliseconds base = std::min(kFirst * (1 << doublings_), kLongest);
    if (base < kLongest) ++doublings_;
    const auto noise = std::chrono::steady_clock::now().time_since_epoch().count() % 501;
    return base * (750 + noise) / 1000;
  }

 private:
  static constexpr std::chrono::milliseconds kFirst{250};
  static constexpr std::chrono::milliseconds kLongest{30'000};

  int doublings_ = 0;
};

}  // namespace inlay
