#pragma once
#include <map>
#include <set>
#include <string>

#include "base/function_ref.h"
#include "job/api.h"
#include "job/history.h"
#include "job/items.h"

/// A job's items in Nomad Variables, safe against other runs with no lock and no clock.
///
/// A run registers its job only if the job's modify index is still the one that its new items carry in their names. So
/// an item that nothing names, and that carries another index, can never be named again, and anyone may remove it. One
/// that carries the present index may belong to a run that is about to register, and only `job prune` removes it.
/// Whoever removes items or registers a job then looks again, and puts back what turns out to be needed.
namespace inlay::job {

/// The items that one attempt to register a job refers to.
struct Staging {
  /// What the names were chosen against.
  History history;
  /// The real name for each stand-in.
  std::map<std::string, std::string> names;
  Variables needed;
  /// Those of `needed` that are not stored yet.
  Variables added;
  /// What has to go first, so that `added` fits.
  Variables displaced;
  /// The version that names some of `displaced`, and that Nomad drops when it takes the job.
  std::optional<int64_t> dropped_version;
};

enum class Pruning {
  kAfterRun,     ///< What can never be named again.
  kUnnamed,      ///< Also what a run has written and not registered.
  kOldVersions,  ///< Also what only versions that are not in use name.
};

class Store {
 public:
  explicit Store(Api& api) : api_(api) {}

  /// The items at `paths`, the user's too.
  Variables contents(const std::set<std::string>& paths);
  /// Names the items of `wanted`: an equal value keeps its name. It writes nothing, and throws if there is no room.
  /// `kept_versions` is as in `Release`.
  Staging stage(const Variables& wanted, std::optional<size_t> kept_versions);
  /// Removes what is displaced, and writes what is needed.
  void write(const Staging& staging);
  /// Puts back the displaced items that a version still names. Gives whether it could.
  bool restore(const Staging& staging);
  /// Writes those of `items` that are not there.
  void ensure(const Variables& items);
  /// Takes back what was written for a job that Nomad refused. What it cannot take back is left for a later run.
  void withdraw(const Staging& staging);

  /// The paths of the job's tasks, past and present, that the token may list.
  std::set<std::string> list_paths();
  /// What `prune` would remove.
  Variables unused(const std::set<std::string>& paths, Pruning pruning);
  /// Gives what it removed. Items that are not ours stay.
  Variables prune(const std::set<std::string>& paths, Pruning pruning);

 private:
  struct Stored {
    Items items;
    /// 0 when there is no variable.
    int64_t index = 0;
  };
  using Edit = FunctionRef<void(const std::string& path, Items& stored, const Items& given)>;

  std::map<std::string, Stored> read(const std::set<std::string>& paths);
  Variables unused(const std::set<std::string>& paths, Pruning pruning, History::Scope kept);
  void find_room(Staging& staging, const Variables& stored, std::optional<size_t> kept_versions);
  Variables remove(const Variables& items, History::Scope kept);
  void update(const Variables& items, Edit edit);
  net::HttpRequest write_request(const std::string& path, const Stored& variable) const;

  Api& api_;
};

std::set<std::string> paths_of(const Variables& variables);

}  // namespace inlay::job
