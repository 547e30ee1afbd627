#include "job/store.h"

#include <algorithm>
#include <utility>

#include "formats/json.h"
#include "job/outage.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

bool has_ended(const Value& allocation) {
  const std::string status = text_or_empty(allocation["ClientStatus"]);
  return status == "complete" || status == "failed" || status == "lost";
}

bool launches_children(const Value& job) { return !job["Periodic"].is_null() || !job["ParameterizedJob"].is_null(); }

bool is_stable(const Value& job) { return job["Stable"].as_bool(); }

void collect_relaying(const Value& job, std::set<std::string>& paths) {
  const auto is_relay = [](const Entry& variable) { return variable.key.starts_with(kRelayVariablePrefix); };
  for (const Value& group : items_or_none(job["TaskGroups"])) {
    for (const Value& task : items_or_none(group["Tasks"])) {
      if (std::ranges::none_of(entries_or_none(task["Env"]), is_relay)) continue;
      paths.insert(
          fmt::format("nomad/jobs/{}/{}/{}", job["ID"].as_text(), group["Name"].as_text(), task["Name"].as_text()));
    }
  }
}

constexpr int kMostConflicts = 50;

std::string described(const std::string& path) { return fmt::format("the variable \"{}\"", path); }

using Content = std::pair<ItemFormat, std::string_view>;

/// For each value, the best name under which it is stored and may still be used.
std::map<Content, std::string> reusable_names(const VariableItems& stored, const History& history) {
  std::map<Content, std::string> names;
  for (const auto& [name, value] : stored) {
    const std::optional<int64_t> index = written_at(name);
    if (!index || (!history.names(name) && index != history.index())) continue;
    const Content content(*format_of(name), value);
    if (history.current_names(name) || !names.contains(content)) names[content] = name;
  }
  return names;
}

History::Scope versions_kept(Pruning pruning) {
  return {pruning == Pruning::kOldVersions ? History::Versions::kInUse : History::Versions::kAll};
}

Diagnostic variable_is_full(const std::string& path) {
  return {.summary = "the task's secrets do not fit into its Nomad Variable",
          .detail = fmt::format("\"{}\" holds 64 KiB, and also has the values of the job's earlier versions", path),
          .hint = "drop those with 'inlay job prune -old-versions', or use -secrets cluster"};
}

size_t size_at(const NomadVariables& variables, const std::string& path) {
  const auto found = variables.find(path);
  return found != variables.end() ? size_of(found->second) : 0;
}

NomadVariables filtered(NomadVariables variables, FunctionRef<bool(const std::string& name)> keeps) {
  for (auto& [path, items] : variables) std::erase_if(items, [&](const auto& item) { return !keeps(item.first); });
  std::erase_if(variables, [](const auto& variable) { return variable.second.empty(); });
  return variables;
}

}  // namespace

History::History(Api& api, Scope scope) {
  const Value answer = api.find(api.job_path("/versions"), "Versions", fmt::format("the job \"{}\"", api.job().id));
  all_ = answer["Versions"];
  const std::span<const Value> all = items_or_none(all_);
  if (all.empty()) return;

  current_ = all.front();
  index_ = integer_or_zero(current_["JobModifyIndex"]);
  may_have_children_ = std::ranges::any_of(all, launches_children);
  collect_item_names(formats::to_json(current_), named_by_current_);
  const auto stable = std::ranges::find_if(all, is_stable);
  for (auto version = all.begin(); version != all.end(); ++version) {
    if (scope.versions == Versions::kInUse && version != all.begin() && version != stable) continue;
    if (scope.without == integer_or_zero((*version)["Version"])) continue;
    collect_item_names(formats::to_json(*version), named_);
    collect_relaying(*version, relaying_);
    versions_.insert(integer_or_zero((*version)["Version"]));
  }
}

std::span<const Value> History::versions() const { return items_or_none(all_); }

