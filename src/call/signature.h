#pragma once
#include <string_view>
#include <vector>

#include "value/value.h"

namespace inlay::call {

struct Parameter {
  /// A shape is only checked, whereas a `type` converts the argument.
  enum class Shape { kAny, kObject, kSequence };

  std::string_view name;
  Type type;
  Shape shape = Shape::kAny;
  bool nullable = false;

  /// The argument as the function wants it. Throws an Error with no place.
  Value accept(const Value& argument) const;
};

/// The parsed form of `Function::signature`.
class Signature {
 public:
  explicit Signature(std::string_view text);

  bool takes(size_t count) const { return count >= required_ && (variadic_ || count <= parameters_.size()); }
  const Parameter& parameter(size_t index) const { return parameters_[std::min(index, parameters_.size() - 1)]; }

 private:
  std::vector<Parameter> parameters_;
  size_t required_ = 0;
  bool variadic_ = false;
};

}  // namespace inlay::call
