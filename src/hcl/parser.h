#pragma once
#include "hcl/syntax.h"

/// Each throws an Error at the first fault. The tree keeps `source` alive.
namespace inlay::hcl {

Body parse_body(const SourcePtr& source);
ExprPtr parse_expression(const SourcePtr& source);
/// A whole file of text with `${ }` and `%{ }` in it.
ExprPtr parse_template(const SourcePtr& source);

}  // namespace inlay::hcl
