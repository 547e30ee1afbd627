#pragma once
#include <set>
#include <span>
#include <string_view>

#include "job/api.h"
#include "job/template_writer.h"
#include "job/tree.h"

/// A template that reads a Nomad Variable goes on watching it, and Nomad kills the task when the servers stay away.
/// This chooses how a task can read its items and then need the servers no more.
namespace inlay::job {

/// What is known of the cluster that a job goes to. The default is the newest Nomad, with nothing stored.
struct ClusterFacts {
  Release release;
  /// The variables of the job's tasks.
  NomadVariables stored;
  /// The variables of the tasks that relay their items in a version that Nomad keeps.
  std::set<std::string> relaying;
  /// For a plan that may not read the variables: what to take each secret of a task's variable for.
  std::map<std::string, std::map<std::string, std::string>> assumed;
};

/// What a template goes on reading, beside inlay's items.
enum class Watches { kNothing, kOthers, kNomad };

struct TemplateRole {
  Watches watches = Watches::kNothing;
  bool reads_items = false;
  bool sets_variables = false;
  bool is_once = false;
  /// `reacts` says whether its `change_mode` is other than `noop`.
  bool reacts = false;
};

/// `writer` wrote the block's data, or is null if inlay leaves that alone.
TemplateRole role_of(const JobBlock& block, const TemplateWriter* writer);

struct Protection {
  enum class Setting {
    kNone,
    kOnce,  ///< `once = true`
    kNoop,  ///< `change_mode = "noop"`. A Nomad without `once` ignores failures when all templates have that.
  };

  ItemAccess access = ItemAccess::kPlain;
  Setting setting = Setting::kNone;
  /// `covers_all` says whether the setting is for all templates that watch nothing, and not only for those that read
  /// items.
  bool covers_all = false;
  /// `is_needed` says whether the task has no other reason to need the servers.
  bool is_needed = false;
  /// `obstacle` says why a protection that is needed cannot be had. Otherwise it is empty.
  std::string_view obstacle;

  /// Gives a template its setting, if it is to have one.
  void apply(JobBlock& block, const TemplateRole& role) const;
};

Protection protection_for(std::span<const TemplateRole> templates, const TaskItems& items, const ClusterFacts& cluster);

/// The label of the `secret` block that reads a task's items at its start.
inline constexpr std::string_view kRelayBlock = "inlay_items";

/// Adds that block, and the environment variables that hand its items on.
void add_relay(JobBlock& task, const TaskItems& items);

/// Nomad refuses a task that has a `secret` block beside one of its group. So where a task relays, each task of the
/// group gets the group's blocks as its own.
void hand_down_secret_blocks(JobBlock& group);

}  // namespace inlay::job
