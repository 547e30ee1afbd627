#pragma once
#include <cstddef>

#include "base/error.h"

/// The limits that several folders share. docs/limits.md states them all.
namespace inlay::limits {

/// A file that is read whole.
inline constexpr size_t kFileBytes = size_t{128} << 20;
/// A string that a template or a function builds.
inline constexpr size_t kTextBytes = size_t{64} << 20;
/// Brackets, blocks, collections and chains of names inside one another.
inline constexpr size_t kNesting = 256;
/// The values inside one collection, at every depth, shared ones counted each time.
inline constexpr size_t kCollectionValues = 4'000'000;
/// Loop turns in one evaluation.
inline constexpr size_t kLoopTurns = 2'000'000;
/// The bytes to read, copy or build that count as one step of work.
inline constexpr size_t kBytesPerStep = 64;
/// The strings and collections that one evaluation holds at one time.
inline constexpr size_t kLiveBytes = size_t{256} << 20;
/// Reads that each depend on the answer to the one before.
inline constexpr size_t kRounds = 1000;

}  // namespace inlay::limits

namespace inlay {

/// Counts work or memory against one of the limits of docs/limits.md.
class Budget {
 public:
  constexpr Budget(size_t limit, Literal summary, std::string_view unit)
      : limit_(limit), summary_(summary), unit_(unit) {}

  /// Throws, and counts nothing, if `amount` does not fit.
  void spend(size_t amount) {
    if (!try_spend(amount)) refuse({});
  }
  void spend(size_t amount, const Range& where) {
    if (!try_spend(amount)) refuse(where);
  }
  /// `try_spend` returns false where `spend` would throw. It suits a caller that must not throw, or whose place is
  /// costly to make.
  bool try_spend(size_t amount) {
    if (amount > limit_ - used_) return false;
    used_ += amount;
    return true;
  }
  [[noreturn]] void refuse(const Range& where) const { refuse_past_limit(summary_, limit_, unit_, where); }

  void give_back(size_t amount) { used_ -= amount < used_ ? amount : used_; }
  size_t used() const { return used_; }

 private:
  size_t limit_;
  size_t used_ = 0;
  Literal summary_;
  std::string_view unit_;
};

/// Bounds the tree that a parser builds of one file, which takes a hundred times the memory of the densest text.
class ItemCount {
 public:
  /// Call `add` for each value, name, block or line that the parser keeps.
  void add(const SourcePtr& source, size_t offset) {
    if (!items_.try_spend(1)) items_.refuse(Range::of(source, offset, offset));
  }

 private:
  Budget items_{1'000'000, "a file holds too many items", "values, names and lines"};
};

}  // namespace inlay
