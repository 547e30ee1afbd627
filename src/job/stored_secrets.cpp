#include "job/stored_secrets.h"

#include <algorithm>

#include "base/strings.h"
#include "job/difference.h"
#include "job/pieces.h"
#include "job/running_delivery.h"
#include "job/task_secrets.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

/// An assumed secret is its item's name. This byte is not UTF-8, so with it in front the item stays in base64.
constexpr std::string_view kNeedsBase64 = "\xFF";

/// In the plan of a task that does not run yet, this stands for the names in an `env` that was not read.
constexpr const char* kUnreadNames = "NAMES_NOT_READ";

/// `is_unread_answer` says whether `value` is one part of an answer, which a run would read and a plan has left.
bool is_unread_answer(const Value& value, Delivery delivery) {
  if (!value.is_unknown() || value.as_unknown().pieces.size() != 1) return false;
  const Placeholder* placeholder = std::get_if<Placeholder>(&value.as_unknown().pieces.front());
  return placeholder != nullptr && !cluster_reads(placeholder->reference, delivery);
}

void add_item_uses(const std::string& path, const std::string& destination, const std::string& data,
                   std::vector<ItemUse>& uses) {
  const bool is_environment = destination == kEnvironmentFile || destination == kOnceEnvironmentFile;
  for (const std::string_view line : split(data, "\n")) {
    if (is_declaration(line) || !has_stand_in(line)) continue;
    const std::vector<std::string> items = item_names_in(line);
    std::map<std::string, std::string> blanks;
    for (const std::string& item : items) blanks[item];
    const std::string name(line.substr(0, line.find('=')));
    const std::string place = destination + "\n" + (is_environment ? name : with_item_names(line, blanks));
    for (const std::string& item : items)
      uses.push_back({path, is_environment ? name : destination, place, item,
                      is_environment && !name.starts_with(kConfigVariablePrefix)});
  }
}

std::vector<ItemUse> item_uses_of(const Rewritten& job) {
  JobBlock tree = job.job;
  std::vector<ItemUse> uses;
  for (const Task& task : tasks_of(tree)) {
    for (const JobBlock& block : task.block.blocks) {
      if (block.type == "template")
        add_item_uses(task.variable_path(), block.text("destination"), block.text("data"), uses);
    }
  }
  return uses;
}

/// The secrets that `uses` write, by the paths of their variables.
std::map<std::string, std::set<std::string>> secrets_by_path(std::span<const ItemUse> uses,
                                                             const NomadVariables& variables) {
  std::map<std::string, std::set<std::string>> secrets;
  for (const ItemUse& use : uses) {
    if (std::optional<std::string> secret = secret_of(use, variables)) secrets[use.path].insert(*std::move(secret));
  }
  return secrets;
}

void compare_version(const Prepared& job, std::span<const ItemUse> wanted, const Value& version, Staleness& result) {
  const std::vector<ItemUse> held = item_uses(version);
  const std::vector<const ItemUse*> pairs = counterparts(wanted, held);
  auto now = secrets_by_path(wanted, job.rewritten.variables);
  auto before = secrets_by_path(held, job.stored);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string& path = wanted[i].path;
    const std::optional<std::string> secret = secret_of(wanted[i], job.rewritten.variables);
    if (!secret) continue;
    // Where the file has changed around a secret, it differs if it is new to a task that would also lose one.
    const bool differs = pairs[i] != nullptr
                             ? secret_of(*pairs[i], job.stored) != secret
                             : !before[path].contains(*secret) && !std::ranges::includes(now[path], before[path]);
    if (!differs && !is_unread(*secret)) continue;
    if (!is_unread(*secret)) result.new_secrets.insert(*secret);
    const std::set<std::string>& origins = job.rewritten.origins.at(*secret);
    (is_unread(*secret) ? result.not_compared : result.changed).insert(origins.begin(), origins.end());
  }
  for (const ItemUse& use : held) {
    const std::optional<std::string> secret = secret_of(use, job.stored);
    const bool is_compared = std::ranges::count(pairs, &use) > 0 || (secret && now[use.path].contains(*secret));
    if (!is_compared) result.has_other_items = true;
  }
}

}  // namespace

std::vector<ItemUse> item_uses(const Value& version) {
  std::vector<ItemUse> uses;
  for (const Value& group : items_or_none(version["TaskGroups"])) {
    for (const Value& task : items_or_none(group["Tasks"])) {
      const std::string path = fmt::format("nomad/jobs/{}/{}/{}", text_or_empty(version["ID"]),
                                           text_or_empty(group["Name"]), text_or_empty(task["Name"]));
      for (const Value& block : items_or_none(task["Templates"])) {
        add_item_uses(path, text_or_empty(block["DestPath"]), text_or_empty(block["EmbeddedTmpl"]), uses);
      }
    }
  }
  std::erase_if(uses, [](const ItemUse& use) { return !written_at(use.item); });
  return uses;
}

