#include "project/job_input.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/credential_name.h"
#include "base/file.h"
#include "base/process.h"
#include "base/strings.h"
#include "base/trace.h"
#include "config/config.h"
#include "job/pieces.h"
#include "job/running_delivery.h"
#include "job/store.h"
#include "job/stored_secrets.h"
#include "job/task_template.h"
#include "project/trees_by_key.h"
#include "sources/consul/consul.h"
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

/// `settled_identity` reads no more sources than the job's ID, namespace and region need.
job::Rewritten settled_identity(const job::JobFile& file, FunctionRef<job::JobBlock(Reader&)> round, SourceReading& run,
                                job::Delivery delivery) {
  job::StaticJob job{.file = &file.body()};
  const resolve::Outcome outcome = run.settle([&](Reader& reader) {
    job.root = round(reader);
    return Value();
  });
  job::Rewritten identity = job::rewrite(std::move(job), {.delivery = delivery}, outcome.used);
  // The job's ID and namespace are in the paths of all later requests.
  if (identity.redactor.job_holds_secrets()) trace_withholds_paths = true;
  return identity;
}

/// `gives_secret` says whether the answer to `reference` is secret, or may have a secret part.
bool gives_secret(const Reference& reference, const Session& session) {
  if (reads_whole_tree(reference)) return !session.mocked();
  const sources::Kind& kind = sources::kind_of(reference);
  if (&kind != &sources::kConsulKeyKind) return kind.function.marking != call::Marking::kPublicAnswer;
  const auto matches = [&](const std::string& glob) {
    return glob_matches(std::string(trim_start(glob, "/")), reference.path);
  };
  return names_credential(reference.path) ||
         std::ranges::any_of(session.functions().list_settings()(kind.service->name, reference.cluster, "secret_keys"),
                             matches);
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

bool has_text(const Value& value, const std::string& text) {
  const auto has = [&](const Value& part) { return has_text(part, text); };
  if (value.is_seq()) return std::ranges::any_of(value.items(), has);
  if (value.is_map()) return std::ranges::any_of(value.entries(), has, &Entry::value);
  return value.is_text() && value.as_text() == text;
}

bool names_a_file(const std::string& operand) {
  struct stat status{};
  return operand == "-" || operand.ends_with(".hcl") || operand.ends_with(".nomad") || operand.ends_with(".json") ||
         (::stat(operand.c_str(), &status) == 0 && !S_ISDIR(status.st_mode));
}

}  // namespace

JobInput::JobInput(Session& session, const JobOptions& options, JobUse use)
    : JobInput(session, options, use, session.sources()) {
  take_all_steps();
  for (const Diagnostic& warning : prepared_.rewritten.warnings) session_.warn(warning);
}

JobInput::JobInput(Session& session, const JobOptions& options, JobUse use, resolve::Sources& sources)
    : options_(options),
      use_(use),
      delivery_(options.delivery.value_or(job::Delivery::kVariables)),
      session_(session),
      run_(session_, sources, [this](const Reference& reference) { return handling(reference); }) {
  if (use == JobUse::kRun) refuse_mock(session_);
  prepared_.source = options.source;
  prepared_.json = read_if_json(session_, options);
  if (prepared_.json) identity_ = options.with_defaults(prepared_.json->identity);
  if (!prepared_.json) file_.emplace(prepared_.source, options.variables);
  if (prepared_.json && use != JobUse::kRender) job::check_templates(prepared_.source);
}

void JobInput::take_all_steps() {
  const auto connect = [this] { return this->connect(); };
  identify();
  inherit_delivery(connect, [this] { return listed_calls(); });
  evaluate();
  rewrite(connect, [&](job::Api& api) {
    const std::optional<std::string> program = use_ == JobUse::kOutput ? find_program("nomad") : std::nullopt;
    return program ? job::release_of_program(*program) : job::release_of_server(api);
  });
}

resolve::Handling JobInput::handling(const Reference& reference) const {
  if (!options_.reads_secrets && gives_secret(reference, session_)) return resolve::Handling::kLeave;
  const auto purpose = use_ == JobUse::kRun ? job::ReadingPurpose::kDeploy : job::ReadingPurpose::kPreview;
  return job::reading_policy(delivery_, purpose)(reference);
}

