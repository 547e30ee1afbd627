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
    StepEffect effect;
    /// `value` holds what the step gave for this key.
    Value value;
  };

  const Node* attribute;
  /// The key is a dotted path.
  std::string key;
  /// `value` is null when not set.
  Value value;
  Value intended;
  /// The lowest layer comes first.
  std::vector<Line> lines;

  /// `differs` says whether Nomad's value is not the intended one. Zero and "not set" are the same to it.
  bool differs() const;
  /// `cause` gives the effect that makes the value differ.
  StepEffect cause() const;
  /// The layers that make up the value.
  std::string origins() const;
};

/// Explains every key inside `node`, in the order of the schema.
std::vector<Explanation> explanations(const Node& node, View view);
/// This form covers one key, or all inside one block. It throws for a key that the schema lacks.
std::vector<Explanation> explanations(const Node& root, std::string_view dotted, View view);

/// Nested like the files, with labelled and named blocks keyed by name and repeated blocks in a list.
Value nested_value(const Node& node, View view);

/// The children of a block in the order of the schema; those of a set of blocks as they came.
std::vector<const Node*> in_schema_order(const Node& node);

/// `one_line` writes a value on one line, much as JSON does, with secrets as they are.
std::string one_line(const Value& value);
/// `safe_line` does the same, with secrets hidden.
std::string safe_line(const Value& value);

}  // namespace inlay::layers