std::optional<int64_t> History::next_dropped(std::optional<size_t> kept) const {
  constexpr size_t kKeptByDefault = 6;
  std::vector<Value> untagged;
  std::ranges::copy_if(items_or_none(all_), std::back_inserter(untagged),
                       [](const Value& job) { return job["VersionTag"].is_null(); });
  const size_t count = untagged.size();
  // Where Nomad has dropped a version already, and has spared none for its tag, it keeps as many as it has.
  const bool shows_limit =
      count == items_or_none(all_).size() && std::cmp_greater_equal(integer_or_zero(current_["Version"]), count);
  if (count < 2 || count != kept.value_or(shows_limit ? count : kKeptByDefault)) return std::nullopt;
  // Nomad spares the latest stable version.
  const bool spares_oldest = std::ranges::find_if(untagged, is_stable) == untagged.end() - 1;
  return integer_or_zero(untagged[count - (spares_oldest ? 2 : 1)]["Version"]);
}

std::vector<Value> live_allocations(Api& api) {
  const Value all =
      api.list(api.job_path("/allocations"), "ID", "the list of the job's allocations", {{"all", "true"}});
  std::vector<Value> live;
  std::ranges::remove_copy_if(items_or_none(all), std::back_inserter(live), has_ended);
  return live;
}

void History::add_running(Api& api) {
  for (const Value& allocation : live_allocations(api)) {
    // A job that was purged and registered again counts its versions anew.
    const bool of_this_job =
        integer_or_zero(allocation["CreateIndex"]) >= integer_or_zero(current_["CreateIndex"]) && index_ != 0;
    if (of_this_job && versions_.contains(integer_or_zero(allocation["JobVersion"]))) continue;
    const Value found =
        api.find("allocation/" + net::escape(text_or_empty(allocation["ID"])), "Job", "an allocation of the job");
    collect_item_names(formats::to_json(found), named_);
    if (of_this_job && !found.is_null()) versions_.insert(integer_or_zero(allocation["JobVersion"]));
  }
  if (may_have_children_) add_children(api);
}

void History::add_children(Api& api) {
  const Value jobs = api.list("jobs", "ID", "the list of the job's children", {{"prefix", api.job().id + "/"}});
  for (const Value& job : items_or_none(jobs)) {
    if (text_or_empty(job["ParentID"]) != api.job().id || text_or_empty(job["Status"]) == "dead") continue;
    const Value child = api.find("job/" + net::escape(text_or_empty(job["ID"])), "ID", "a child of the job");
    collect_item_names(formats::to_json(child), named_);
  }
}

std::set<std::string> paths_of(const NomadVariables& variables) {
  std::set<std::string> paths;
  for (const auto& [path, items] : variables) paths.insert(path);
  return paths;
}

NomadVariables VariableStore::contents(const std::set<std::string>& paths) {
  NomadVariables variables;
  for (auto& [path, variable] : read(paths)) variables[path] = std::move(variable.items);
  return variables;
}

StagedItems VariableStore::stage(const NomadVariables& wanted, std::optional<size_t> kept_versions) {
  // The job is read first, so that all that it names is found. If it changes meanwhile, the registration fails.
  History history(api_);
  const NomadVariables stored = contents(paths_of(wanted));
  return stage(wanted, kept_versions, std::move(history), stored);
}

StagedItems VariableStore::stage(const NomadVariables& wanted, std::optional<size_t> kept_versions, History history,
                                 const NomadVariables& stored) {
  StagedItems staging{.history = std::move(history)};
  for (const auto& [path, items] : wanted) {
    const auto reusable = reusable_names(stored.at(path), staging.history);
    for (const auto& [stand_in, value] : items) {
      const ItemFormat format = *format_of(stand_in);
      const auto found = reusable.find({format, value});
      const std::string name = found != reusable.end() ? found->second : new_item_name(format, staging.history.index());
      staging.names[stand_in] = name;
      staging.needed[path][name] = value;
      if (found == reusable.end()) staging.added[path][name] = value;
    }
  }
  find_room(staging, stored, kept_versions);
  return staging;
}

