#pragma once
#include <string>
#include <vector>

#include "layers/merge.h"

/// A merged configuration as people see it. Secrets keep their marks, and an expression that waits until it is needed
/// stands as the text `${expression}`.
namespace inlay::layers {

/// How one value came about: that of an attribute, or of one entry of a map.
struct Explanation {
  struct Line {
    Verdict verdict;
    /// What the step gave for this key.
    Value value;
  };

  const Node* attribute;
  /// Dotted.
  std::string key;
  /// Null when not set.
  Value value;
  Value intended;
  /// Lowest layer first.
  std::vector<Line> lines;

  /// Whether Nomad's value is not the intended one. Zero and "not set" are the same to it.
  bool differs() const;
  /// The verdict that makes it differ.
  Verdict cause() const;
  /// The layers that make up the value.
  std::string origins() const;
};

/// For all that is inside `node`, in the order of the schema.
std::vector<Explanation> explanations(const Node& node, View view);
/// For one key, or for all inside one block. Throws for a key that the schema lacks.
std::vector<Explanation> explanations(const Node& root, std::string_view dotted, View view);

/// Nested like the files, with labelled and named blocks keyed by name and repeated blocks in a list.
Value nested_value(const Node& node, View view);

/// The children of a block in the order of the schema; those of a set of blocks as they came.
std::vector<const Node*> in_schema_order(const Node& node);

/// On one line, in the way of JSON, with secrets as they are.
std::string one_line(const Value& value);
/// The same, with secrets hidden.
std::string safe_line(const Value& value);

}  // namespace inlay::layers
