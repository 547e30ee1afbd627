#pragma once
#include <algorithm>
#include <chrono>
#include <utility>

#include "watch/planner/timing.h"

namespace inlay::watch {

/// The planner's time. It follows the calendar, so that it counts the hours for which the machine slept, but it is
/// never set back, which would put every renewal off.
class ForwardClock {
 public:
  Time now() {
    const auto steady = std::chrono::steady_clock::now();
    const Time calendar = std::chrono::system_clock::now();
    const Time least = last_ + (steady - std::exchange(last_steady_, steady));
    if (least - from_calendar(calendar) > std::chrono::seconds(1)) lead_ = least - calendar;
    return last_ = std::max(last_, from_calendar(calendar));
  }

  Time from_calendar(Time time) const { return time == kNever ? kNever : time + lead_; }
  Time to_calendar(Time time) const { return time == kNever ? kNever : time - lead_; }

 private:
  std::chrono::steady_clock::time_point last_steady_ = std::chrono::steady_clock::now();
  Time last_ = std::chrono::system_clock::now();
  /// How far the calendar has been set back.
  Duration lead_{};
};

}  // namespace inlay::watch
