#include "inspect/inspect.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "base/strings.h"
#include "base/trace.h"
#include "inspect/inspection.h"
#include "job/clear_secrets.h"
#include "job/task_template.h"
#include "project/job_input.h"

namespace inlay::inspect {
namespace {

using State = TolerantReader::State;

/// A shorter secret would be found in other texts by chance.
constexpr size_t kShortestHidden = 4;

/// To hide a password such as `admin` in the names and messages around it would give it away.
bool is_common_word(std::string_view secret) {
  constexpr size_t kLongestWord = 10;
  return secret.size() <= kLongestWord && std::ranges::all_of(secret, [](char c) { return c >= 'a' && c <= 'z'; });
}

/// Whether the rewrite can judge a value though it was not read: each part that is not known is a secret string, or is
/// for the cluster to read.
bool has_known_shape(const Value& value, job::Delivery delivery) {
  const auto is_fit = [&](const Value& part) { return has_known_shape(part, delivery); };
  if (value.is_seq()) return std::ranges::all_of(value.items(), is_fit);
  if (value.is_map()) return std::ranges::all_of(value.entries(), is_fit, &Entry::value);
  if (!value.is_unknown()) return true;
  return !value.as_unknown().opaque() && std::ranges::all_of(pieces_of(value), [&](const auto& piece) {
    const Placeholder* call = std::get_if<Placeholder>(&piece);
    if (call == nullptr || job::cluster_reads(call->reference, delivery)) return true;
    if (!call->mark.secret() || call->reference.source.empty()) return false;
    if (!call->path.empty()) return true;
    const sources::AnswerShape shape = sources::kind_of(call->reference).mock.shape;
    return shape == sources::AnswerShape::kText || shape == sources::AnswerShape::kTextOrJson;
  });
}

void drop_unknown_shapes(job::JobBlock& block, job::Delivery delivery) {
  std::erase_if(block.attributes,
                [&](const job::JobAttribute& attribute) { return !has_known_shape(attribute.value, delivery); });
  for (job::JobBlock& inner : block.blocks) drop_unknown_shapes(inner, delivery);
}

/// What all the jobs of one command share.
struct Inspection {
  Session& session;
  const InspectionOptions& options;
  TaskAccess access{session.services()};
  NomadOpinion nomad{session};
  /// The first file that was found to hold each job, by its ID, namespace and region.
  std::map<std::array<std::string, 3>, std::string> files;

  bool is_check() const { return options.purpose == InspectionOptions::Purpose::kCheck; }
  bool asks_nomad() const { return is_check() && !options.is_offline; }
};

class JobInspector {
 public:
  JobInspector(const project::FoundJob& job, Inspection& inspection)
      : found_(job), options_(job.options), inspection_(inspection), delivery_(job.options.delivery) {}

  /// Gives whether the job is done, or else needs another round.
  bool try_round(Reader& round) {
    seen_ = {};
    report_ = {.file = options_.source ? options_.source->name() : options_.path};
    try {
      if (found_.failure) throw Error(*found_.failure);
      if (!file_) json_ = project::read_if_json(inspection_.session, options_);
      inspect(round);
    } catch (const Error& error) {
      seen_.add(error);
    }
    if (!seen_.is_pending) finish_report();
    return !seen_.is_pending;
  }

  JobReport take_report() { return std::move(report_); }

 private:
  TolerantReader reader_for(Reader& round, resolve::FetchPolicy policy) const {
    return {round, inspection_.session, {std::move(policy), identity_, inspection_.options.is_offline}};
  }

