#pragma once
#include <cstdint>
#include <optional>
#include <set>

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
    /// One that does not, since Nomad is about to drop it.
    std::optional<int64_t> without;
  };

  explicit History(Api& api, Scope scope = {Versions::kAll});

  /// The job's modify index; 0 when there is no such job.
  int64_t index() const { return index_; }
  /// The latest version, or null.
  const Value& current() const { return current_; }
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

  /// Newest first.
  Value all_;
  std::set<std::string> relaying_;
  int64_t index_ = 0;
  Value current_;
  std::set<int64_t> versions_;
  bool may_have_children_ = true;
  ItemNames named_by_current_;
  ItemNames named_;
};

}  // namespace inlay::job
