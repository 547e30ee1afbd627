#include "project/job_set.h"

#include <algorithm>
#include <tuple>

#include "base/parallel.h"
#include "base/trace.h"
#include "value/text.h"

namespace inlay::project {
namespace {

constexpr size_t kRequestsPerJob = 2;

bool is_nomad_unreachable(const Diagnostic& failure) {
  return failure.summary.view().starts_with("a server is unreachable") && failure.detail.starts_with("Nomad");
}

}  // namespace

/// Fetches each plain read once for all jobs. An issue goes on to its source, so each job that asks gets its own.
class JobSet::SharedReads final : public resolve::Source {
 public:
  explicit SharedReads(resolve::Sources& sources)
      : sources_(sources), resolver_(sources, [this](const Reference& reference) {
          return policy_ ? policy_(reference) : resolve::Handling::kFetch;
        }) {}

  /// Fetches what `evaluate` reads. A failure is kept, and the job that has it reports it when it reads again.
  void settle(FunctionRef<void(Reader&)> evaluate) {
    ignoring_errors([&] {
      resolver_.settle([&](Reader& reader) {
        evaluate(reader);
        return Value();
      });
    });
  }

  /// Runs one job's part of a round of `settle`.
  void under(resolve::FetchPolicy policy, FunctionRef<void()> evaluate) {
    const Override in_force(policy_, std::move(policy));
    ignoring_errors(evaluate);
  }

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    if (references.front().effect == Effect::kIssue) return source_of(references.front()).fetch(references);
    settle([&](Reader& reader) {
      for (const Reference& reference : references) ignoring_errors([&] { reader.read(reference, {}); });
    });
    return vector_of<resolve::Result>(references, [&](const Reference& one) { return resolver_.results().at(one); });
  }

  Schedule schedule() const override { return Schedule::kAlone; }

  void revoke(const Reference& reference, const resolve::SourceAnswer& answer) override {
    source_of(reference).revoke(reference, answer);
  }

 private:
  static void ignoring_errors(FunctionRef<void()> step) {
    try {
      step();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): see `settle`
    }
  }

  resolve::Source& source_of(const Reference& reference) { return sources_.get(reference.source, reference.cluster); }

  resolve::Sources& sources_;
  resolve::FetchPolicy policy_;
  resolve::Resolver resolver_;
};

JobSet::JobSet(Session& session, std::vector<FoundJob> jobs, Counter counter)
    : session_(session), counter_(std::move(counter)), reads_(std::make_shared<SharedReads>(session.sources())) {
  sources_.replace_all(reads_);
  for (FoundJob& job : jobs) {
    Member& member = members_.emplace_back(Member{.options = std::move(job.options)});
    if (job.failure) member.errors = job.failure->diagnostics();
    attempt(members_.size() - 1, [&] {
      // NOLINTNEXTLINE(modernize-make-unique): the constructor is private
      member.input.reset(new JobInput(session_, member.options, JobUse::kPlan, sources_));
    });
  }
  nomad_settings_ = session_.services().shared<sources::NomadClient>().settings();
  nomad_settings_->connection.max_in_flight = kRequestsPerJob;

  read_ahead([](const JobInput& job, Reader& reader) { job.identity_round(reader); });
  attempt_all([](JobInput& job) { job.identify(); });
  name_jobs();
  for_each("Looking up", [&](size_t index, job::Api& api) {
    JobInput& job = *members_[index].input;
    const auto calls = [&] {
      const std::scoped_lock lock(session_mutex_);
      return job.listed_calls();
    };
    job.inherit_delivery([&] { return api; }, calls);
  });
  read_ahead([](const JobInput& job, Reader& reader) { job.evaluation_round(reader); });
  attempt_all([](JobInput& job) { job.evaluate(); });
  for_each("Comparing the secrets of", [&](size_t index, job::Api& api) {
    Member& member = members_[index];
    member.input->rewrite([&] { return api; }, [&](job::Api& asked) { return release_of(asked); });
    member.warnings = member.input->prepared().rewritten.warnings;
  });
}

JobSet::~JobSet() = default;

bool JobSet::has_failures() const { return std::ranges::any_of(members_, &Member::has_failed); }

void JobSet::attempt(size_t index, FunctionRef<void()> step) {
  if (members_[index].has_failed()) return;
  try {
    step();
  } catch (const Error& error) {
    members_[index].errors = error.diagnostics();
  }
}

