#pragma once
#include <sys/types.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "files/files.h"
#include "files/root.h"
#include "files/state.h"

namespace inlay::files {

/// This machine's users and groups. A name is looked up once.
class Accounts {
 public:
  /// Each takes a name or a number, gives nothing for an empty text, and throws for an unknown name.
  std::optional<uid_t> user(const std::string& name);
  std::optional<gid_t> group(const std::string& name);

 private:
  std::map<std::string, uid_t> users_;
  std::map<std::string, gid_t> groups_;
};

/// The number, if it has no name.
std::string user_name(uid_t id);
std::string group_name(gid_t id);

// Step three: rendered files against a root and a state.

enum class FileAction {
  kNone,
  kCreate,
  kUpdate,      ///< New content, and perhaps new attributes.
  kAttributes,  ///< Only mode, owner or group.
  kRemove,      ///< It left the configuration and is pruned.
  kLeave,       ///< It left the configuration and stays.
};

/// Attributes as numbers. What is not given is left to the system.
struct Access {
  std::optional<mode_t> mode;
  std::optional<uid_t> owner;
  std::optional<gid_t> group;
};

/// What becomes of one file.
struct Change {
  FileAction action = FileAction::kNone;
  /// For a file that left the configuration, only its placement is set.
  File file;
  Destination destination;
  /// The file will have this mode, owner and group.
  Access access;
  Access folder_access;
  /// `drifted` says whether it was changed or removed since the last apply.
  bool drifted = false;
  /// `owed` is true if an earlier run changed the file, and its `on_change` has not succeeded since.
  bool owed = false;

  bool is_wanted() const { return action != FileAction::kRemove && action != FileAction::kLeave; }
  bool writes_content() const { return action == FileAction::kCreate || action == FileAction::kUpdate; }
  bool touches_file() const { return action != FileAction::kNone && action != FileAction::kLeave; }
  /// `keeps_access` says whether the mode, owner and group of a file that exists stay as they are.
  bool keeps_access() const;
};

/// One `on_change` command, for all the files that share it.
struct Reload {
  Argv command;
  /// That of the first file which names the command.
  EnvironmentChanges environment;
  std::chrono::milliseconds timeout{};
  std::vector<std::string> paths;
  /// `owed` is true if an earlier run should have run the command, and it has not succeeded since.
  bool owed = false;
};

struct Plan {
  std::string root;
  /// There is a change for each file, in order, and then one for each file that is no longer managed.
  std::vector<Change> changes;
  /// The reloads are in the order of their first files.
  std::vector<Reload> reloads;
  /// Files that left the configuration and need no record any more.
  std::vector<std::string> forgotten;
  std::vector<Diagnostic> warnings;

  size_t count(FileAction action) const;
  bool has_changes() const;
};

/// What to make of a file that the state knows and the plan is not given.
enum class Others {
  kIgnore,  ///< The files are only some of the configuration's.
  kReport,
  kPrune,
  kForget,  ///< It stays, and is no longer reported.
};

/// `make_plan` only reads. It throws one Error with every destination that cannot be used.
Plan make_plan(std::span<const File> files, const Root& root, const State& state, Others others);

}  // namespace inlay::files