job::JobBlock JobInput::identity_round(Reader& reader) const {
  TreesByKey by_key(reader, delivery_);
  return file_ ? file_->evaluate_identity(session_.functions(), splits_trees() ? by_key : reader) : job::JobBlock();
}

void JobInput::identify() {
  if (!file_) return;
  const auto round = [&](Reader& reader) { return identity_round(reader); };
  const job::Rewritten identity = settled_identity(*file_, round, run_, delivery_);
  identity_ = options_.with_defaults(job::identity_of(identity.job));
  has_secret_identity_ = identity.redactor.job_holds_secrets();
}

std::vector<sources::ListedCall> JobInput::listed_calls() const {
  return sources::list_calls([&](Reader& reader) { file_->evaluate(session_.functions(), reader); });
}

void JobInput::inherit_delivery(Connect connect, ListCalls calls) {
  if (!file_ || options_.delivery || (use_ != JobUse::kPlan && use_ != JobUse::kRun)) return;
  job::Api api = connect();
  delivery_ = job::inherited_delivery(api, calls);
  inherits_delivery_ = delivery_ != job::Delivery::kVariables;
}

job::StaticJob JobInput::evaluation_round(Reader& reader) const {
  TreesByKey by_key(reader, delivery_);
  job::JobScope scope = scoped(splits_trees() ? by_key : reader);
  return file_ ? file_->evaluate(session_.functions(), scope) : job::StaticJob();
}

void JobInput::evaluate() {
  const auto round = [&](Reader& reader) {
    evaluated_ = {};  // So that two rounds' trees are never in memory together.
    evaluated_ = evaluation_round(reader);
    return Value();
  };
  used_ = run_.settle(round).used;
}

void JobInput::rewrite(Connect connect, AskRelease release) {
  if (!file_) return;
  if (use_ != JobUse::kRender) job::check_templates(evaluated_);
  job::RewriteOptions options{.delivery = delivery_, .exposed_tasks = options_.exposed_tasks};
  for (const job::Task& task : job::tasks_of(evaluated_.root)) {
    const std::string name = task.block.name();
    if (std::ranges::count(options_.exposed_if_present, name) > 0) options.exposed_tasks.push_back(name);
  }
  job::StaticJob evaluated = std::exchange(evaluated_, {});
  if (use_ == JobUse::kPlan) {
    job::assume_environment_names(evaluated, delivery_, [&] {
      job::Api api = connect();
      return api.find(api.job_path(), "ID", "the job");
    });
  }
  // How a task reads its items depends on the cluster, and only a first rewrite tells which variables to ask about.
  if (use_ != JobUse::kRender) noting_unread([&] { prepared_.rewritten = job::rewrite(evaluated, options, used_); });
  const bool stores_secrets = !prepared_.rewritten.variables.empty();
  if (stores_secrets) {
    job::Api api = connect();
    learn_cluster(api, options, release);
  }
  if (use_ == JobUse::kRender || stores_secrets)
    prepared_.rewritten = job::rewrite(std::move(evaluated), options, used_);
  if (prepared_.history && !options_.reads_secrets) {
    prepared_.assumed_names = job::assumed_names(prepared_.rewritten, prepared_.history->index());
  }
  prepared_.delivery_marker = job::delivery_marker(delivery_, prepared_.rewritten);
  if (!session_.allows_expiring()) refuse_unrenewed(prepared_.rewritten, used_);
}

void JobInput::learn_cluster(job::Api& api, job::RewriteOptions& options, AskRelease release) {
  options.cluster.release = prepared_.release = release(api);
  if (use_ == JobUse::kOutput) return;
  const job::History& history = prepared_.history.emplace(api);
  options.cluster.relaying = history.relaying();
  if (options_.reads_secrets) {
    prepared_.stored = job::VariableStore(api).contents(job::paths_of(prepared_.rewritten.variables));
    options.cluster.stored = prepared_.stored;
  } else {
    options.cluster.assumed = job::assumed_secrets(prepared_.rewritten, history.current());
  }
}

void JobInput::noting_unread(FunctionRef<void()> step) const {
  try {
    step();
  } catch (Error& error) {
    if (!not_compared().empty()) error.note("-no-read left the job's secrets unread, which may be the only cause");
    throw;
  }
}

