#pragma once
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "job/submit.h"

/// These functions compare the stored secrets of two forms of a job, by the places at which its templates write them.
namespace inlay::job {

/// One place at which a template writes an item.
struct ItemUse {
  /// The path of the task's variable.
  std::string path;
  /// The environment variable, or else the template's destination.
  std::string target;
  /// This tells the place from the task's others, and holds no name of an item.
  std::string place;
  std::string item;
  /// `is_in_environment` says whether the user's own `env` sets `target`.
  bool is_in_environment = false;
};

/// `version` is a job as Nomad's API gives it.
std::vector<ItemUse> item_uses(const Value& version);

/// Gives for each of `uses` the one of `others` at the same place, or null if the place is new or has changed.
std::vector<const ItemUse*> counterparts(std::span<const ItemUse> uses, std::span<const ItemUse> others);

/// The secret that a use writes, or nothing if `variables` lack its item.
std::optional<std::string> secret_of(const ItemUse& use, const NomadVariables& variables);

/// How the secrets that a job holds in Nomad compare with those that its file gives now.
struct Staleness {
  bool is_running = false;
  /// `is_inline` says whether the job itself holds its secrets, so that none is stored.
  bool is_inline = false;
  /// `lacks_items` says whether the file has secrets to store while the running job has none, as after `nomad job run`.
  bool lacks_items = false;
  /// `has_other_items` says whether the job runs with a secret for which the file has no place any more.
  bool has_other_items = false;
  /// Both have the calls and variables that the secrets came from, as in `Rewritten::origins`.
  std::set<std::string> changed;
  std::set<std::string> not_compared;
  /// The present values of the secrets that have changed.
  std::set<std::string> new_secrets;
};

/// Compares the job's latest version, and each earlier one that still has a live allocation.
Staleness staleness_of(Api& api, const Prepared& job);

/// Where a task's whole `env` is an answer that a plan does not read, this gives it the names that have a stored secret
/// in the running job. `running` gives that job, or null, and is called only then.
void assume_environment_names(StaticJob& job, Delivery delivery, FunctionRef<Value()> running);

/// For a plan that reads no variable, and so takes each secret to be the one that `running` has in its place. This
/// gives `ClusterFacts::assumed`.
std::map<std::string, std::map<std::string, std::string>> assumed_secrets(const Rewritten& job, const Value& running);
/// Gives `Prepared::assumed_names` for a job that was rewritten with those.
std::map<std::string, std::string> assumed_names(const Rewritten& job, int64_t modify_index);

}  // namespace inlay::job
