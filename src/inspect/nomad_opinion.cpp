// What Nomad itself says of a job.
#include <algorithm>

#include "base/strings.h"
#include "inspect/inspection.h"
#include "job/running_delivery.h"
#include "value/plain.h"

namespace inlay::inspect {
namespace {

/// Gives the block of the task, or else of the group, that one of Nomad's messages names.
Range place_named_in(const std::string& message, const job::JobBlock& outer) {
  for (const job::JobBlock& inner : outer.blocks) {
    if (inner.type != "group" && inner.type != "task") continue;
    const std::string type = inner.type == "group" ? "roup" : "Task";
    const auto is_named = [&](std::string_view quote) {
      return message.find(fmt::format("{0} {1}{2}{1} ", type, quote, inner.name())) != std::string::npos;
    };
    if (is_named("") || is_named("\"")) return place_named_in(message, inner);
  }
  return outer.where();
}

/// Nomad nests its messages as lists, each under a line that counts them.
std::string without_counts(std::string_view message) {
  std::vector<std::string_view> lines;
  for (std::string_view line : split(message, "\n")) {
    line = trim(line, " \t\r*");
    const bool counts = line.ends_with(" occurred:") || line.ends_with(" warning:") || line.ends_with(" warnings:");
    const size_t colon = line.rfind(": ");
    if (counts) line = line.substr(0, colon == std::string_view::npos ? 0 : colon + 1);
    if (!line.empty()) lines.push_back(line);
  }
  return join(lines, "\n");
}

}  // namespace

std::optional<Error> NomadOpinion::attempt(const job::Identity& job, FunctionRef<void(job::Api&)> step) {
  if (outage_) return outage_;
  try {
    job::Api api(session_.services().shared<sources::NomadClient>(), job);
    step(api);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.cause() == Cause::kUnavailable && error.first().summary.view().starts_with("a server is unreachable"))
      outage_ = error;
    return error;
  }
}

job::Release NomadOpinion::release(const job::Identity& job) {
  if (!release_) attempt(job, [&](job::Api& api) { release_ = job::release_of_server(api); });
  return release_.value_or(job::Release());
}

job::Delivery NomadOpinion::delivery(const job::Identity& job, const job::JobFile& file) {
  job::Delivery inherited = job::Delivery::kVariables;
  attempt(job, [&](job::Api& api) {
    inherited = job::inherited_delivery(
        api, [&] { return sources::list_calls([&](Reader& reader) { file.evaluate(session_.functions(), reader); }); });
  });
  return inherited;
}

void NomadOpinion::validate(const job::Prepared& prepared, const job::Identity& identity, const job::JobBlock& tree,
                            Observations& seen) {
  Value answer;
  const std::optional<Error> failure = attempt(identity, [&](job::Api& api) {
    const Value job = job::Submitter(api, prepared, {}).parse(prepared.text(Disclosure::kReveal));
    const net::HttpResponse response =
        api.client().send(api.request("POST", "validate/job", {}, Value::map({{"Job", job}})));
    if (response.status == 400 || response.status == 500) {
      answer = Value::map({{"Error", Value::text(response.body)}});
      return;
    }
    if (!response.ok()) throw Error(api.client().failure(response, "the validation of the job"));
    answer = api.object_in(response, "ValidationErrors");
  });
  if (failure && failure->cause() == Cause::kUnavailable &&
      is_for_want_of_access(failure->first(), session_.services(), sources::kNomadService, kDefaultCluster))
    return seen.unchecked.push_back({tree.where(), fmt::format("Nomad's own validation: {}", failure->what())});
  if (failure) return seen.add(*failure);

  std::vector<std::string> errors = texts_or_none(answer["ValidationErrors"]);
  if (errors.empty() && !text_or_empty(answer["Error"]).empty()) errors.push_back(answer["Error"].as_text());
  for (const std::string& error : errors) {
    seen.findings.push_back({.summary = "Nomad would not take the job",
                             .where = place_named_in(error, tree),
                             .detail = without_counts(error),
                             .hint = "'inlay job render' shows the job as Nomad gets it"});
  }
  if (const std::string warnings = text_or_empty(answer["Warnings"]); !trim(warnings).empty()) {
    seen.findings.push_back({.summary = "Nomad warns of this job",
                             .where = place_named_in(warnings, tree),
                             .detail = without_counts(warnings),
                             .hint = "change the job as it says, or put the comment # inlay:accept on this line",
                             .severity = Severity::kWarning});
  }
}

}  // namespace inlay::inspect
