#pragma once
#include <optional>
#include <set>
#include <vector>

#include "job/api.h"
#include "job/job_scope.h"
#include "job/submit.h"
#include "project/job_files.h"
#include "project/project.h"
#include "project/run.h"
#include "sources/refs.h"

namespace inlay::project {

/// What a command does with a job, which decides what it asks of Nomad.
enum class JobUse {
  kRender,  ///< It asks nothing.
  kOutput,  ///< It asks what the nomad program, or else the server, can parse.
  kPlan,
  kRun,
};

/// A job file: read, evaluated and rewritten. Its warnings go to the session. `options` come from `job_files.h`.
class JobInput {
 public:
  JobInput(Session& session, const JobOptions& options, JobUse use);

  const job::Prepared& prepared() const { return prepared_; }
  bool is_mocked() const { return session_.mocked(); }
  job::Api connect();
  /// Knows the values of the job's variables that are named as credentials, and are not sensitive.
  job::Redactor open_credentials();
  /// Lets what was issued for the job outlive the command.
  void keep_leases() { run_.keep(); }
  job::Delivery delivery() const { return delivery_; }
  std::span<const resolve::Use> used() const { return used_; }
  /// The calls that a run would issue for, and that a preview has left.
  std::vector<resolve::Use> unissued() const;
  /// Names the secrets that `-no-read` keeps a plan from comparing.
  std::set<std::string> not_compared() const;
  /// Says whether `secret` stands whole in an answer or a variable, and so was not computed from several.
  bool is_given_whole(const std::string& secret) const;
  /// Sentences for the end of a plan or a run.
  std::vector<std::string> remarks() const;

 private:
  // A JobSet takes each of the steps below for all its jobs together.
  friend class JobSet;
  using Connect = FunctionRef<job::Api()>;
  using ListCalls = FunctionRef<std::vector<sources::ListedCall>()>;
  using AskRelease = FunctionRef<job::Release(job::Api&)>;

  /// Only parses the file. `sources` answer its calls.
  JobInput(Session& session, const JobOptions& options, JobUse use, resolve::Sources& sources);
  void take_all_steps();

  // The steps, in their order. Those that are given a way to Nomad use no source, so any thread may take them.
  void identify();
  void inherit_delivery(Connect connect, ListCalls calls);
  void evaluate();
  void rewrite(Connect connect, AskRelease release);

  // One round of `identify`, and one of `evaluate`.
  job::JobBlock identity_round(Reader& reader) const;
  job::StaticJob evaluation_round(Reader& reader) const;

  /// This reads no source, but uses the session's configuration, which only one thread may do at a time.
  std::vector<sources::ListedCall> listed_calls() const;
  bool splits_trees() const { return !options_.reads_secrets && !session_.mocked(); }
  resolve::Handling handling(const Reference& reference) const;
  void learn_cluster(job::Api& api, job::RewriteOptions& options, AskRelease release);
  /// Runs `step`, and tells of `-no-read` in a failure that it may have caused.
  void noting_unread(FunctionRef<void()> step) const;
  job::JobScope scoped(Reader& reader) const;

  JobOptions options_;
  JobUse use_;
  job::Delivery delivery_;
  bool inherits_delivery_ = false;
  Session& session_;
  SourceReading run_;
  std::optional<job::JobFile> file_;
  job::Identity identity_;
  bool has_secret_identity_ = false;
  job::StaticJob evaluated_;
  job::Prepared prepared_;
  std::vector<resolve::Use> used_;
};

/// Gives the token for Nomad, and logs in again if that of a `login` block is about to end.
std::string nomad_token(Session& session);
/// The result uses `session`, so it is for one thread at a time.
job::Api connect_to_nomad(Session& session, const job::Identity& job);

/// Throws under `-mock`, for a command that deploys.
void refuse_mock(const Session& session);

/// Gives nothing for a job in HCL's native syntax. Throws for a file that inlay printed, or that the flags do not fit.
std::optional<job::JsonJob> read_if_json(const Session& session, const JobOptions& options);

/// The job whose file, or else whose ID, `options` name. It reads no more sources than the ID needs.
job::Identity identity_of(Session& session, const JobOptions& options);

}  // namespace inlay::project
