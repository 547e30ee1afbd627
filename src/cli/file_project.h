#pragma once
#include <string>

#include "base/function_ref.h"
#include "cli/command.h"
#include "cli/session.h"
#include "cli/templating.h"
#include "files/listing.h"

namespace inlay::cli {

/// `own`, then all that a FileProject reads.
std::vector<FlagGroup> with_project_flags(std::vector<FlagGroup> own);

/// The `file` blocks of a command's configuration, wired to its data and its sources.
class FileProject {
 public:
  /// `arguments` and `session` must outlive it.
  FileProject(const Arguments& arguments, Session& session);
  FileProject(const FileProject&) = delete;
  FileProject& operator=(const FileProject&) = delete;

  const files::Project& project() const { return project_; }
  Templating& templating() { return templating_; }

  /// The files of the host that `-host` names or, without it, of this machine.
  files::Listing list(const files::Settle& settle, FunctionRef<void(const Diagnostic&)> warn);
  /// `-state`, or else the folder of this configuration and root.
  std::string state_folder() const;

 private:
  const Arguments& arguments_;
  Templating templating_;
  files::Project project_;
};

}  // namespace inlay::cli
