#include "cli/variable_flags.h"

#include <unistd.h>

#include "base/file.h"

namespace inlay::cli {
namespace {

constexpr Flag kVariableFlags[] = {
    {"var", "NAME=VALUE", "Sets a variable; repeatable"},
    {"var-file", "FILE", "Sets variables from an HCL or JSON file; repeatable"},
};

hcl::VariableInputs::Assignment assignment(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw Error({.summary = "a -var flag has no = in it", .hint = "write it like -var image=nginx:1.27"});
  }
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

SourcePtr read_once(const std::string& path) {
  static std::map<std::string, SourcePtr> files;
  SourcePtr& file = files[path];
  if (!file) file = read_source(path);
  return file;
}

}  // namespace

FlagGroup variable_flags() { return {"Variables", kVariableFlags}; }

hcl::VariableInputs variable_inputs(const Arguments& arguments, hcl::VariableInputs::Undeclared undeclared) {
  constexpr std::string_view kPrefix = "NOMAD_VAR_";
  hcl::VariableInputs inputs{.undeclared = undeclared};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(kPrefix)) inputs.environment.push_back(assignment(text.substr(kPrefix.size())));
  }
  for (const std::string& path : arguments.values("var-file")) inputs.files.push_back(read_once(path));
  for (const std::string& text : arguments.values("var")) inputs.flags.push_back(assignment(text));
  return inputs;
}

}  // namespace inlay::cli