  /// Gives whether the evaluation has a result that counts.
  bool settles(const TolerantReader& reader, FunctionRef<void()> evaluate) {
    std::optional<Error> failure;
    try {
      evaluate();
    } catch (const Error& error) {
      failure = error;
    }
    seen_.is_pending = reader.is_pending();
    seen_.findings.insert(seen_.findings.end(), reader.failures().begin(), reader.failures().end());
    seen_.add_unread(reader, [](const Range& where) { return where; });
    // Nomad reads a job in JSON itself, and knows more of HCL's form of it.
    if (failure && json_)
      seen_.unchecked.push_back({start(), fmt::format("inlay cannot read the tasks of this job: {}", failure->what())});
    if (failure && !json_) seen_.add(*failure);
    return !failure && !seen_.is_pending;
  }

  Range start() const { return Range::of(options_.source ? options_.source : make_source(options_.path, ""), 0, 0); }

  void inspect(Reader& round) {
    const call::Library& functions = inspection_.session.functions();
    job::StaticJob tree;
    const bool is_named = find_identity(round);
    if (!delivery_ && is_named && !json_ && inspection_.asks_nomad())
      delivery_ = inspection_.nomad.delivery(identity_, *file_);
    TolerantReader reader = reader_for(round, job::reading_policy(delivery(), job::ReadingPurpose::kPreview));
    if (!is_named || !settles(reader, [&] { tree = file_->evaluate(functions, reader); })) {
      if (json_ && !seen_.is_pending && inspection_.asks_nomad()) validate({}, {});
      return;
    }
    redactor_ = job::Redactor(delivery());
    redactor_.learn(tree.root);
    const job::WrittenTexts texts(*tree.file);
    view_tasks(tree, round, reader.has(State::kLeft), texts);
    if (seen_.is_pending) return;
    report_.clear_secrets = check_clear_secrets(*file_, tree.root, texts, seen_);
    check_issues(reader);
    check_is_only_file(tree.root);
    std::optional<job::Rewritten> rewritten = reader.failures().empty() ? rewrite(tree, reader) : std::nullopt;
    if (!inspection_.asks_nomad()) return;
    if (rewritten && !reader.has(State::kUnread)) return validate(*std::move(rewritten), tree.root);
    seen_.unchecked.push_back({tree.root.where(), "Nomad's own validation: it needs the whole job"});
  }

  bool find_identity(Reader& round) {
    TolerantReader reader =
        reader_for(round, job::reading_policy(job::Delivery::kVariables, job::ReadingPurpose::kPreview));
    job::JobBlock root;
    const bool is_settled = settles(reader, [&] {
      if (!file_) file_.emplace(options_.source, options_.variables);
      root = file_->evaluate_identity(inspection_.session.functions(), reader);
    });
    if (!is_settled && !json_) return false;
    identity_ =
        placed_identity(inspection_.session, options_.with_defaults(json_ ? json_->identity : job::identity_of(root)));
    // The job's ID and namespace are in the paths of later requests.
    const bool is_secret = std::ranges::any_of(root.attributes, &Value::has_secret, &job::JobAttribute::value);
    trace_withholds_paths = trace_withholds_paths || is_secret;
    report_.id = is_secret ? kHidden : identity_.id;
    return is_settled;
  }

  job::Delivery delivery() const { return delivery_.value_or(job::Delivery::kVariables); }

  bool is_exposed(const job::Task& task) const {
    return std::ranges::count(options_.exposed_tasks, task.block.name()) +
               std::ranges::count(options_.exposed_if_present, task.block.name()) >
           0;
  }

