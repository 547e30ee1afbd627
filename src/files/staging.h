#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/cleanup.h"
#include "files/plan.h"

namespace inlay::files {

/// The candidates of one plan, each beside its destination, and the folders made for them. Whatever is not committed
/// is removed again: by the destructor or, if this process is killed, by a child that outlives it.
class Staging {
 public:
  /// Writes nothing yet. `plan` must outlive it.
  explicit Staging(const Plan& plan);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Writes and syncs every candidate, and tries all else that could make a commit fail.
  void prepare();
  /// `candidate` says where the new content of the plan's change `index` lies, if it is to be validated.
  const std::string& candidate(size_t index) const { return slots_[index].candidate; }
  /// Carries out that change.
  void commit(size_t index);
  /// Makes the commits durable.
  void sync_folders() const;

 private:
  /// Each is empty when it is not needed.
  struct Slot {
    std::string candidate;
    std::string backup;
  };

  void prepare(const Change& change, const Slot& slot) const;
  /// Gives the files and folders to remove, in order.
  std::vector<std::string> uncommitted() const;
  /// It is safe in a forked child.
  void remove_uncommitted() const;

  const Plan& plan_;
  std::vector<Slot> slots_;
  /// The outermost folder comes first.
  std::map<std::string, Access> new_folders_;
  bool has_standing_cleanup_ = false;
  std::optional<CleanupProcess> cleanup_;
};

/// Removes the candidates of the plan's files that a crash of the whole machine or service left behind.
void remove_stale_candidates(const Plan& plan);

}  // namespace inlay::files
