#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <utility>
#include <vector>

/// How the planner keeps time. It reads no clock: each call tells it the time.
namespace inlay::watch {

using Time = std::chrono::system_clock::time_point;
using Duration = Time::duration;

inline constexpr Time kNever = Time::max();
/// The longest that one thing waits for another that it can do without, as a command does for the one before it.
inline constexpr std::chrono::seconds kPatience(1);

/// The present, and the random numbers that keep the hosts of a fleet from acting together.
class PlanClock {
 public:
  explicit PlanClock(uint64_t seed) : random_(seed) {}

  Duration between(Duration least, Duration most) {
    return least + Duration(random_() % (static_cast<uint64_t>((most - least).count()) + 1));
  }

  Time now;

 private:
  std::mt19937_64 random_;
};

/// When a credential ends, and how long its term is.
struct Expiry {
  Time ends = kNever;
  Duration length{};
};

/// The tries of something that keeps failing.
class Retries {
 public:
  /// Gives the time of the next try. The waits double from a quarter of a second to half a minute, and each varies at
  /// random. They shrink again as the end of a credential that depends on the try comes near, and stay short after it.
  Time next(PlanClock& clock, const Expiry& at_stake = {}) {
    using namespace std::chrono_literals;
    const Duration shortest = std::clamp<Duration>(at_stake.length / 8, 1s, 5s);
    const Duration longest = std::max(shortest, (at_stake.ends - clock.now) / 4);
    const Duration wait = std::min(wait_, longest);
    wait_ = std::min<Duration>(2 * wait_, 30s);
    return clock.now + clock.between(wait / 2, wait);
  }

 private:
  Duration wait_ = std::chrono::milliseconds(250);
};

/// A time for each of some keys. No operation goes through them all.
template <typename Key, typename Order = std::less<>>
class Agenda {
 public:
  /// `kNever` takes the key off the agenda.
  void set(const Key& key, Time time) {
    if (const auto known = by_key_.find(key); known != by_key_.end()) {
      by_time_.erase(known->second);
      by_key_.erase(known);
    }
    if (time != kNever) by_key_.emplace(key, by_time_.emplace(time, key));
  }

  Time first() const { return by_time_.empty() ? kNever : by_time_.begin()->first; }

  std::vector<Key> take_due(Time now) {
    std::vector<Key> due;
    while (first() <= now) set(due.emplace_back(by_time_.begin()->second), kNever);
    return due;
  }

 private:
  std::multimap<Time, Key> by_time_;
  std::map<Key, typename std::multimap<Time, Key>::iterator, Order> by_key_;
};

}  // namespace inlay::watch