  /// What the cluster would read for the job's HCL is read here, in a second evaluation, since the task gets it too.
  void view_tasks(job::StaticJob& tree, Reader& round, bool has_left_reads, const job::WrittenTexts& texts) {
    const TaskSetting setting{inspection_.session, inspection_.options, inspection_.access, round, identity_, texts};
    std::ranges::move(job::unexpanded_blocks(tree.root), std::back_inserter(seen_.unchecked));
    std::map<std::pair<std::string, std::string>, sources::Workload> workloads;
    for (const job::Task& task : job::tasks_of(tree.root)) {
      const sources::Workload& workload = workloads[{task.group.name(), task.block.name()}] =
          workload_of(task, identity_, delivery());
      if (!inspection_.is_check()) continue;
      for (const Placeholder& call : cluster_reads_of(task.block, delivery()))
        check_access(workload, call.reference, {call.where}, setting, seen_);
    }
    job::StaticJob fetched;
    if (has_left_reads) {
      TolerantReader reader = reader_for(round, [](const Reference& reference) {
        return reference.effect == Effect::kIssue ? resolve::Handling::kLeave : resolve::Handling::kFetch;
      });
      if (!settles(reader, [&] { fetched = file_->evaluate(inspection_.session.functions(), reader); })) return;
    }
    for (const job::Task& task : job::tasks_of(has_left_reads ? fetched.root : tree.root)) {
      const sources::Workload& workload =
          workloads.try_emplace({task.group.name(), task.block.name()}, workload_of(task, identity_, delivery()))
              .first->second;
      TaskView view = view_of(task, workload, is_exposed(task), setting, seen_);
      if (!inspection_.is_check()) report_.tasks.push_back(std::move(view));
    }
  }

  void check_is_only_file(const job::JobBlock& job) {
    const auto [first, is_new] =
        inspection_.files.try_emplace({identity_.id, identity_.name_space, identity_.region}, report_.file);
    if (is_new || identity_.id.empty()) return;
    seen_.findings.push_back(
        {.summary = "two files hold the same job",
         .where = job.where(),
         .detail = fmt::format("{} has its ID and namespace too, so one job run cannot take both", first->second),
         .hint = "name only one of them, or give them other namespaces, as a jobs block of inlay.hcl can",
         .severity = Severity::kWarning});
  }

  /// `job run` refuses to take a credential that nothing would renew.
  void check_issues(const TolerantReader& reader) {
    if (inspection_.session.allows_expiring()) return;
    for (const auto& [reference, read] : reader.reads()) {
      const sources::IssueRules* issue = sources::kind_of(reference).issue;
      if (issue == nullptr || job::cluster_reads(reference, delivery()) || !issue->will_expire(reference)) continue;
      seen_.findings.push_back(
          {.summary = "a value will expire, and nothing will renew it",
           .where = read.site.where,
           .hint = "have it renewed, with { watch = true } or -secrets cluster; or accept that with -allow-expiring"});
    }
  }

  std::optional<job::Rewritten> rewrite(job::StaticJob tree, const TolerantReader& reader) {
    if (json_) return job::Rewritten();
    job::RewriteOptions options{.delivery = delivery(), .exposed_tasks = options_.exposed_tasks};
    for (const job::Task& task : job::tasks_of(tree.root)) {
      if (is_exposed(task)) options.exposed_tasks.push_back(task.block.name());
    }
    if (inspection_.asks_nomad()) options.cluster.release = inspection_.nomad.release(identity_);
    std::vector<resolve::Use> used;
    for (const auto& [reference, read] : reader.reads())
      used.push_back({reference, read.site,
                      read.state == State::kAnswered ? resolve::Handling::kFetch : resolve::Handling::kLeave});
    if (reader.has(State::kUnread)) {
      drop_unknown_shapes(tree.root, delivery());
      std::erase_if(tree.hidden_collections, [&](const job::JobAttribute& for_each) {
        if (for_each.value.is_unknown())
          seen_.unchecked.push_back({for_each.where(), "these blocks depend on a value that was not read"});
        return for_each.value.is_unknown();
      });
    }
    try {
      job::Rewritten rewritten = job::rewrite(std::move(tree), options, used);
      seen_.findings.insert(seen_.findings.end(), rewritten.warnings.begin(), rewritten.warnings.end());
      return rewritten;
    } catch (const Error& error) {
      seen_.add(error);
      return std::nullopt;
    }
  }

  void validate(job::Rewritten rewritten, const job::JobBlock& tree) {
    inspection_.nomad.validate({options_.source, json_, std::move(rewritten)}, identity_, tree, seen_);
  }

