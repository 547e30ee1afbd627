#include "job/history.h"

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

void History::add_running(Api& api) {
  const Value allocations =
      api.list(api.job_path("/allocations"), "ID", "the list of the job's allocations", {{"all", "true"}});
  for (const Value& allocation : items_or_none(allocations)) {
    if (has_ended(allocation)) continue;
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

}  // namespace inlay::job
