#pragma once
#include <string_view>
#include <vector>

#include "value/value.h"

namespace inlay::call {

struct Parameter {
  /// A shape is only checked, whereas a `type` converts the argument.
  enum class Shape { kAny, kObject, kSequence };

  std::string_view name;
  std::string_view written_type;
  Type type;
  Shape shape = Shape::kAny;
  bool nullable = false;

  /// The argument as the function wants it. Throws an Error with no place.
  Value accept(const Value& argument) const;
};

/// The parsed form of `Function::signature`.
class Signature {
 public:
  enum class Types { kHcl, kAsWritten };

  Signature(std::string_view text, Types types);

  bool has_parameter(size_t index) const { return variadic_ || index < parameters_.size(); }

  bool takes(size_t count) const { return count >= required_ && (variadic_ || count <= parameters_.size()); }
  const Parameter& parameter(size_t index) const { return parameters_[std::min(index, parameters_.size() - 1)]; }

 private:
  std::vector<Parameter> parameters_;
  size_t required_ = 0;
  bool variadic_ = false;
};

}  // namespace inlay::call
