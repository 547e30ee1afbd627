#pragma once
#include <span>
#include <string_view>

#include "call/call.h"
#include "gotpl/syntax.h"

/// The functions of Go templates: Go's own, consul-template's, and Sprig's under the prefix `sprig_`. Each file has the
/// rows of one topic. A method is a row named `TYPE.Method`, whose first parameter is its subject.
namespace inlay::gotpl::functions {

const call::Library& library();

/// Functions that consul-template has and inlay does not, joined by spaces, and why.
struct LeftOut {
  std::string_view names;
  std::string_view reason;
};

std::span<const LeftOut> left_out();
/// The rows that are only another name of a function: that name, and the function's.
std::span<const std::pair<std::string_view, std::string_view>> other_names();

/// Throws for each function of `file` that the library lacks.
void check_functions(const TemplateFile& file);
/// Whether `name` is a function that inlay adds, and that a Nomad client therefore lacks.
bool is_inlays_own(std::string_view name);
/// Whether `name` reads Vault, Consul, Nomad or a cloud.
bool reads_a_server(std::string_view name);

}  // namespace inlay::gotpl::functions
