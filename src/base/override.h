#pragma once
#include <utility>

namespace inlay {

/// Gives a variable another value until the end of a block.
template <typename T>
class Override {
 public:
  Override(T& variable, T value) : variable_(variable), outer_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = std::move(outer_); }

 private:
  T& variable_;
  T outer_;
};

}  // namespace inlay