std::vector<const ItemUse*> counterparts(std::span<const ItemUse> uses, std::span<const ItemUse> others) {
  struct Sides {
    std::vector<size_t> ours;
    std::vector<const ItemUse*> theirs;
  };
  std::map<std::pair<std::string_view, std::string_view>, Sides> places;
  for (size_t i = 0; i < uses.size(); ++i) places[{uses[i].path, uses[i].place}].ours.push_back(i);
  for (const ItemUse& other : others) places[{other.path, other.place}].theirs.push_back(&other);

  std::vector<const ItemUse*> found(uses.size());
  for (const auto& [place, sides] : places) {
    if (sides.ours.size() != sides.theirs.size()) continue;
    for (size_t i = 0; i < sides.ours.size(); ++i) found[sides.ours[i]] = sides.theirs[i];
  }
  return found;
}

std::optional<std::string> secret_of(const ItemUse& use, const NomadVariables& variables) {
  const auto variable = variables.find(use.path);
  if (variable == variables.end() || !variable->second.contains(use.item)) return std::nullopt;
  return secret_in(use.item, variable->second.at(use.item));
}

Staleness staleness_of(Api& api, const Prepared& job) {
  const History history = job.history ? *job.history : History(api);
  const Value& current = history.current();
  if (current.is_null() || bool_or_false(current["Stop"]) || text_or_empty(current["Status"]) == "dead") return {};
  Staleness result{.is_running = true,
                   .is_inline = text_or_empty(current["Meta"][kDeliveryMetaKey]) == name_of(Delivery::kInline)};
  result.lacks_items = !job.rewritten.variables.empty() && item_uses(current).empty();

  std::set<int64_t> in_use = {integer_or_zero(current["Version"])};
  for (const Value& allocation : history.versions().size() > 1 ? live_allocations(api) : std::vector<Value>()) {
    if (text_or_empty(allocation["DesiredStatus"]) == "run") in_use.insert(integer_or_zero(allocation["JobVersion"]));
  }
  const std::vector<ItemUse> wanted = item_uses_of(job.rewritten);
  for (const Value& version : history.versions()) {
    if (in_use.contains(integer_or_zero(version["Version"]))) compare_version(job, wanted, version, result);
  }
  return result;
}

void assume_environment_names(StaticJob& job, Delivery delivery, FunctionRef<Value()> running) {
  std::optional<std::vector<ItemUse>> held;
  for (const Task& task : tasks_of(job.root)) {
    const JobAttribute* environment = task.block.attribute_named("env");
    if (environment == nullptr || !is_unread_answer(environment->value, delivery)) continue;
    if (!held) held = item_uses(running());
    std::set<std::string> names;
    for (const ItemUse& use : *held) {
      if (use.path == task.variable_path() && use.is_in_environment) names.insert(use.target);
    }
    if (names.empty()) names.insert(kUnreadNames);
    task.block.set("env", Value::map(vector_of<Entry>(names, [&](const std::string& name) {
                     return Entry{name, unknown_member(environment->value, name, environment->where())};
                   })));
  }
}

std::map<std::string, std::map<std::string, std::string>> assumed_secrets(const Rewritten& job, const Value& running) {
  const std::vector<ItemUse> wanted = item_uses_of(job);
  const std::vector<ItemUse> held = item_uses(running);
  const std::vector<const ItemUse*> pairs = counterparts(wanted, held);
  std::map<std::string, std::map<std::string, std::string>> assumed;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::optional<std::string> secret = secret_of(wanted[i], job.variables);
    if (pairs[i] == nullptr || !secret) continue;
    const std::string& name = pairs[i]->item;
    assumed[wanted[i].path].try_emplace(
        *secret, format_of(name) == ItemFormat::kBase64 ? std::string(kNeedsBase64) + name : name);
  }
  return assumed;
}

std::map<std::string, std::string> assumed_names(const Rewritten& job, int64_t modify_index) {
  std::map<std::string, std::string> names;
  for (const auto& [path, items] : job.variables) {
    for (const auto& [stand_in, value] : items) {
      const std::string name(trim_start(secret_in(stand_in, value), kNeedsBase64));
      const bool is_kept = written_at(name) && format_of(name) == format_of(stand_in);
      names[stand_in] = is_kept ? name : new_item_name(*format_of(stand_in), modify_index);
    }
  }
  return names;
}

}  // namespace inlay::job
