#include "project/job_input.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/process.h"
#include "base/trace.h"
#include "config/config.h"
#include "job/running_delivery.h"
#include "job/store.h"
#include "sources/nomad/nomad.h"
#include "sources/sources.h"

namespace inlay::project {
namespace {

/// `sets_job_variables` says whether `-var` or `-var-file` sets a variable that the configuration does not declare.
bool sets_job_variables(hcl::VariableInputs inputs, const Session& session) {
  const std::vector<std::string> declared = session.configuration().module().variable_names();
  inputs.undeclared = hcl::VariableInputs::Undeclared::kAccept;
  const hcl::Module given({}, inputs);
  return std::ranges::any_of(given.variable_names(),
                             [&](const std::string& name) { return std::ranges::count(declared, name) == 0; });
}

void refuse_stand_ins(const SourcePtr& source) {
  for (const job::ItemFormat format : {job::ItemFormat::kPlain, job::ItemFormat::kBase64}) {
    const std::string name = job::stand_in_name(format, 1);
    const size_t at = source->text().find(name);
    if (at == std::string::npos) continue;
    throw Error({.summary = "this job was printed by inlay, and names secrets that were never stored",
                 .where = Range::of(source, at, at + name.size()),
                 .hint = "give the job file that it was made from"});
  }
}

/// `evaluate_identity` reads no more sources than the job's ID, namespace and region need.
job::Identity evaluate_identity(const job::JobFile& file, Session& session, SourceReading& run,
                                job::Delivery delivery) {
  job::StaticJob job;
  const resolve::Outcome outcome = run.settle([&](Reader& reader) {
    job.root = file.evaluate_identity(session.functions(), reader);
    return Value();
  });
  const job::Rewritten identity = job::rewrite(std::move(job), {.delivery = delivery}, outcome.used);
  // The job's ID and namespace are in the paths of all later requests.
  if (identity.redactor.job_holds_secrets()) trace_withholds_paths = true;
  return job::identity_of(identity.job);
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

JobInput::JobInput(Session& session, const JobOptions& options, JobUse use)
    : use_(use),
      delivery_(options.delivery.value_or(job::Delivery::kVariables)),
      session_(session),
      // The mode may change once the running job is known.
      run_(session_, [this](const Reference& reference) {
        return job::reading_policy(
            delivery_, use_ == JobUse::kRun ? job::ReadingPurpose::kDeploy : job::ReadingPurpose::kPreview)(reference);
      }) {
  if (use == JobUse::kRun && session_.mocked()) {
    throw Error({.summary = "job run refuses -mock, since it would deploy the stand-in values",
                 .hint = "use -mock with 'job render' or 'job plan'"});
  }
  prepared_.source = options.source;
  refuse_stand_ins(prepared_.source);
  prepared_.json = job::JsonJob::read(prepared_.source);
  if (prepared_.json && sets_job_variables(options.variables, session_)) {
    throw Error({.summary = "a job in JSON is passed on as it is, so it takes no -var or -var-file",
                 .hint = "write the job in HCL's native syntax"});
  }
  if (!prepared_.json && options.must_be_json) {
    throw Error({.summary = "-json says that the job is in JSON, and it is not",
                 .detail = prepared_.source->name(),
                 .hint = "leave -json out; to print the job as JSON, use 'inlay job run -output'"});
  }
  if (prepared_.json) identity_ = options.with_defaults(prepared_.json->identity);
  if (!prepared_.json) evaluate(options);
}

void JobInput::evaluate(const JobOptions& options) {
  file_.emplace(prepared_.source, options.variables);
  identity_ = options.with_defaults(evaluate_identity(*file_, session_, run_, delivery_));
  if (!options.delivery && (use_ == JobUse::kPlan || use_ == JobUse::kRun)) {
    job::Api api = connect();
    delivery_ = job::inherited_delivery(api, [&] {
      return sources::list_calls([&](Reader& reader) { file_->evaluate(session_.functions(), reader); });
    });
    inherits_delivery_ = delivery_ != job::Delivery::kVariables;
  }

  job::StaticJob evaluated;
  used_ = run_.settle([&](Reader& reader) {
                evaluated = {};  // So that two rounds' trees are never in memory together.
                job::JobScope scope = scoped(reader);
                evaluated = file_->evaluate(session_.functions(), scope);
                return Value();
              })
              .used;
  std::vector<std::string> exposed = options.exposed_tasks;
  for (const job::Task& task : job::tasks_of(evaluated.root)) {
    if (std::ranges::count(options.exposed_if_present, task.block.name()) > 0) exposed.push_back(task.block.name());
  }
  rewrite(std::move(evaluated), {.delivery = delivery_, .exposed_tasks = std::move(exposed)});
  prepared_.delivery_marker = job::delivery_marker(delivery_, prepared_.rewritten);
  if (!session_.allows_expiring()) refuse_unrenewed(prepared_.rewritten, used_);
  for (const Diagnostic& warning : prepared_.rewritten.warnings) session_.warn(warning);
}

/// How a task reads its items depends on the cluster, and only a first rewrite tells which variables to ask about.
void JobInput::rewrite(job::StaticJob evaluated, job::RewriteOptions options) {
  if (use_ != JobUse::kRender) {
    prepared_.rewritten = job::rewrite(evaluated, options, used_);
    if (prepared_.rewritten.variables.empty()) return;
    job::Api api = connect();
    const std::optional<std::string> program = use_ == JobUse::kOutput ? find_program("nomad") : std::nullopt;
    options.cluster.release = prepared_.release =
        program ? job::release_of_program(*program) : job::release_of_server(api);
    if (use_ != JobUse::kOutput) {
      options.cluster.relaying = job::History(api).relaying();
      options.cluster.stored = job::VariableStore(api).contents(job::paths_of(prepared_.rewritten.variables));
    }
  }
  prepared_.rewritten = job::rewrite(std::move(evaluated), options, used_);
}

job::JobScope JobInput::scoped(Reader& reader) const {
  // A mock file names each answer as the job file asks for it.
  return {reader, session_.mocked() ? job::Identity() : identity_, delivery_};
}

job::Api JobInput::connect() { return {session_.services().shared<sources::NomadClient>(), identity_}; }

job::Redactor JobInput::open_credentials() {
  const Mark mark(Secrecy::kSecret, "a variable that is named as a credential");
  std::optional<job::StaticJob> marked;
  run_.resolver().settle([&](Reader& reader) {
    job::JobScope scope = scoped(reader);
    if (file_) marked = file_->evaluate_marking_credentials(mark, session_.functions(), scope);
    return Value();
  });
  return marked ? job::Redactor::of_open_values(mark, marked->root) : job::Redactor(job::Delivery::kInline);
}

std::vector<std::string> JobInput::remarks() const {
  std::vector<std::string> remarks = prepared_.rewritten.remarks;
  if (inherits_delivery_) {
    remarks.emplace_back(
        "The job keeps -secrets cluster, under which it runs. To store its secrets, pass -secrets variables.");
  }
  if (session_.mocked() && !used_.empty()) {
    remarks.emplace_back(
        "Under -mock nothing was read, so this plan cannot tell which values change. It counts each stand-in as a "
        "change.");
  }
  return remarks;
}

job::Identity identity_of(Session& session, const JobOptions& options) {
  const std::string& operand = options.path;
  if (operand.empty()) throw Error({.summary = "the job's ID is empty", .hint = "give a job file or a job's ID"});
  if (!names_a_file(operand)) return {.id = operand};
  const JobOptions found = find_job(session, options);
  if (const auto json = job::JsonJob::read(found.source)) return found.with_defaults(json->identity);

  const job::JobFile file(found.source, found.variables);
  SourceReading run(session, job::reading_policy(job::Delivery::kVariables, job::ReadingPurpose::kPreview));
  return found.with_defaults(evaluate_identity(file, session, run, job::Delivery::kVariables));
}

}  // namespace inlay::project