void VariableStore::find_room(StagedItems& staging, const NomadVariables& stored, std::optional<size_t> kept_versions) {
  const auto full_paths = [&] {
    std::set<std::string> full;
    for (const auto& [path, items] : staging.added) {
      if (size_at(stored, path) + size_of(items) > kVariableBytes + size_at(staging.displaced, path)) full.insert(path);
    }
    return full;
  };
  const auto displace = [&] {
    for (auto& [path, items] :
         unused(full_paths(), Pruning::kAfterRun, {History::Versions::kAll, staging.dropped_version})) {
      std::erase_if(items,
                    [&needed = staging.needed.at(path)](const auto& item) { return needed.contains(item.first); });
      staging.displaced[path] = std::move(items);
    }
  };
  displace();
  if (full_paths().empty()) return;
  staging.dropped_version = staging.history.next_dropped(kept_versions);
  if (staging.dropped_version) displace();
  if (const auto full = full_paths(); !full.empty()) throw Error(variable_is_full(*full.begin()));
}

void VariableStore::write(const StagedItems& staging) {
  remove(staging.displaced, {History::Versions::kAll, staging.dropped_version});
  ensure(staging.needed);
}

bool VariableStore::restore(const StagedItems& staging) {
  if (!staging.dropped_version) return true;
  try {
    const History history(api_);
    ensure(filtered(staging.displaced, [&](const std::string& name) { return history.names(name); }));
    return true;
  } catch (const Error&) {
    return false;
  }
}

void VariableStore::ensure(const NomadVariables& items) {
  update(items, [](const std::string& path, VariableItems& stored, const VariableItems& given) {
    stored.insert(given.begin(), given.end());
    if (size_of(stored) > kVariableBytes) throw Error(variable_is_full(path));
  });
}

void VariableStore::withdraw(const StagedItems& staging) {
  try {
    // Another run may have found these items, and registered first.
    const History history(api_);
    remove(filtered(staging.added, [&](const std::string& name) { return !history.names(name); }),
           {History::Versions::kAll});
    restore(staging);
  } catch (const Error&) {
    return;  // The refusal is what the user has to hear of.
  }
}

std::set<std::string> VariableStore::list_paths() {
  const std::string prefix = fmt::format("nomad/jobs/{}/", api_.job().id);
  const Value listed = api_.list("vars", "Path", "the list of the job's variables", {{"prefix", prefix}});
  std::set<std::string> paths;
  for (const Value& variable : items_or_none(listed)) {
    // A deeper path belongs to a job whose own name has a slash.
    const std::string path = text_or_empty(variable["Path"]);
    if (path.starts_with(prefix) && std::ranges::count(path.substr(prefix.size()), '/') == 1) paths.insert(path);
  }
  return paths;
}

NomadVariables VariableStore::unused(const std::set<std::string>& paths, Pruning pruning) {
  return unused(paths, pruning, versions_kept(pruning));
}

NomadVariables VariableStore::unused(const std::set<std::string>& paths, Pruning pruning, History::Scope kept) {
  // Variables are read before the job, so that no item is newer than the history that it is judged by.
  NomadVariables candidates = contents(paths);
  candidates = filtered(std::move(candidates), [](const std::string& name) { return written_at(name).has_value(); });
  if (candidates.empty()) return {};

  History history(api_, kept);
  const auto is_unused = [&](const std::string& name) {
    return !history.names(name) && (pruning != Pruning::kAfterRun || written_at(name) != history.index());
  };
  candidates = filtered(std::move(candidates), is_unused);
  if (candidates.empty()) return {};
  history.add_running(api_);
  return filtered(std::move(candidates), is_unused);
}

NomadVariables VariableStore::prune(const std::set<std::string>& paths, Pruning pruning) {
  return remove(unused(paths, pruning), versions_kept(pruning));
}

