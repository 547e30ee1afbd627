#pragma once
#include <map>
#include <string>
#include <vector>

#include "config/config.h"
#include "hcl/hcl.h"
#include "project/templating.h"

namespace inlay::project {

struct ExecOptions {
  DataOptions data;
  std::vector<std::string> env_files;
  /// Each export is `NAME=EXPRESSION`.
  std::vector<std::string> exports;
  std::vector<std::string> file_exports;
};

/// The variables and files that the `exec` block and the flags of `inlay exec` ask for.
class ExecValues {
 public:
  /// `session` must outlive this object.
  ExecValues(Session& session, ExecOptions options);

  /// Gives a map with the maps `env` and `files`, or Pending. Flags beat the block, and a single variable beats a
  /// file's.
  Value evaluate(Reader& reader);
  /// Drops the texts that were parsed. Call it between two evaluations.
  void forget_texts() { templating_.runtime().forget(); }

 private:
  struct Export {
    std::string name;
    hcl::ExprPtr value;
  };

  static std::vector<Export> parse_exports(const std::vector<std::string>& given, std::string_view flag);
  std::vector<Value> read_files(const std::vector<std::string>& paths, const Range& where, Reader& reader);
  Value render_templates(Reader& reader);

  const call::Library& trusted_functions_;
  std::vector<std::string> env_files_;
  config::MergedBlock block_;
  Templating templating_;
  std::vector<Export> variables_;
  std::vector<Export> files_;
  /// The inputs that cannot be read again, such as pipes.
  std::map<std::string, render::Input> streams_;
};

}  // namespace inlay::project
