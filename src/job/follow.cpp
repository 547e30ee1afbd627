#include "job/follow.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

#include "base/strings.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

std::string nodes(const Value& count) { return counted(integer_or_zero(count), "node"); }

std::vector<std::string> reasons_of(const Value& metrics) {
  std::vector<std::string> reasons;
  if (integer_or_zero(metrics["NodesEvaluated"]) == 0) reasons.emplace_back("no node was eligible");
  for (const auto& [datacenter, count] : entries_or_none(metrics["NodesAvailable"])) {
    if (integer_or_zero(count) == 0)
      reasons.push_back(fmt::format("no node is available in the datacenter \"{}\"", datacenter));
  }
  for (const auto& [name, count] : entries_or_none(metrics["ClassFiltered"])) {
    reasons.push_back(fmt::format("{} of the class \"{}\" excluded", nodes(count), name));
  }
  for (const auto& [constraint, count] : entries_or_none(metrics["ConstraintFiltered"])) {
    reasons.push_back(fmt::format("{} excluded by the constraint \"{}\"", nodes(count), constraint));
  }
  for (const auto& [name, count] : entries_or_none(metrics["ClassExhausted"])) {
    reasons.push_back(fmt::format("the class \"{}\" is exhausted on {}", name, nodes(count)));
  }
  for (const auto& [resource, count] : entries_or_none(metrics["DimensionExhausted"])) {
    reasons.push_back(fmt::format("\"{}\" is exhausted on {}", resource, nodes(count)));
  }
  for (const Value& quota : items_or_none(metrics["QuotaExhausted"])) {
    reasons.push_back(fmt::format("the quota \"{}\" is used up", text_or_empty(quota)));
  }
  return reasons;
}

/// The replicas of a task mostly fail alike.
constexpr size_t kMostFailedAllocations = 3;
constexpr auto kLeastPause = std::chrono::milliseconds(100);

struct Interruption {};

Ending unless_interrupted(FunctionRef<Ending()> follow) {
  try {
    return follow();
  } catch (const Interruption&) {
    return Ending::kInterrupted;
  }
}

class Follower {
 public:
  Follower(Api& api, const Redactor& redactor, Progress& progress)
      : api_(api), redactor_(redactor), progress_(progress) {}

  Ending follow(std::string evaluation_id) {
    bool placed = true;
    Value evaluation;
    while (!evaluation_id.empty()) {
      evaluation = finished_evaluation(evaluation_id);
      placed = placed && entries_or_none(evaluation["FailedTGAllocs"]).empty();
      evaluation_id = text_or_empty(evaluation["NextEval"]);
    }
    if (text_or_empty(evaluation["Status"]) == "failed") return Ending::kFailed;
    const std::string deployment_id = text_or_empty(evaluation["DeploymentID"]);
    if (deployment_id.empty()) return placed ? Ending::kSucceeded : Ending::kNotPlaced;
    return follow_deployment(deployment_id);
  }

  Ending follow_evaluation(const std::string& id) {
    return text_or_empty(finished_evaluation(id)["Status"]) == "failed" ? Ending::kFailed : Ending::kSucceeded;
  }

  Ending follow_deployment(const std::string& id) {
    const Value deployment = finished_deployment(id);
    if (text_or_empty(deployment["Status"]) == "successful") return Ending::kSucceeded;
    follow_rollback(deployment);
    return Ending::kFailed;
  }

 private:
  /// Gives `path` once it has changed since `last`, or after a short wait.
  Value next_state(const std::string& path, std::string_view what, const Value& last) {
    if (last.is_null()) return api_.get(path, "Status", what);
    if (progress_.is_interrupted()) throw Interruption();
    std::this_thread::sleep_for(kLeastPause);
    return api_.get(path, "Status", what,
                    {{"index", std::to_string(integer_or_zero(last["ModifyIndex"]))}, {"wait", "2s"}});
  }

  Value finished_evaluation(const std::string& id) {
    const std::string path = "evaluation/" + net::escape(id);
    Value state;
    std::string status = "pending";
    while (status == "pending" || status == "blocked") {
      state = next_state(path, "the job's evaluation", state);
      status = state["Status"].as_text();
    }
    Evaluation evaluation{
        .id = id, .status = status, .failures = placement_failures(state["FailedTGAllocs"], redactor_)};
    const Value allocations = api_.list(path + "/allocations", "ID", "the list of allocations");
    for (const Value& allocation : items_or_none(allocations)) evaluation.allocations.push_back(summary(allocation));
    progress_.evaluated(evaluation);
    return state;
  }

  Value finished_deployment(const std::string& id) {
    const std::string path = "deployment/" + net::escape(id);
    const auto allocations = [&] {
      return api_.list("deployment/allocations/" + net::escape(id), "ID", "the list of allocations");
    };
    Value state;
    Deployment last;
    while (true) {
      state = next_state(path, "the job's deployment", state);
      Deployment now = summary_of_deployment(state);
      if (now == last) {
        report_waiting(allocations());
        continue;
      }
      progress_.deploying(now);
      if (now.status == "failed") report_failed(allocations());
      if (now.status == "successful" || now.status == "failed" || now.status == "cancelled" ||
          now.status == "blocked") {
        return state;
      }
      last = std::move(now);
    }
  }

  void follow_rollback(const Value& failed) {
    if (text_or_empty(failed["StatusDescription"]).find("rolling back") == std::string::npos) return;
    is_rolling_back_ = true;
    constexpr int kLooks = 50;
    for (int look = 0; look < kLooks; ++look) {
      const Value latest = api_.get(api_.job_path("/deployment"), "ID", "the job's deployment");
      if (integer_or_zero(latest["CreateIndex"]) > integer_or_zero(failed["CreateIndex"])) {
        finished_deployment(text_or_empty(latest["ID"]));
        return;
      }
      std::this_thread::sleep_for(kLeastPause);
    }
  }

