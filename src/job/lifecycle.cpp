#include "job/lifecycle.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/strings.h"
#include "job/running_delivery.h"
#include "job/stored_secrets.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

constexpr std::string_view kJobVariables = "nomad/jobs/";

Diagnostic no_such_job(const Api& api) {
  return {.summary = "Nomad has no such job",
          .detail = fmt::format("\"{}\" in the namespace {}", api.job().id, api.job().name_space),
          .hint = "give the job's whole ID or its file, and check the namespace"};
}

const Value& version_named(const History& history, const std::string& name) {
  std::vector<std::string> kept;
  for (const Value& version : history.versions()) {
    kept.push_back(std::to_string(integer_or_zero(version["Version"])));
    const std::string tag = text_or_empty(version["VersionTag"]["Name"]);
    if (is_digits(name) ? kept.back() == name : !tag.empty() && tag == name) return version;
  }
  throw Error({.summary = "Nomad keeps no such version of the job",
               .detail = fmt::format("it keeps {}", join(kept, ", ")),
               .hint = "give a number or a tag that 'nomad job history' shows"});
}

/// The group and the task, which are the last two parts of a task's path.
std::string task_of(const std::string& path) { return path.substr(path.rfind('/', path.rfind('/') - 1) + 1); }

}  // namespace

std::string stop(Api& api, const StopOptions& options) {
  if (api.find(api.job_path(), "ID", fmt::format("the job \"{}\"", api.job().id)).is_null())
    throw Error(no_such_job(api));
  const auto if_set = [](bool is_set) { return is_set ? "true" : ""; };
  const net::UrlQuery query = {
      {"purge", if_set(options.purge)},
      {"global", if_set(options.global)},
      {"no_shutdown_delay", if_set(options.no_shutdown_delay)},
      {"eval_priority", options.eval_priority > 0 ? std::to_string(options.eval_priority) : ""}};
  const net::HttpResponse response = api.client().send(api.request("DELETE", api.job_path(), query));
  if (!response.ok()) throw Error(api.client().failure(response, "the stopping of the job"));
  return text_or_empty(api.object_in(response, "EvalID")["EvalID"]);
}

void wait_for_allocations(Api& api) {
  constexpr auto kPause = std::chrono::milliseconds(200);
  // The allocations of a node that is cut off may never end.
  const auto will_end = [](const Value& allocation) {
    return text_or_empty(allocation["DesiredStatus"]) != "run" &&
           text_or_empty(allocation["ClientStatus"]) != "unknown";
  };
  while (std::ranges::any_of(live_allocations(api), will_end)) std::this_thread::sleep_for(kPause);
}

Reversion prepare_revert(Api& api, const std::string& version) {
  const History history(api);
  if (history.current().is_null()) throw Error(no_such_job(api));
  const Value& target = version_named(history, version);
  Reversion reversion{.from = integer_or_zero(history.current()["Version"]),
                      .to = integer_or_zero(target["Version"]),
                      .is_inline = text_or_empty(target["Meta"][kDeliveryMetaKey]) == name_of(Delivery::kInline)};
  if (reversion.from == reversion.to) {
    throw Error(
        {.summary = "the job is at this version already", .hint = "'nomad job history' shows the earlier ones"});
  }

  const std::vector<ItemUse> uses = item_uses(target);
  const std::vector<ItemUse> present = item_uses(history.current());
  const std::vector<const ItemUse*> pairs = counterparts(uses, present);
  std::set<std::string> paths;
  for (const ItemUse& use : uses) paths.insert(use.path);
  const NomadVariables stored = VariableStore(api).contents(paths);
  std::set<std::string> gone;
  for (size_t i = 0; i < uses.size(); ++i) {
    const ItemUse& use = uses[i];
    const std::optional<std::string> secret = secret_of(use, stored);
    if (!secret) {
      gone.insert(fmt::format("{} of {}", use.target, task_of(use.path)));
      continue;
    }
    reversion.needed[use.path][use.item] = stored.at(use.path).at(use.item);
    const auto has_item = [&](const ItemUse& other) { return other.item == use.item && other.target == use.target; };
    const bool stays =
        pairs[i] != nullptr ? secret_of(*pairs[i], stored) == secret : std::ranges::any_of(present, has_item);
    if (!stays) reversion.going_back.insert({task_of(use.path), use.target});
  }
  if (gone.empty()) return reversion;
  throw Error({.summary = "the secrets of this version are gone, so its tasks would fail",
               .detail = fmt::format("version {} lacks those for {}", reversion.to, join(gone, ", ")),
               .hint = "deploy that version's file with 'inlay job run', which reads the secrets anew"});
}

Registration revert(Api& api, const Reversion& reversion) {
  const Value body = Value::map({{"JobID", Value::text(api.job().id)},
                                 {"JobVersion", Value::integer(reversion.to)},
                                 {"EnforcePriorVersion", Value::integer(reversion.from)}});
  const net::HttpResponse response = api.client().send(api.request("POST", api.job_path("/revert"), {}, body));
  if (!response.ok() && sources::body_has(response, "enforcing version")) {
    throw Error({.summary = "the job has changed meanwhile, so it was not reverted",
                 .hint = "look at 'nomad job history', and try again"});
  }
  if (!response.ok()) throw Error(api.client().failure(response, "the revert of the job"));
  const std::string evaluation = text_or_empty(api.object_in(response, "EvalID")["EvalID"]);
  // Another run may have removed the items since they were read.
  VariableStore(api).ensure(reversion.needed);
  return {.evaluation = evaluation, .can_be_followed = !evaluation.empty()};
}

std::vector<JobVariables> jobs_with_variables(sources::NomadClient& client) {
  const net::HttpResponse response =
      client.send(client.request("GET", "vars", {{"prefix", std::string(kJobVariables)}}));
  if (!response.ok()) throw Error(client.failure(response, "the list of variables"));
  std::map<std::pair<std::string, std::string>, std::set<std::string>> paths;
  const Value listed = sources::json_reply(client.http(), response);
  sources::expect_reply(client.http(), [&] {
    for (const Value& variable : listed.items()) {
      const std::string& path = variable["Path"].as_text();
      if (!path.starts_with(kJobVariables) || std::ranges::count(path, '/') < 4) continue;
      const size_t id_size = path.size() - kJobVariables.size() - task_of(path).size() - 1;
      paths[{variable["Namespace"].as_text(), path.substr(kJobVariables.size(), id_size)}].insert(path);
    }
  });
  return vector_of<JobVariables>(paths, [](const auto& job) {
    return JobVariables{Identity{.id = job.first.second, .name_space = job.first.first}, job.second};
  });
}

}  // namespace inlay::job
