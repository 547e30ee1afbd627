#pragma once
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "project/job_input.h"

namespace inlay::project {

/// The jobs that one command works on, each evaluated and rewritten as for a plan. They share one reading of each
/// reference, and their requests to Nomad go side by side. The failure of one job is noted, and stops no other.
class JobSet {
 public:
  struct Member {
    JobOptions options;
    /// This is safe to print. Its parts are empty if the job failed before they were known.
    job::Identity shown;
    /// `input` is null if the file could not be parsed.
    std::unique_ptr<JobInput> input;
    std::vector<Diagnostic> errors;
    std::vector<Diagnostic> warnings;

    bool has_failed() const { return !errors.empty(); }
  };

  /// Hears how far a step has come, such as "Planning". One thread calls it at a time.
  using Counter = std::function<void(std::string_view step, size_t done, size_t all)>;
  using Work = FunctionRef<void(size_t index, job::Api& api)>;

  /// This many jobs are asked about at once.
  static constexpr size_t kUsualThreads = 8;
  /// With more, the connections would near the 100 that Nomad takes from one address.
  static constexpr size_t kMostThreads = 32;

  JobSet(Session& session, std::vector<FoundJob> jobs, Counter counter);
  JobSet(const JobSet&) = delete;
  JobSet& operator=(const JobSet&) = delete;
  ~JobSet();

  std::vector<Member>& members() { return members_; }
  bool has_failures() const;

  /// Runs `step` for a job that has not failed, and notes an Error as its failure.
  void attempt(size_t index, FunctionRef<void()> step);
  /// Attempts `work` for each job, in order, on up to `threads` threads. `work` may use no source. An empty `step` is
  /// not counted. Once Nomad proves unreachable, the jobs that are left get the same failure.
  void for_each(std::string_view step, Work work, size_t threads = kUsualThreads);

  /// Calls `use` with the job as it is to be registered, with its own credentials. Those are revoked afterwards, unless
  /// `use` calls `keep`. Any thread may call this.
  void with_credentials(size_t index, FunctionRef<void(const job::Prepared& job, FunctionRef<void()> keep)> use);

 private:
  class SharedReads;

  void attempt_all(FunctionRef<void(JobInput&)> step);
  void read_ahead(FunctionRef<void(const JobInput&, Reader&)> round);
  void name_jobs();
  job::Release release_of(job::Api& api);
  std::unique_ptr<sources::NomadClient> take_client();

  Session& session_;
  Counter counter_;
  std::shared_ptr<SharedReads> reads_;
  /// `sources_` sends every reference to `reads_`.
  resolve::Sources sources_;
  std::vector<Member> members_;
  std::optional<sources::ServiceSettings> nomad_settings_;

  /// This guards the session and its sources.
  std::mutex session_mutex_;
  /// This guards the members below.
  std::mutex mutex_;
  std::vector<std::unique_ptr<sources::NomadClient>> idle_clients_;
  std::map<std::string, job::Release> releases_by_region_;
  std::optional<Error> outage_;
};

}  // namespace inlay::project