  void report_waiting(const Value& allocations) {
    for (const Value& allocation : items_or_none(allocations)) {
      for (const auto& [name, task] : entries_or_none(allocation["TaskStates"])) {
        if (text_or_empty(task["State"]) != "pending") continue;
        TaskEvents waiting = events_of(allocation, name, task);
        if (waiting.events.empty() || !waiting.events.back().message.starts_with("Missing:")) continue;
        waiting.events = {waiting.events.back()};
        if (told_.insert(name + waiting.events.back().message).second) progress_.waiting(waiting);
      }
    }
  }

  void report_failed(const Value& allocations) {
    size_t reported = 0;
    for (const Value& allocation : items_or_none(allocations)) {
      const Value& healthy = allocation["DeploymentStatus"]["Healthy"];
      if ((healthy.is_bool() && healthy.as_bool()) || reported == kMostFailedAllocations) continue;
      ++reported;
      const auto tasks = entries_or_none(allocation["TaskStates"]);
      const auto has_failed = [](const Entry& task) { return task.value["Failed"].as_bool(); };
      const bool any_failed = std::ranges::any_of(tasks, has_failed);
      for (const Entry& task : tasks) {
        if (has_failed(task) || !any_failed) progress_.failed(events_of(allocation, task.key, task.value));
      }
    }
  }

  Allocation summary(const Value& allocation) const {
    return {text_or_empty(allocation["ID"]), redactor_.redact_if_held(text_or_empty(allocation["TaskGroup"])),
            text_or_empty(allocation["NodeName"])};
  }

  Deployment summary_of_deployment(const Value& state) const {
    Deployment deployment{.id = text_or_empty(state["ID"]),
                          .job_version = integer_or_zero(state["JobVersion"]),
                          .status = state["Status"].as_text(),
                          .description = text_or_empty(state["StatusDescription"])};
    for (const auto& [name, group] : entries_or_none(state["TaskGroups"])) {
      deployment.groups.push_back({redactor_.redact_if_held(name), integer_or_zero(group["DesiredTotal"]),
                                   integer_or_zero(group["PlacedAllocs"]), integer_or_zero(group["HealthyAllocs"]),
                                   integer_or_zero(group["UnhealthyAllocs"])});
    }
    return deployment;
  }

  TaskEvents events_of(const Value& allocation, const std::string& name, const Value& task) const {
    TaskEvents all{.allocation = summary(allocation), .task = redactor_.redact_if_held(name)};
    for (const Value& event : items_or_none(task["Events"])) {
      const auto time =
          std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds(integer_or_zero(event["Time"])));
      const std::string type = text_or_empty(event["Type"]);
      all.events.push_back({time.count(), type, shown_message(type, text_or_empty(event["DisplayMessage"]))});
    }
    return all;
  }

  /// A driver quotes its config, and a template's function its arguments. Secrets that the cluster read, or that an
  /// earlier version had, cannot be looked for.
  std::string shown_message(std::string_view type, const std::string& message) const {
    const bool from_driver = type.starts_with("Driver") || type == "Failed Validation";
    const bool from_function = message.find("error calling ") != std::string::npos &&
                               message.find("error calling sprig_fail") == std::string::npos;
    const bool may_quote = (from_driver && redactor_.config_may_have_secrets()) || from_function;
    if (may_quote && (redactor_.has_unknown_secrets() || is_rolling_back_)) {
      return "(withheld, since it may quote a secret: 'nomad alloc status' shows it)";
    }
    return redactor_.redact(message);
  }

  Api& api_;
  const Redactor& redactor_;
  Progress& progress_;
  std::set<std::string> told_;
  bool is_rolling_back_ = false;
};

}  // namespace

std::vector<PlacementFailure> placement_failures(const Value& by_group, const Redactor& redactor) {
  std::vector<PlacementFailure> failures;
  for (const auto& [group, metrics] : entries_or_none(by_group)) {
    failures.push_back(
        {redactor.redact_if_held(group), integer_or_zero(metrics["CoalescedFailures"]) + 1, reasons_of(metrics)});
    for (std::string& reason : failures.back().reasons) reason = redactor.redact_if_held(reason);
  }
  return failures;
}

Ending follow(Api& api, const std::string& evaluation, const Redactor& redactor, Progress& progress) {
  return unless_interrupted([&] { return Follower(api, redactor, progress).follow(evaluation); });
}

Ending follow_deployment(Api& api, const std::string& deployment, const Redactor& redactor, Progress& progress) {
  return unless_interrupted([&] { return Follower(api, redactor, progress).follow_deployment(deployment); });
}

Ending follow_evaluation(Api& api, const std::string& evaluation, const Redactor& redactor, Progress& progress) {
  return unless_interrupted([&] { return Follower(api, redactor, progress).follow_evaluation(evaluation); });
}

std::optional<Deployment> deployment_at(Api& api, int64_t modify_index) {
  const net::HttpResponse response = api.client().send(api.request("GET", api.job_path("/deployment")));
  if (response.ok() && trim(response.body) == "null") return std::nullopt;
  const Value latest = api.found_in(response, "Status", "the job's deployment");
  if (latest.is_null() || integer_or_zero(latest["JobSpecModifyIndex"]) != modify_index) return std::nullopt;
  return Deployment{.id = text_or_empty(latest["ID"]),
                    .job_version = integer_or_zero(latest["JobVersion"]),
                    .status = text_or_empty(latest["Status"]),
                    .description = text_or_empty(latest["StatusDescription"])};
}

}  // namespace inlay::job