  std::string safe(const std::string& text) const {
    return report_.without_clear_secrets("", redactor_.redact_if_held(text));
  }

  /// An error stands for a warning that says the same of the same place.
  void finish_report() {
    std::ranges::stable_sort(seen_.findings, {},
                             [](const Diagnostic& one) { return std::pair(one.where.begin, one.severity); });
    std::set<std::tuple<std::string_view, std::string, std::string>> kept;
    for (Diagnostic& finding : seen_.findings) {
      if (!finding.where) finding.where = start();
      const bool is_warning = finding.severity == Severity::kWarning;
      const std::string inner_place =
          !finding.notes.empty() && finding.notes.back().starts_with("it is ") ? finding.notes.back() : "";
      if (!kept.emplace(finding.summary.view(), finding.where.place(), finding.detail + inner_place).second) continue;
      if (is_warning && !inspection_.is_check()) continue;
      if (is_warning && file_ && is_accepted(finding.where, file_->body())) {
        ++report_.accepted;
        continue;
      }
      finding.detail = finding.where.is_secret() ? "" : safe(finding.detail);
      finding.suggestion = finding.where.is_secret() ? "" : safe(finding.suggestion);
      for (std::string& note : finding.notes) note = safe(note);
      report_.findings.push_back(std::move(finding));
    }
    std::ranges::stable_sort(seen_.unchecked, {}, [](const sources::Unseen& one) { return one.where.begin; });
    for (const auto& [where, reason] : seen_.unchecked) {
      if (kept.emplace("", where.place(), reason).second)
        report_.unchecked.push_back({where ? where : start(), safe(reason)});
    }
    if (inspection_.is_check() && inspection_.options.is_offline)
      report_.unchecked.push_back({{}, "Nomad's own validation, and all that a server would be asked"});
  }

  const project::FoundJob& found_;
  const project::JobOptions& options_;
  Inspection& inspection_;
  std::optional<job::Delivery> delivery_;
  std::optional<job::JsonJob> json_;
  std::optional<job::JobFile> file_;
  job::Identity identity_;
  job::Redactor redactor_{job::Delivery::kVariables};
  Observations seen_;
  JobReport report_;
};

}  // namespace

void Observations::add_unread(const TolerantReader& reader, FunctionRef<Range(const Range&)> place) {
  for (const auto& [reference, read] : reader.reads()) {
    if (!read.reason.empty())
      unchecked.push_back(
          {place(read.site.where), fmt::format("{}: {}", sources::describe(reference, read.site), read.reason)});
  }
}

size_t JobReport::count(Severity severity) const {
  return static_cast<size_t>(std::ranges::count(findings, severity, &Diagnostic::severity));
}

std::string JobReport::without_clear_secrets(std::string_view name, std::string_view text) const {
  std::string shown = job::without_clear_secrets(name, text);
  for (const std::string& secret : clear_secrets) {
    if (trim(secret).size() >= kShortestHidden && !is_common_word(secret))
      shown = replace_all(shown, trim(secret), kHidden);
  }
  return shown;
}

std::vector<JobReport> inspect_jobs(Session& session, std::span<const project::FoundJob> jobs,
                                    const InspectionOptions& options) {
  if (options.is_offline) session.services().set_mode(sources::Services::Mode::kOffline);
  Inspection inspection{session, options};
  std::deque<std::optional<JobInspector>> inspectors;
  for (const project::FoundJob& job : jobs) inspectors.emplace_back(std::in_place, job, inspection);
  std::vector<JobReport> reports(jobs.size());
  size_t done = 0;
  resolve::Resolver(session.sources()).settle([&](Reader& round) {
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (!inspectors[i] || !inspectors[i]->try_round(round)) continue;
      reports[i] = inspectors[i]->take_report();
      inspectors[i].reset();
      options.progress(++done);
    }
    return Value();
  });
  return reports;
}

}  // namespace inlay::inspect
