#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "files/apply.h"
#include "files/inputs.h"
#include "resolve/resolve.h"
#include "watch/answers.h"

namespace inlay::watch {

class LocalFiles;
class Log;

/// What has changed in the world.
struct Changes {
  std::set<Reference> references;
  std::set<std::string> paths;

  bool empty() const { return references.empty() && paths.empty(); }
  bool affect(const files::Inputs& inputs) const;
};

/// Adds `more` to `inputs`, with each reference as it is fetched, since changes are told in that form.
void add_inputs(files::Inputs& inputs, const files::Inputs& more);

/// One run of evaluations over the present answers. Files, the clock and random values hold for as long as it lives.
class RenderRun {
 public:
  RenderRun(std::shared_ptr<Answers> answers, LocalFiles& local_files);

  /// Gives a function that settles an evaluation and notes in `seen` all that is read, whether or not the evaluation
  /// fails.
  files::Settle settle_into(files::Inputs& seen);
  const Answers& answers() const { return *answers_; }

 private:
  std::shared_ptr<Answers> answers_;
  LocalFiles& local_files_;
  resolve::Sources sources_;
  resolve::Resolver resolver_{sources_};
};

/// Where files go. It outlasts a reload of the configuration.
struct FileTarget {
  /// The root is as it was given, and need not exist yet.
  std::string root;
  files::State& state;
  /// What becomes of files that have left the configuration.
  files::Others others;
  Disclosure disclosure;
  Log& log;
  size_t renders = 0;
  size_t writes = 0;
};

/// Plans, applies and logs. If it throws, nothing has changed. It gives the failures that came after the first write.
std::vector<Diagnostic> deliver(std::span<const files::File> files, files::Others others, FileTarget& target);

/// What a watcher keeps fresh.
class WatchTask {
 public:
  struct State {
    std::vector<Diagnostic> problems;
    size_t files = 0;
    std::optional<files::UnixTime> next_expiry;
    std::optional<int64_t> bundle_serial;
    /// When to update the task even if nothing changes.
    Time due = kNever;
  };

  virtual ~WatchTask() = default;

  /// Does what `changes` call for, and what is due, which at first is everything. A failure shows in `state`.
  virtual void update(const Changes& changes, RenderRun& run) = 0;
  /// Throws if the first update would fail before it writes. It writes and issues nothing.
  virtual void dry_run(RenderRun& run) = 0;

  /// Gives every reference and local file whose change would matter.
  virtual files::Inputs inputs() const = 0;
  virtual State state() const = 0;
  /// Has the next process replace the files that hold these issues.
  virtual void mark_revoked(const std::set<Reference>& /*issues*/) {}
};

}  // namespace inlay::watch
