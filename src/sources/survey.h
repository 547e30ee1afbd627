#pragma once
#include <set>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "value/reader.h"

namespace inlay::sources {

/// A call that would read a source.
struct Mention {
  /// A `*` in its path, and a `?` for a parameter, stand for what is secret or not known yet.
  Reference reference;
  /// The stretches of the path around those: one when all of it is known.
  std::vector<std::string> path_parts;
  /// An argument comes from another reference's answer.
  bool dependent = false;
  Range where;
  /// Those that the file takes from the answer by name.
  std::set<std::string> fields;

  bool path_known() const { return path_parts.size() == 1; }
};

/// Evaluates once, reading no source, and gives every call that may read one, in the order of their places.
std::vector<Mention> survey(FunctionRef<void(Reader&)> evaluate);

}  // namespace inlay::sources
