#pragma once
#include "base/error.h"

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
  /// For a caller that must not throw, or whose place costs something to make.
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
  /// For each value, name, block or line that the parser keeps.
  void add(const SourcePtr& source, size_t offset) {
    if (!items_.try_spend(1)) items_.refuse(Range::of(source, offset, offset));
  }

 private:
  Budget items_{1'000'000, "a file holds too many items", "values, names and lines"};
};

}  // namespace inlay
