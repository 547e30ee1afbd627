#include "job/submit.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/process.h"
#include "base/strings.h"
#include "formats/json.h"
#include "job/clear_secrets.h"
#include "job/running_delivery.h"
#include "job/store.h"
#include "job/unlisted.h"
#include "sources/exchange.h"
#include "typing/typing.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

constexpr int kMostAttempts = 20;
/// Nomad drops a longer source, with a warning.
constexpr size_t kLongestSource = 1'000'000;
/// These are the names by which a server's errors, and the nomad program's, call the text that they were given.
constexpr std::string_view kParsedByServer = "input.hcl:";
constexpr std::string_view kParsedByProgram = "stdin:";
constexpr std::string_view kStaleIndex = "Enforcing job modify index";

Value with_member(const Value& object, std::string_view key, Value value) {
  std::vector<Entry> entries(entries_or_none(object).begin(), entries_or_none(object).end());
  entries.push_back({std::string(key), std::move(value)});
  return Value::map(std::move(entries));
}

bool is_stale(const net::HttpResponse& response) { return !response.ok() && sources::body_has(response, kStaleIndex); }

/// Nomad answers 500 both for a job that it will not take and for a fault after which it may yet take it.
bool is_refused_for_good(const net::HttpResponse& response) {
  if (response.status >= 400 && response.status < 500) return true;
  const auto says = [&](std::string_view text) { return sources::body_has(response, text); };
  return response.status == 500 &&
         (says(kStaleIndex) || says(" occurred:") || says("nonexistent namespace") || says("cannot update "));
}

Diagnostic job_has_changed(int64_t expected) {
  return {.summary = "the job is not at the modify index that -check-index gives",
          .detail = expected == 0 ? "0 is for a job that does not exist yet, and this one does"
                                  : fmt::format("it is no longer, or never was, at {}", expected),
          .hint = "run 'inlay job plan' again, and look at what has changed"};
}

/// Nomad's parser names lines of the static job, which the user has never seen.
std::vector<Diagnostic> located(const Diagnostic& refusal, std::string_view parsed_name, const JobBlock& job) {
  constexpr size_t kMostLocated = 10;
  const std::vector<std::string_view> faults = split(refusal.detail, parsed_name);
  std::vector<Diagnostic> all;
  for (const std::string_view fault : std::span(faults).subspan(1)) {
    size_t line = 0;
    std::from_chars(fault.data(), fault.data() + fault.size(), line);
    const size_t message = fault.find(": ");
    if (line == 0 || message == std::string_view::npos || all.size() == kMostLocated) continue;
    Diagnostic one = refusal;
    one.where = origin_of_line(job, line);
    one.detail = trim(fault.substr(message + 2));
    const auto is_same = [&](const Diagnostic& other) { return other.where.begin == one.where.begin; };
    if (std::ranges::none_of(all, is_same)) all.push_back(std::move(one));
  }
  return all.empty() ? std::vector{refusal} : all;
}

}  // namespace

std::string Prepared::text(Disclosure secrets) const { return json ? source->text() : print(rewritten.job, secrets); }

bool JobPlan::changes_allocations() const {
  // The scheduler would place a periodic or a finished job anew, though registering it again places nothing.
  if (text_or_empty(answer["Diff"]["Type"]) == "None") return false;
  return std::ranges::any_of(std::array{"Place", "Stop", "Migrate", "DestructiveUpdate", "Canary"},
                             [&](const char* counter) { return updates(counter) > 0; });
}

bool JobPlan::changes_job() const {
  // With ACLs on, the scheduler counts updates in place for an unchanged job too.
  return text_or_empty(answer["Diff"]["Type"]) != "None" || has_unlisted_change || updates("DestructiveUpdate") > 0;
}

bool JobPlan::is_new() const { return integer_or_zero(answer["JobModifyIndex"]) == 0; }

int64_t JobPlan::updates(std::string_view counter) const {
  int64_t count = 0;
  for (const Entry& group : entries_or_none(answer["Annotations"]["DesiredTGUpdates"])) {
    count += integer_or_zero(group.value[counter]);
  }
  return count;
}

Value Submitter::output(Disclosure secrets) {
  const std::string text = job_.text(secrets);
  const std::optional<std::string> program = find_program("nomad");
  if (!program || job_.is_parsed()) return parse(text);

  // Before 1.10, the program copies these tokens into the job.
  const ProcessResult result = run_process(
      {.argv = {*program, "job", "run", "-output", "-"},
       .in = Channel::feed(text),
       .environment = {
           {"NOMAD_CLI_SHOW_HINTS", "false"}, {"VAULT_TOKEN", std::nullopt}, {"CONSUL_HTTP_TOKEN", std::nullopt}}});
  if (result.succeeded()) return with_options(formats::parse_json(result.out)["Job"]);
  throw unparsed(refusal("the nomad program cannot parse the job", result.err), kParsedByProgram);
}

