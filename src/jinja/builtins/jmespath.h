#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "jinja/object.h"

/// JMESPath, the language of the filter `json_query`. Where Python's `jmespath` departs from the specification, this
/// follows Python.
namespace inlay::jinja {

struct JmesNode {
  /// The comments say what `children` holds.
  enum class Kind {
    kCurrent,
    kLiteral,
    kField,
    kChain,    ///< Two expressions, of which the second works on the result of the first.
    kIndex,    ///< The list. `value` is the index.
    kSlice,    ///< The list. `value` is a tuple of the start, the stop and the step.
    kFlatten,  ///< The list.
    kValues,   ///< The object.
    kProject,  ///< The list, what to take of each item, and the condition if there is one.
    kList,
    kObject,  ///< A literal key and its expression, in turn.
    kNot,
    kAnd,
    kOr,
    kCompare,    ///< Two operands. `value` is the sign.
    kCall,       ///< The arguments. `value` is the function's name.
    kReference,  ///< The expression after `&`.
  };

  Kind kind = Kind::kCurrent;
  Object value;
  std::vector<JmesNode> children;
  size_t height = 0;
};

JmesNode parse_jmespath(std::string_view query);
/// Gives what `node` selects from `subject`. It looks at no more than the query needs.
Slot search_jmespath(const JmesNode& node, const Slot& subject);
Slot call_jmespath_function(const JmesNode& call, const Slot& subject);

[[noreturn]] void refuse_jmespath(std::string detail);

}  // namespace inlay::jinja
