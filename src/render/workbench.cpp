#include "render/workbench.h"

#include "hcl/parser.h"

namespace inlay::render {

Workbench::Workbench(const call::Library& functions, const hcl::Module& module, std::vector<Program> programs)
    : functions_(functions), module_(module), stages_(std::move(programs)) {}

SourcePtr Workbench::source(std::string_view name, std::string_view text, Secrecy secrecy) {
  if (const auto known = sources_.find({name, text, secrecy}); known != sources_.end()) return known->second;
  const SourcePtr made = make_source(std::string(name), std::string(text), secrecy);
  return sources_[{made->name(), made->text(), secrecy}] = made;
}

const hcl::Expr& Workbench::hcl_template(const SourcePtr& source) {
  auto& parsed = templates_[source];
  if (!parsed) parsed = hcl::parse_template(source);
  return *parsed;
}

vars::Data Workbench::data(const SourcePtr& source, const std::string& how, FunctionRef<vars::Data()> read) {
  if (const auto known = data_.find({source, how}); known != data_.end()) return known->second;
  return data_.emplace(std::pair(source, how), read()).first->second;
}

void Workbench::forget() {
  sources_.clear();
  templates_.clear();
  data_.clear();
}

}  // namespace inlay::render
