#include "cli/job_input.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/suggest.h"
#include "cli/job_readings.h"
#include "cli/terminal.h"
#include "cli/variable_flags.h"
#include "config/configuration.h"
#include "sources/services.h"

namespace inlay::cli {
namespace {

hcl::VariableInputs job_variables(const Arguments& arguments, const Session& session) {
  using Undeclared = hcl::VariableInputs::Undeclared;
  hcl::VariableInputs inputs =
      variable_inputs(arguments, arguments.is_set("hcl2-strict", true) ? Undeclared::kRefuse : Undeclared::kIgnore);
  inputs.declared_elsewhere = session.configuration().module().variable_names();
  return inputs;
}

/// Whether `-var` or `-var-file` sets a variable that the configuration does not declare.
bool sets_job_variables(const Arguments& arguments, const Session& session) {
  const std::vector<std::string> declared = session.configuration().module().variable_names();
  const hcl::Module given({}, variable_inputs(arguments, hcl::VariableInputs::Undeclared::kAccept));
  return std::ranges::any_of(given.variable_names(),
                             [&](const std::string& name) { return std::ranges::count(declared, name) == 0; });
}

SourcePtr read_job(const std::string& path) {
  if (path.starts_with("http://") || path.starts_with("https://")) {
    throw Error({.summary = "inlay does not download jobs, since a job can read whatever your tokens can",
                 .hint = "save it, read it, and give its path"});
  }
  return read_source(path);
}

void refuse_unrenewed(const job::Rewritten& job, std::span<const resolve::Use> used) {
  for (const resolve::Use& use : used) {
    const auto modes = job.change_modes.find(use.reference);
    if (use.reference.effect != Effect::kIssue || modes == job.change_modes.end()) continue;
    if (!modes->second.contains("once")) continue;
    throw Error({.summary = "a value will expire, and nothing will renew it",
                 .where = use.site.where,
                 .detail = "it goes into a template with once = true, so its lease ends while the task runs",
                 .hint = "leave once out, or accept that with -allow-expiring"});
  }
}

bool names_a_file(const std::string& operand) {
  struct stat status{};
  return operand == "-" || operand.ends_with(".hcl") || operand.ends_with(".nomad") || operand.ends_with(".json") ||
         (::stat(operand.c_str(), &status) == 0 && !S_ISDIR(status.st_mode));
}

}  // namespace

job::Delivery delivery_of(const Arguments& arguments) {
  const std::string name = arguments.value("secrets").value_or("variables");
  if (name == "variables") return job::Delivery::kVariables;
  if (name == "cluster") return job::Delivery::kCluster;
  if (name == "inline") return job::Delivery::kInline;
  throw Error({.summary = "unknown way to deliver secrets",
               .detail = name,
               .suggestion = suggest(name, std::array{"variables", "cluster", "inline"}),
               .hint = "choose variables, cluster or inline"});
}

JobInput::JobInput(const Arguments& arguments, job::Purpose purpose)
    : delivery_(delivery_of(arguments)), session_(arguments), run_(session_, job::reading_policy(delivery_, purpose)) {
  if (purpose == job::Purpose::kDeploy && session_.mocked()) {
    throw Error({.summary = "job run refuses -mock, since it would deploy the stand-in values",
                 .hint = "use -mock with 'job render' or 'job plan'"});
  }
  prepared_.source = read_job(arguments.operands().front());
  if (const size_t at = prepared_.source->text().find(job::stand_in_name(1)); at != std::string::npos) {
    throw Error({.summary = "this job was printed by inlay, and names secrets that were never stored",
                 .where = Range::of(prepared_.source, at, at + job::stand_in_name(1).size()),
                 .hint = "give the job file that it was made from"});
  }
  prepared_.json = job::JsonJob::read(prepared_.source);
  if (prepared_.json && sets_job_variables(arguments, session_)) {
    throw Error({.summary = "a job in JSON is passed on as it is, so it takes no -var or -var-file",
                 .hint = "write the job in HCL's native syntax"});
  }
  if (!prepared_.json && arguments.is_set("json")) {
    throw Error({.summary = "-json says that the job is in JSON, and it is not",
                 .detail = prepared_.source->name(),
                 .hint = "leave -json out; to print the job as JSON, use 'inlay job run -output'"});
  }
  if (!prepared_.json) evaluate(arguments);
}

void JobInput::evaluate(const Arguments& arguments) {
  file_.emplace(prepared_.source, job_variables(arguments, session_));
  job::StaticJob evaluated;
  used_ = run_.settle([&](Reader& reader) {
                evaluated = {};  // So that two rounds' trees are never in memory together.
                evaluated = file_->evaluate(session_.functions(), reader);
                return Value();
              })
              .used;
  prepared_.rewritten = job::rewrite(std::move(evaluated), delivery_, used_);
  if (!session_.allows_expiring()) refuse_unrenewed(prepared_.rewritten, used_);
  for (const Diagnostic& warning : prepared_.rewritten.warnings) report(warning);
}

job::Api JobInput::connect() { return {session_.services().nomad(), prepared_.identity()}; }

std::string JobInput::readings() const { return readings_table(used_, prepared_.rewritten, delivery_); }

job::Identity identity_of_operand(const Arguments& arguments, Session& session) {
  const std::string& operand = arguments.operands().front();
  if (operand.empty()) throw Error({.summary = "the job's ID is empty", .hint = "give a job file or a job's ID"});
  if (!names_a_file(operand)) return {.id = operand};
  const SourcePtr source = read_job(operand);
  if (const auto json = job::JsonJob::read(source)) return json->identity;

  const job::JobFile file(source, job_variables(arguments, session));
  job::StaticJob job;
  Run run(session, job::reading_policy(job::Delivery::kVariables, job::Purpose::kPreview));
  const resolve::Outcome outcome = run.settle([&](Reader& reader) {
    job.root = file.evaluate_identity(session.functions(), reader);
    return Value();
  });
  return job::identity_of(job::rewrite(std::move(job), job::Delivery::kVariables, outcome.used).job);
}

}  // namespace inlay::cli
