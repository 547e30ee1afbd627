#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "base/functional.h"
#include "job/api.h"
#include "job/items.h"

namespace inlay::job {

/// The versions that Nomad keeps of a job, and the items that they name, as of one moment.
class History {
 public:
  enum class Versions {
    kAll,
    kInUse,  ///< The latest, and the latest stable one, to which a failed deployment may revert.
  };

  /// Which versions count.
  struct Scope {
    Versions versions;
    /// This version does not count, since Nomad is about to drop it.
    std::optional<int64_t> without;
  };

  explicit History(Api& api, Scope scope = {Versions::kAll});

  /// The job's modify index; 0 when there is no such job.
  int64_t index() const { return index_; }
  /// The latest version, or null.
  const Value& current() const { return current_; }
  /// All versions, the newest first.
  std::span<const Value> versions() const;
  bool current_names(std::string_view item) const { return named_by_current_.contains(item); }
  bool names(std::string_view item) const { return named_.contains(item); }

  /// The variables of the tasks that relay their items in some version.
  const std::set<std::string>& relaying() const { return relaying_; }
  /// The version that Nomad drops when it takes the next. `kept` is its `job_tracked_versions`, if that is known.
  std::optional<int64_t> next_dropped(std::optional<size_t> kept) const;

  /// Adds what is named by allocations that outlive their version, and by the live children of a periodic or
  /// parameterized job.
  void add_running(Api& api);

 private:
  void add_children(Api& api);

  /// The newest version comes first.
  Value all_;
  std::set<std::string> relaying_;
  int64_t index_ = 0;
  Value current_;
  std::set<int64_t> versions_;
  bool may_have_children_ = true;
  ItemNames named_by_current_;
  ItemNames named_;
};

// A job's items in Nomad Variables, safe against other runs with no lock and no clock.
//
// A run registers its job only if the job's modify index is still the one that its new items carry in their names. So
// an item that nothing names, and that carries another index, can never be named again, and anyone may remove it. One
// that carries the present index may belong to a run that is about to register, and only `job prune` removes it.
// Whoever removes items or registers a job then looks again, and puts back what turns out to be needed.

/// The items that one attempt to register a job refers to.
struct StagedItems {
  /// `history` holds what the names were chosen against.
  History history;
  /// The real name for each stand-in.
  std::map<std::string, std::string> names;
  NomadVariables needed;
  /// `added` holds those of `needed` that are not stored yet.
  NomadVariables added;
  /// `displaced` holds what has to go first, so that `added` fits.
  NomadVariables displaced;
  /// The version that names some of `displaced`, and that Nomad drops when it takes the job.
  std::optional<int64_t> dropped_version;
};

enum class Pruning {
  kAfterRun,     ///< What can never be named again.
  kUnnamed,      ///< Also what a run has written and not registered.
  kOldVersions,  ///< Also what only versions that are not in use name.
};

class VariableStore {
 public:
  explicit VariableStore(Api& api) : api_(api) {}

  /// The items at `paths`, the user's too.
  NomadVariables contents(const std::set<std::string>& paths);
  /// Names the items of `wanted`: an equal value keeps its name. It writes nothing, and throws if there is no room.
  /// `kept_versions` is as in `Release`.
  StagedItems stage(const NomadVariables& wanted, std::optional<size_t> kept_versions);
  /// This form takes the job's history, and the contents of the wanted variables as they were read after it.
  StagedItems stage(const NomadVariables& wanted, std::optional<size_t> kept_versions, History history,
                    const NomadVariables& stored);
  /// Removes what is displaced, and writes what is needed.
  void write(const StagedItems& staging);
  /// Puts back the displaced items that a version still names. Gives whether it could.
  bool restore(const StagedItems& staging);
  /// Writes those of `items` that are not there.
  void ensure(const NomadVariables& items);
  /// Takes back what was written for a job that Nomad refused. What it cannot take back is left for a later run.
  void withdraw(const StagedItems& staging);

  /// The paths of the job's tasks, past and present, that the token may list.
  std::set<std::string> list_paths();
  /// `unused` gives what `prune` would remove.
  NomadVariables unused(const std::set<std::string>& paths, Pruning pruning);
  /// Gives what it removed. Items that are not ours stay.
  NomadVariables prune(const std::set<std::string>& paths, Pruning pruning);

 private:
  struct Stored {
    VariableItems items;
    /// `index` is 0 when there is no variable.
    int64_t index = 0;
  };
  using Edit = FunctionRef<void(const std::string& path, VariableItems& stored, const VariableItems& given)>;

  std::map<std::string, Stored> read(const std::set<std::string>& paths);
  NomadVariables unused(const std::set<std::string>& paths, Pruning pruning, History::Scope kept);
  void find_room(StagedItems& staging, const NomadVariables& stored, std::optional<size_t> kept_versions);
  NomadVariables remove(const NomadVariables& items, History::Scope kept);
  void update(const NomadVariables& items, Edit edit);
  net::HttpRequest write_request(const std::string& path, const Stored& variable) const;

  Api& api_;
};

std::set<std::string> paths_of(const NomadVariables& variables);

/// The allocations of the job that have not ended, those of a purged job of the same name too.
std::vector<Value> live_allocations(Api& api);

}  // namespace inlay::job