JobPlan Submitter::plan(Comparison comparison) {
  std::string text = job_.text(Disclosure::kReveal);
  if (job_.assumed_names) {
    text = with_item_names(text, *job_.assumed_names);
  } else if (job_.history) {
    const StagedItems staging =
        VariableStore(api_).stage(job_.rewritten.variables, job_.release.kept_versions, *job_.history, job_.stored);
    text = with_item_names(text, staging.names);
  }
  const Value job = parse(text);
  const Value body = Value::map(
      {{"Job", job}, {"Diff", Value::boolean(true)}, {"PolicyOverride", Value::boolean(options_.policy_override)}});
  const net::HttpResponse response = api_.client().send(api_.request("POST", api_.job_path("/plan"), {}, body));
  if (!response.ok()) throw Error(refusal(response, "Nomad cannot plan the job", "a plan of the job"));

  JobPlan plan{.answer = api_.object_in(response, "JobModifyIndex")};
  const std::string marker = fmt::format("Meta[{}]", kDeliveryMetaKey);
  for (const Value& field : items_or_none(plan.answer["Diff"]["Fields"])) {
    if (text_or_empty(field["Name"]) == marker)
      plan.replaces_inline_secrets = text_or_empty(field["Old"]) == name_of(Delivery::kInline);
  }
  // A marker that stays is in no diff.
  if (job_.rewritten.redactor.job_holds_secrets()) plan.replaces_inline_secrets = true;
  if (comparison == Comparison::kWhole && !plan.changes_job()) {
    const Value running = job_.history ? job_.history->current() : api_.find(api_.job_path(), "ID", "the job");
    plan.has_unlisted_change = differs_outside_diff(job, running) || differs_from_stored_source(text, running);
  }
  return plan;
}

/// Covers any part that the diff leaves out, but gives false if Nomad has no source that can be parsed on its own.
bool Submitter::differs_from_stored_source(const std::string& text, const Value& running) {
  if (job_.json || job_.rewritten.redactor.job_holds_secrets()) return false;
  const net::HttpResponse response = api_.client().send(api_.request(
      "GET", api_.job_path("/submission"), {{"version", std::to_string(integer_or_zero(running["Version"]))}}));
  if (response.status == 404) return false;
  const Value stored = api_.found_in(response, "Source", "the job's source");
  const std::string source = text_or_empty(stored["Source"]);
  const bool stands_alone = text_or_empty(stored["Format"]) == "hcl2" && text_or_empty(stored["Variables"]).empty() &&
                            entries_or_none(stored["VariableFlags"]).empty();
  if (source == text || !stands_alone) return false;
  const net::HttpResponse before = api_.parse(source, Api::Defaults::kFilledIn);
  if (!before.ok()) return false;
  const net::HttpResponse after = api_.parse(text, Api::Defaults::kFilledIn);
  return !after.ok() || !typing::equal(api_.object_in(before, "ID"), api_.object_in(after, "ID"));
}

Registration Submitter::run(FunctionRef<void()> in_use) {
  const NomadVariables& wanted = job_.rewritten.variables;
  const std::string with_stand_ins = job_.text(Disclosure::kReveal);
  if (wanted.empty()) {
    const Value job = parse(with_stand_ins);
    const net::HttpResponse response = send_job(with_stand_ins, job, options_.check_index);
    if (!is_refused_for_good(response)) in_use();
    return registered(response, job);
  }

  VariableStore store(api_);
  for (int attempt = 1;; ++attempt) {
    const StagedItems staging = store.stage(wanted, job_.release.kept_versions);
    const int64_t index = staging.history.index();
    if (options_.check_index.value_or(index) != index) throw Error(job_has_changed(*options_.check_index));
    const std::string text = with_item_names(with_stand_ins, staging.names);
    const Value job = parse(text);
    try {
      store.write(staging);
    } catch (const Error&) {
      store.withdraw(staging);
      throw;
    }

    const net::HttpResponse response = send_job(text, job, index);
    if (is_stale(response) && !options_.check_index && attempt < kMostAttempts) {
      if (staging.dropped_version) store.withdraw(staging);
      continue;
    }
    const bool may_be_taken = !is_refused_for_good(response);
    if (may_be_taken) in_use();
    if (!may_be_taken || (staging.dropped_version && is_not_taken(response, index))) store.withdraw(staging);
    Registration registration;
    try {
      registration = registered(response, job);
    } catch (Error& error) {
      if (store.restore(staging)) throw;
      error.note(
          fmt::format("version {} gave up its secrets to make room, so do not revert to it", *staging.dropped_version));
      throw;
    }
    store.ensure(staging.needed);
    if (!store.restore(staging)) registration.version_without_items = staging.dropped_version;
    return registration;
  }
}

