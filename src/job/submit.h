#pragma once
#include <optional>
#include <string>

#include "base/functional.h"
#include "job/api.h"
#include "job/job.h"
#include "job/rewrite.h"
#include "job/store.h"

namespace inlay::job {

/// A job file, read and rewritten.
struct Prepared {
  SourcePtr source;
  /// If it is set, `rewritten` is empty.
  std::optional<JsonJob> json;
  Rewritten rewritten;
  Release release;
  /// See `delivery_marker`.
  std::string_view delivery_marker;
  /// What Nomad held when the job was rewritten. Both are read only for a job that has secrets to store.
  std::optional<History> history;
  NomadVariables stored;
  /// If the variables were not read, this has the names that a plan takes the stand-ins for.
  std::optional<std::map<std::string, std::string>> assumed_names;

  /// `is_parsed` says whether the file is already in the form that Nomad's API takes.
  bool is_parsed() const { return json && !json->api_job.is_null(); }
  /// The text has stand-in item names.
  std::string text(Disclosure secrets) const;
};

/// These options mean what the flags of the same names mean in `nomad job run`.
struct SubmitOptions {
  std::optional<int64_t> check_index;
  int64_t eval_priority = 0;
  bool policy_override = false;
  bool preserve_counts = false;
  bool preserve_resources = false;
  std::string consul_namespace;
  std::string vault_namespace;
};

struct JobPlan {
  /// Nomad's answer.
  Value answer;
  /// `replaces_inline_secrets` says whether the job that runs now was submitted with `-secrets inline`.
  bool replaces_inline_secrets = false;
  /// `has_unlisted_change` says whether the job changes though Nomad's diff is empty.
  bool has_unlisted_change = false;

  /// `changes_allocations` says whether any would be created or destroyed.
  bool changes_allocations() const;
  /// `changes_job` says whether registering would change anything, in place too.
  bool changes_job() const;
  bool is_new() const;
  /// Gives the number of allocations, in all groups, for one of Nomad's counters, such as `Place`.
  int64_t updates(std::string_view counter) const;
};

struct Registration {
  /// `evaluation` is empty for a job that starts nothing by itself.
  std::string evaluation;
  std::string warnings;
  /// `can_be_followed` says whether there is one evaluation to follow, in this region.
  bool can_be_followed = false;
  /// A version whose items made room, and that Nomad has kept after all.
  std::optional<int64_t> version_without_items;
};

class Submitter {
 public:
  Submitter(Api& api, const Prepared& job, SubmitOptions options)
      : api_(api), job_(job), options_(std::move(options)) {}

  /// The job as Nomad's API takes it, with stand-in item names. Needs no server if the nomad program is on PATH.
  Value output(Disclosure secrets);
  /// Has the server parse the job's text, and gives the job as Nomad's API takes it.
  Value parse(const std::string& text);
  /// Nomad's diff leaves out some blocks, which `kWhole` compares with the running job and its stored source.
  enum class Comparison { kDiff, kWhole };

  /// Writes nothing.
  JobPlan plan(Comparison comparison);
  /// Stores the secrets and registers the job. Calls `in_use` as soon as Nomad may have taken it.
  Registration run(FunctionRef<void()> in_use);
  /// Removes the items that nothing can name again.
  void clean_up();

 private:
  bool differs_from_stored_source(const std::string& text, const Value& running);
  Value with_options(const Value& job) const;
  net::HttpResponse send_job(const std::string& text, const Value& job, std::optional<int64_t> index);
  bool is_not_taken(const net::HttpResponse& response, int64_t index);
  Registration registered(const net::HttpResponse& response, const Value& job) const;
  Diagnostic refusal(const net::HttpResponse& response, Literal summary, std::string_view what) const;
  Diagnostic refusal(Literal summary, std::string_view reason) const;
  Error unparsed(const Diagnostic& failure, std::string_view parsed_name) const;

  Api& api_;
  const Prepared& job_;
  SubmitOptions options_;
};

}  // namespace inlay::job
