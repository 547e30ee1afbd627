#pragma once
#include "base/error.h"

namespace inlay {

/// Bounds the tree that a parser builds of one file, which takes a hundred times the memory of the densest text.
class ItemCount {
 public:
  /// For each value, name, block or line that the parser keeps.
  void add(const SourcePtr& source, size_t offset) {
    if (++count_ <= kMostItems) return;
    refuse_past_limit("a file holds too many items", kMostItems, "values, names and lines",
                      Range::of(source, offset, offset));
  }

 private:
  static constexpr size_t kMostItems = 1'000'000;

  size_t count_ = 0;
};

}  // namespace inlay