void JobSet::attempt_all(FunctionRef<void(JobInput&)> step) {
  for (size_t i = 0; i < members_.size(); ++i) attempt(i, [&] { step(*members_[i].input); });
}

/// Evaluates all jobs in the same rounds, so that round trips do not grow with their number.
void JobSet::read_ahead(FunctionRef<void(const JobInput&, Reader&)> round) {
  reads_->settle([&](Reader& reader) {
    for (size_t i = 0; i < members_.size(); ++i) {
      counter_("Evaluating", i + 1, members_.size());
      if (members_[i].has_failed()) continue;
      const JobInput& job = *members_[i].input;
      reads_->under([&](const Reference& reference) { return job.handling(reference); }, [&] { round(job, reader); });
    }
  });
}

void JobSet::name_jobs() {
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<size_t>> files_of;
  for (size_t i = 0; i < members_.size(); ++i) {
    attempt(i, [&] {
      const job::Identity job = members_[i].input->connect().job();
      const std::string hidden(kHidden);
      members_[i].shown = members_[i].input->has_secret_identity_ ? job::Identity{hidden, hidden, hidden} : job;
      files_of[{job.id, job.name_space, sources::region_of_job(job.region)}].push_back(i);
    });
  }
  for (const auto& [job, files] : files_of) {
    if (files.size() == 1) continue;
    const Diagnostic clash{
        .summary = "two files hold the same job",
        .detail = fmt::format("{} and {} both have \"{}\" in the namespace {}", members_[files[0]].options.path,
                              members_[files[1]].options.path, members_[files[0]].shown.id,
                              members_[files[0]].shown.name_space),
        .hint = "name only one of them, or give them other namespaces, as a jobs block of inlay.hcl can"};
    for (const size_t i : files) members_[i].errors.push_back(clash);
  }
}

job::Release JobSet::release_of(job::Api& api) {
  const std::scoped_lock lock(mutex_);
  const std::string& region = api.job().region;
  if (!releases_by_region_.contains(region)) releases_by_region_.emplace(region, job::release_of_server(api));
  return releases_by_region_.at(region);
}

std::unique_ptr<sources::NomadClient> JobSet::take_client() {
  const std::scoped_lock lock(mutex_);
  if (outage_) throw Error(*outage_);
  if (idle_clients_.empty()) return std::make_unique<sources::NomadClient>(*nomad_settings_);
  std::unique_ptr<sources::NomadClient> client = std::move(idle_clients_.back());
  idle_clients_.pop_back();
  return client;
}

void JobSet::for_each(std::string_view step, Work work, size_t threads) {
  const bool withholds_paths = trace_withholds_paths;
  size_t done = 0;
  const auto work_on = [&](size_t index) {
    const Override withholding(trace_withholds_paths, withholds_paths);
    Member& member = members_[index];
    std::unique_ptr<sources::NomadClient> client;
    attempt(index, [&] {
      client = take_client();
      job::Api api(*client, member.input->identity_, [this] {
        const std::scoped_lock lock(session_mutex_);
        return nomad_token(session_);
      });
      work(index, api);
    });
    const std::scoped_lock lock(mutex_);
    if (client && member.has_failed() && is_nomad_unreachable(member.errors.front())) {
      // The notes are about the one job.
      Diagnostic outage = member.errors.front();
      outage.notes.clear();
      outage_.emplace(std::move(outage));
    }
    if (client) idle_clients_.push_back(std::move(client));
    if (!step.empty()) counter_(step, ++done, members_.size());
  };
  parallel_for(members_.size(), work_on, std::min(threads, kMostThreads));
}

void JobSet::with_credentials(size_t index, FunctionRef<void(const job::Prepared&, FunctionRef<void()>)> use) {
  const Member& member = members_[index];
  if (member.input->unissued().empty()) return use(member.input->prepared(), [] {});

  // The job revokes its leases as it ends, which needs the lock again.
  std::unique_lock lock(session_mutex_);
  JobInput job(session_, member.options, JobUse::kRun, sources_);
  job.take_all_steps();
  lock.unlock();
  try {
    use(job.prepared(), [&] {
      const std::scoped_lock keeping(session_mutex_);
      job.keep_leases();
    });
  } catch (...) {
    lock.lock();
    throw;
  }
  lock.lock();
}

}  // namespace inlay::project
