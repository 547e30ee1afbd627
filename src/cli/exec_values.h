#pragma once
#include <map>
#include <string>
#include <vector>

#include "cli/templating.h"
#include "config/configuration.h"
#include "hcl/evaluator.h"

namespace inlay::cli {

/// The variables and files that the `exec` block and the flags of `inlay exec` ask for.
class ExecValues {
 public:
  /// `arguments` and `session` must outlive it.
  ExecValues(const Arguments& arguments, Session& session);

  /// A map with the maps `env` and `files`, or Pending. Flags beat the block, and a single variable beats a file's.
  Value evaluate(Reader& reader);

 private:
  struct Export {
    std::string name;
    hcl::ExprPtr value;
  };

  static std::vector<Export> parse_exports(const Arguments& arguments, std::string_view flag);
  std::vector<Value> read_files(const std::vector<std::string>& paths, const Range& where, Reader& reader);

  const Arguments& arguments_;
  config::Section block_;
  Templating templating_;
  std::vector<Export> variables_;
  std::vector<Export> files_;
  /// Those that cannot be read again, such as pipes.
  std::map<std::string, render::Input> streams_;
};

}  // namespace inlay::cli
