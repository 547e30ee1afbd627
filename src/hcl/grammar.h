#pragma once
#include "hcl/scanner.h"
#include "hcl/syntax.h"

/// What the parsers of bodies, expressions and templates ask of each other.
namespace inlay::hcl {

ExprPtr read_expression(Scanner& scanner);

/// Reads `k, v in collection`, which follows the word `for`.
For read_loop_header(Scanner& scanner);

/// The scanner stands at the `"`, at the `<<`, or at the start of a template file.
ExprPtr read_quoted(Scanner& scanner);
ExprPtr read_heredoc(Scanner& scanner);
ExprPtr read_bare_template(Scanner& scanner);

/// How many of the first steps have constant keys.
size_t static_steps(const Traversal& traversal);

template <typename Node>
ExprPtr make_expr(Node node, Range where) {
  return std::make_unique<Expr>(Expr{std::move(node), std::move(where)});
}

}  // namespace inlay::hcl