/// `is_not_taken` says whether Nomad itself failed, and now says that the job is still at `index`. A proxy's failure
/// settles nothing.
bool Submitter::is_not_taken(const net::HttpResponse& response, int64_t index) {
  try {
    return response.status == 500 && History(api_).index() == index;
  } catch (const Error&) {
    return false;
  }
}

void Submitter::clean_up() {
  VariableStore store(api_);
  const std::set<std::string> present = paths_of(job_.rewritten.variables);
  store.prune(present, Pruning::kAfterRun);
  try {
    std::set<std::string> former = store.list_paths();
    std::erase_if(former, [&](const std::string& path) { return present.contains(path); });
    store.prune(former, Pruning::kAfterRun);
  } catch (const Error&) {
    return;  // A token may run a job with rights to no variables but those that the job needs now.
  }
}

Value Submitter::parse(const std::string& text) {
  if (job_.is_parsed()) return with_options(job_.json->api_job);
  const net::HttpResponse response = api_.parse(text);
  if (response.ok()) return with_options(api_.object_in(response, "ID"));
  throw unparsed(refusal(response, "Nomad cannot parse the job", "the parsing of the job"), kParsedByServer);
}

Error Submitter::unparsed(const Diagnostic& failure, std::string_view parsed_name) const {
  return job_.json ? Error(failure) : Error::all(located(failure, parsed_name, job_.rewritten.job));
}

Value Submitter::with_options(const Value& job) const {
  Value changed = job;
  for (const auto& [key, value] : {std::pair{"ConsulNamespace", options_.consul_namespace},
                                   std::pair{"VaultNamespace", options_.vault_namespace}}) {
    if (!value.empty()) changed = with_member(changed, key, Value::text(value));
  }
  if (job_.delivery_marker.empty()) return changed;
  return with_member(changed, "Meta",
                     with_member(changed["Meta"], kDeliveryMetaKey, Value::text(job_.delivery_marker)));
}

net::HttpResponse Submitter::send_job(const std::string& text, const Value& job, std::optional<int64_t> index) {
  std::vector<Entry> body = {{"Job", job},
                             {"EnforceIndex", Value::boolean(index.has_value())},
                             {"JobModifyIndex", Value::integer(index.value_or(0))},
                             {"EvalPriority", Value::integer(options_.eval_priority)},
                             {"PolicyOverride", Value::boolean(options_.policy_override)},
                             {"PreserveCounts", Value::boolean(options_.preserve_counts)},
                             {"PreserveResources", Value::boolean(options_.preserve_resources)}};
  if (!job_.rewritten.redactor.job_holds_secrets() && text.size() <= kLongestSource) {
    const Value format = Value::text(job_.json ? "json" : "hcl2");
    body.push_back({"Submission", Value::map({{"Source", Value::text(text)}, {"Format", format}})});
  }
  return api_.client().send(api_.request("POST", "jobs", {}, Value::map(std::move(body))));
}

Registration Submitter::registered(const net::HttpResponse& response, const Value& job) const {
  if (is_stale(response) && options_.check_index) throw Error(job_has_changed(*options_.check_index));
  Value answer;
  try {
    if (!response.ok()) throw Error(refusal(response, "Nomad did not take the job", "the registration of the job"));
    answer = api_.object_in(response, "EvalID");
  } catch (Error& error) {
    if (!is_refused_for_good(response)) error.note("the job may be registered all the same: see 'nomad job status'");
    throw;
  }
  const std::string evaluation = text_or_empty(answer["EvalID"]);
  return {.evaluation = evaluation,
          .warnings = job_.rewritten.redactor.redact_if_held(text_or_empty(answer["Warnings"])),
          .can_be_followed = !evaluation.empty() && job["Multiregion"].is_null()};
}

Diagnostic Submitter::refusal(const net::HttpResponse& response, Literal summary, std::string_view what) const {
  if (response.status != 400 && response.status != 500) return api_.client().failure(response, what);
  return refusal(summary, response.body);
}

Diagnostic Submitter::refusal(Literal summary, std::string_view reason) const {
  return {.summary = summary,
          .detail = without_clear_secrets("", job_.rewritten.redactor.redact_if_held(trim(reason))),
          .hint = "'inlay job render' shows the job as Nomad gets it"};
}

}  // namespace inlay::job
