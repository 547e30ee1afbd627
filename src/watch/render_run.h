#pragma once
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "files/inputs.h"
#include "watch/clock.h"
#include "watch/planner/planner.h"

namespace inlay::watch {

class LocalFiles;

/// What `timestamp()`, `uuidv4()` and the like have given. An output keeps this while it waits for answers, or a call
/// made from a random value would lack a new answer in every round.
using MadeOnce = std::shared_ptr<std::map<std::string, Value>>;

/// Evaluates over the planner's answers, and never waits for one. Answers and files stay as the run first saw them.
class RenderRun final : private Reader {
 public:
  /// Each local file is given to `local_files` before it is read, so that no change falls in between. That may be null.
  RenderRun(const WatchPlanner& planner, const ForwardClock& clock, LocalFiles* local_files)
      : planner_(planner), clock_(clock), local_files_(local_files) {}

  /// Runs `work`, and says how far it got. The result has no name, and inputs only if it is not complete.
  OutputResult attempt(const MadeOnce& made_once, FunctionRef<void(const files::Settle&)> work);

  /// Gives all that the last attempt has read or lacked.
  files::Inputs inputs_seen() const;
  /// Gives the answers that the last attempt has read.
  std::vector<Value> answers_seen() const;
  /// The folders that the run has listed, of which a file's own inputs say nothing.
  const std::set<std::string>& folders_seen() const { return folders_; }
  /// Gives the plain reads among `inputs` that have no answer yet.
  std::vector<Reference> lacking_among(const files::Inputs& inputs) const;
  RawViewsUsed take_raw_views() { return std::move(raw_views_); }

  bool is_asked_for(const Reference& reference) const { return planner_.answers().is_asked_for(reference); }
  void watch(const std::string& path);
  /// Gives the planner's time for a time of the state or of a bundle.
  Time time_of(files::UnixTime time) const;

 private:
  using Held = AnswerPlan::Held::value_type;

  struct Frozen {
    std::shared_ptr<const resolve::Result> result;
    /// The last attempt that read it.
    size_t attempt = 0;
    bool is_raw_view_noted = false;
  };

  Value read(const Reference& reference, const Site& site) override;
  Value fail(const Error& error) override;
  Value file(const std::string& path) override;
  Value once(const std::string& key, FunctionRef<Value()> make) override;

  resolve::Outcome settle(FunctionRef<Value(Reader&)> evaluate);

  const WatchPlanner& planner_;
  const ForwardClock& clock_;
  LocalFiles* local_files_;
  /// The planner forgets no answer while a run lives, so an entry's address stands for its reference.
  std::unordered_map<const Held*, Frozen> answers_;
  std::map<std::string, Value> files_;
  std::map<std::string, Value> listings_;
  std::set<std::string> folders_;
  RawViewsUsed raw_views_;

  // These are of the present attempt.
  size_t attempts_ = 0;
  MadeOnce made_once_;
  std::vector<std::pair<const Held*, Site>> read_;
  std::vector<resolve::Use> issues_used_;
  /// The references without an answer, and the local files that were read.
  files::Inputs others_;
  std::set<std::pair<std::string_view, std::string>> reported_;
  std::vector<Diagnostic> failures_;
};

}  // namespace inlay::watch
