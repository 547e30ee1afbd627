#pragma once
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/function_ref.h"
#include "render/pipe.h"
#include "vars/vars.h"

namespace inlay::call {
class Library;
}
namespace inlay::hcl {
class Module;
struct Expr;
}  // namespace inlay::hcl

namespace inlay::render {

/// What all renders share, in every round and for every host: the functions, the stages, and each text that has been
/// parsed. Texts are known by their content, so nothing here goes stale.
class Workbench {
 public:
  /// `module` gives HCL templates their `var` and `local`. It and `functions` must outlive the Workbench.
  Workbench(const call::Library& functions, const hcl::Module& module, std::vector<Program> programs = {});

  const call::Library& functions() const { return functions_; }
  const hcl::Module& module() const { return module_; }
  const Stages& stages() const { return stages_; }

  /// The same object for the same arguments.
  SourcePtr source(std::string_view name, std::string_view text, Secrecy secrecy);
  const hcl::Expr& hcl_template(const SourcePtr& source);
  /// What `read` first made of `source` in the manner `how`.
  vars::Data data(const SourcePtr& source, const std::string& how, FunctionRef<vars::Data()> read);

  /// Drops what was parsed. For a process that lives long, between two runs.
  void forget();

 private:
  const call::Library& functions_;
  const hcl::Module& module_;
  Stages stages_;
  /// Each key views its own source.
  std::map<std::tuple<std::string_view, std::string_view, Secrecy>, SourcePtr> sources_;
  std::map<SourcePtr, std::shared_ptr<const hcl::Expr>> templates_;
  std::map<std::pair<SourcePtr, std::string>, vars::Data> data_;
};

}  // namespace inlay::render