NomadVariables VariableStore::remove(const NomadVariables& items, History::Scope kept) {
  if (items.empty()) return {};
  update(items, [](const std::string& /*path*/, VariableItems& stored, const VariableItems& given) {
    for (const auto& [name, value] : given) stored.erase(name);
  });
  const History history(api_, kept);
  ensure(filtered(items, [&](const std::string& name) { return history.names(name); }));
  return filtered(items, [&](const std::string& name) { return !history.names(name); });
}

std::map<std::string, VariableStore::Stored> VariableStore::read(const std::set<std::string>& paths) {
  const std::vector<std::string> ordered(paths.begin(), paths.end());
  std::vector<net::HttpRequest> requests;
  requests.reserve(ordered.size());
  for (const std::string& path : ordered) requests.push_back(api_.request("GET", "var/" + net::escape_path(path)));

  std::map<std::string, Stored> variables;
  std::vector<Diagnostic> failures;
  api_.client().http().send_all(requests, [&](size_t index, const net::HttpResponse& response) {
    Stored& variable = variables[ordered[index]];
    if (is_absence(response)) return;
    if (!response.ok()) {
      failures.push_back(api_.client().failure(response, described(ordered[index])));
      if (response.status == 403)
        failures.back().hint = R"(the token needs variables { path "nomad/jobs/JOB/*" )"
                               R"({ capabilities = ["read", "write", "list", "destroy"] } })";
      return;
    }
    const Value answer = api_.object_in(response, "Items");
    variable.index = integer_or_zero(answer["ModifyIndex"]);
    for (const Entry& item : entries_or_none(answer["Items"])) variable.items[item.key] = item.value.as_text();
  });
  if (!failures.empty()) throw Error(failures.front());
  return variables;
}

void VariableStore::update(const NomadVariables& items, Edit edit) {
  std::set<std::string> left = paths_of(items);
  for (int conflicts = 0; !left.empty(); ++conflicts) {
    if (conflicts == kMostConflicts) {
      throw Error({.summary = "a Nomad Variable keeps changing",
                   .detail = described(*left.begin()),
                   .hint = "wait for whatever else writes to it, and try again",
                   .cause = Cause::kUnavailable});
    }
    std::vector<std::string> paths;
    std::vector<net::HttpRequest> requests;
    for (auto& [path, variable] : read(std::exchange(left, {}))) {
      const size_t before = variable.items.size();
      edit(path, variable.items, items.at(path));
      if (variable.items.size() == before) continue;
      paths.push_back(path);
      requests.push_back(write_request(path, variable));
    }
    std::vector<Diagnostic> failures;
    api_.client().http().send_all(requests, [&](size_t index, const net::HttpResponse& response) {
      if (response.status == 409) {
        left.insert(paths[index]);
      } else if (!response.ok()) {
        const char* act = requests[index].method == "DELETE" ? "the deletion of " : "a write to ";
        failures.push_back(api_.client().failure(response, act + described(paths[index])));
      } else if (requests[index].method == "PUT") {
        api_.object_in(response, "ModifyIndex");
      }
    });
    if (!failures.empty()) throw Error(failures.front());
  }
}

net::HttpRequest VariableStore::write_request(const std::string& path, const Stored& variable) const {
  std::vector<Entry> entries;
  entries.reserve(variable.items.size());
  for (const auto& [name, value] : variable.items) entries.push_back({name, Value::text(value)});
  // Nomad has no empty variables.
  const Value body = entries.empty() ? Value() : Value::map({{"Items", Value::map(std::move(entries))}});
  net::HttpRequest request = api_.request(body.is_null() ? "DELETE" : "PUT", "var/" + net::escape_path(path),
                                          {{"cas", std::to_string(variable.index)}}, body);
  request.repeat = net::Repeat::kSafe;
  return request;
}

}  // namespace inlay::job
