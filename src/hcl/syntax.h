#pragma once
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/source.h"
#include "value/value.h"

/// The syntax tree of HCL2's native syntax.
namespace inlay::hcl {

struct Expr;
using ExprPtr = std::unique_ptr<Expr>;

/// A number, a bool, null, or a string with no interpolation.
struct Constant {
  Value value;
};

/// Parts that are joined as a string.
struct TemplateExpr {
  std::vector<ExprPtr> parts;
};

/// `(inner)` or `"${inner}"`. The value is that of `inner`, but Nomad and object keys tell the syntax apart.
struct Enclosed {
  ExprPtr inner;
};

struct Name {
  std::string name;
};

struct TraversalStep {
  enum class Kind {
    kAttribute,  ///< `.name`: the key is a Constant.
    kIndex,      ///< `[key]` or `.0`
    kSplat,      ///< `[*]` or `.*`: the next `reach` steps apply to each element.
  };

  Kind kind;
  ExprPtr key;
  size_t reach = 0;
  Range where;
};

struct Traversal {
  ExprPtr root;
  std::vector<TraversalStep> steps;
};

struct FunctionCall {
  std::string name;
  Range name_where;
  std::vector<ExprPtr> arguments;
  /// The last argument is followed by `...`.
  bool expands_last = false;
};

enum class Operator {
  kOr,
  kAnd,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kModulo,
  kNot,
  kNegate,
};

struct Unary {
  Operator op;
  ExprPtr operand;
};

/// Binary operators of one precedence, from left to right. A list, so that a long sum is not a deep tree.
struct Chain {
  struct Link {
    Operator op;
    ExprPtr operand;
  };

  ExprPtr first;
  std::vector<Link> links;
};

struct Conditional {
  ExprPtr condition;
  ExprPtr if_true;
  ExprPtr if_false;
};

struct Tuple {
  std::vector<ExprPtr> items;
};

struct ObjectExpr {
  struct Item {
    /// A bare name is a Constant here.
    ExprPtr key;
    ExprPtr value;
  };

  std::vector<Item> items;
};

struct For {
  enum class Yield { kTuple, kObject, kGroups, kText };

  Yield yield = Yield::kTuple;
  /// `key_name` is empty when the loop names only the value.
  std::string key_name;
  std::string value_name;
  ExprPtr collection;
  /// Only objects and groups have a key.
  ExprPtr key;
  ExprPtr value;
  /// `filter` may be null.
  ExprPtr filter;
};

struct Expr {
  std::variant<Constant, TemplateExpr, Enclosed, Name, Traversal, FunctionCall, Unary, Chain, Conditional, Tuple,
               ObjectExpr, For>
      node;
  Range where;

  template <typename Node>
  const Node* as() const {
    return std::get_if<Node>(&node);
  }
};

struct Attribute {
  std::string name;
  /// The range covers the name.
  Range where;
  ExprPtr value;
};

struct Block;

/// Each list is in the order of the source.
struct Body {
  std::vector<Attribute> attributes;
  std::vector<Block> blocks;

  const Attribute* attribute(std::string_view name) const {
    for (const Attribute& candidate : attributes) {
      if (candidate.name == name) return &candidate;
    }
    return nullptr;
  }
};

struct Block {
  std::string type;
  std::vector<std::string> labels;
  /// The range covers the type and the labels.
  Range where;
  Body body;
};

}  // namespace inlay::hcl