std::vector<resolve::Use> JobInput::unissued() const {
  std::vector<resolve::Use> left;
  std::ranges::copy_if(used_, std::back_inserter(left), [&](const resolve::Use& use) {
    return use.handling == resolve::Handling::kLeave && use.reference.effect == Effect::kIssue &&
           !job::cluster_reads(use.reference, delivery_);
  });
  return left;
}

std::set<std::string> JobInput::not_compared() const {
  std::set<std::string> names;
  if (options_.reads_secrets) return names;
  for (const resolve::Use& use : used_) {
    if (use.handling != resolve::Handling::kLeave || job::cluster_reads(use.reference, delivery_)) continue;
    names.insert(sources::describe(use.reference, use.site));
  }
  for (const auto& [secret, origins] : prepared_.rewritten.origins) {
    if (!job::is_unread(secret)) names.insert(origins.begin(), origins.end());
  }
  return names;
}

bool JobInput::is_given_whole(const std::string& secret) const {
  const auto has_secret = [&](const auto& read) {
    const auto* answer = std::get_if<resolve::SourceAnswer>(&read.second);
    return answer != nullptr && has_text(answer->value, secret);
  };
  return (file_ && has_text(file_->variables(), secret)) || std::ranges::any_of(run_.resolver().results(), has_secret);
}

job::JobScope JobInput::scoped(Reader& reader) const {
  // A mock file names each answer as the job file asks for it.
  return {reader, session_.mocked() ? job::Identity() : identity_, delivery_};
}

job::Api JobInput::connect() { return connect_to_nomad(session_, identity_); }

job::Redactor JobInput::open_credentials() {
  const Mark mark(Secrecy::kSecret, "a variable that is named as a credential");
  std::optional<job::StaticJob> marked;
  run_.resolver().settle([&](Reader& reader) {
    TreesByKey by_key(reader, delivery_);
    job::JobScope scope = scoped(splits_trees() ? by_key : reader);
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
  if (const std::set<std::string> unread = not_compared(); !unread.empty()) {
    remarks.push_back(fmt::format("Not compared, under -no-read: {}.", join(unread, ", ")));
  }
  return remarks;
}

std::string nomad_token(Session& session) {
  sources::Services& services = session.services();
  return services.settings(services.block(sources::kNomadService)).text("token");
}

job::Api connect_to_nomad(Session& session, const job::Identity& job) {
  return {session.services().shared<sources::NomadClient>(), job, [&session] { return nomad_token(session); }};
}

void refuse_mock(const Session& session) {
  if (!session.mocked()) return;
  throw Error({.summary = "job run refuses -mock, since it would deploy the stand-in values",
               .hint = "use -mock with 'job render' or 'job plan'"});
}

std::optional<job::JsonJob> read_if_json(const Session& session, const JobOptions& options) {
  refuse_stand_ins(options.source);
  std::optional<job::JsonJob> json = job::JsonJob::read(options.source);
  if (json && sets_job_variables(options.variables, session)) {
    throw Error({.summary = "a job in JSON is passed on as it is, so it takes no -var or -var-file",
                 .hint = "write the job in HCL's native syntax"});
  }
  if (!json && options.must_be_json) {
    throw Error({.summary = "-json says that the job is in JSON, and it is not",
                 .detail = options.source->name(),
                 .hint = "leave -json out; to print the job as JSON, use 'inlay job run -output'"});
  }
  return json;
}

job::Identity identity_of(Session& session, const JobOptions& options) {
  const std::string& operand = options.path;
  if (operand.empty()) throw Error({.summary = "the job's ID is empty", .hint = "give a job file or a job's ID"});
  if (!names_a_file(operand)) return {.id = operand};
  const JobOptions found = find_job(session, options);
  if (const auto json = job::JsonJob::read(found.source)) return found.with_defaults(json->identity);

  const job::JobFile file(found.source, found.variables);
  SourceReading run(session, job::reading_policy(job::Delivery::kVariables, job::ReadingPurpose::kPreview));
  const auto round = [&](Reader& reader) { return file.evaluate_identity(session.functions(), reader); };
  return found.with_defaults(job::identity_of(settled_identity(file, round, run, job::Delivery::kVariables).job));
}

}  // namespace inlay::project
