#pragma once
#include <string>

#include "base/functional.h"
#include "files/listing.h"
#include "project/project.h"
#include "project/templating.h"

namespace inlay::project {

struct FileOptions {
  DataOptions data;
  std::optional<std::string> root;
  /// As in `files::Project`.
  std::string flags;
};

/// The `file` blocks of a command's configuration, wired to its data and its sources.
class ManagedFiles {
 public:
  /// `session` must outlive it.
  ManagedFiles(Session& session, FileOptions options);
  ManagedFiles(const ManagedFiles&) = delete;
  ManagedFiles& operator=(const ManagedFiles&) = delete;

  const files::Project& project() const { return project_; }
  Templating& templating() { return templating_; }

  /// The files of the host that `-host` names or, without it, of this machine.
  files::Listing list(const files::Settle& settle, FunctionRef<void(const Diagnostic&)> warn);

 private:
  bool has_root_;
  Templating templating_;
  files::Project project_;
};

}  // namespace inlay::project
