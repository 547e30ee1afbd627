#pragma once
#include <chrono>

namespace inlay::watch {

/// For timers. The ends of leases and bundles go by the calendar.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

inline constexpr Time kNever = Time::max();

/// When the calendar will show `moment`, or a day from now if that is sooner.
inline Time time_of(std::chrono::system_clock::time_point moment) {
  return Clock::now() + std::min<Clock::duration>(moment - std::chrono::system_clock::now(), std::chrono::hours(24));
}

}  // namespace inlay::watch
