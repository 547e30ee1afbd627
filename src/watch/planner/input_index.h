#pragma once
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "watch/planner/answer_plan.h"
#include "watch/planner/messages.h"

namespace inlay::watch {

/// Knows which outputs use each reference and each local file, so that a change costs no more than its own users do.
/// An output uses the inputs of what it last delivered, and those of its tries since.
class InputIndex {
 public:
  using Users = std::set<OutputName>;

  /// The index tells `answers` of each reference that comes into use.
  explicit InputIndex(AnswerPlan& answers) : answers_(answers) {}

  /// Counts the changes so far.
  uint64_t changes() const { return changes_; }
  /// Each notes a change, and gives the users.
  const Users& change(const Reference& reference);
  const Users& change(const std::string& path);

  /// Adds the inputs of a try. Gives whether one that is new to the output has changed since `changes` gave `began`.
  bool add_tried(const OutputName& name, const files::Inputs& inputs, uint64_t began);
  /// Drops the inputs of all tries.
  void drop_tried(const OutputName& name);
  /// Makes these the only inputs of the output. They are among those that were tried, or null.
  void set_delivered(const OutputName& name, std::shared_ptr<const files::Inputs> inputs);

  const Users& users_of(const Reference& reference) const;
  const ReferenceSet& issues_of(const OutputName& name) const;

  /// Has `take_unused` give the reference, unless an output uses it then.
  void check_use(const Reference& reference) { left_references_.insert(reference); }
  /// Forgets what no output uses, and gives those references.
  std::vector<Reference> take_unused();
  /// Gives all local files in use, if they are others than at the last call.
  std::optional<std::set<std::string>> take_new_paths();

 private:
  struct Usage {
    Users users;
    uint64_t last_change = 0;
  };

  struct OutputInputs {
    std::shared_ptr<const files::Inputs> delivered = std::make_shared<files::Inputs>();
    /// The inputs of tries that `delivered` lacks.
    files::Inputs tried;
    ReferenceSet issues;
  };

  /// Each gives the count of changes at the input's last one.
  uint64_t enter(const OutputName& name, const Reference& reference, const Site& site);
  uint64_t enter(const OutputName& name, const std::string& path);
  void leave(const OutputName& name, const files::Inputs& inputs);

  AnswerPlan& answers_;
  std::map<OutputName, OutputInputs> outputs_;
  std::map<Reference, Usage, ByAnswer> references_;
  std::map<std::string, Usage> paths_;
  /// These may have lost their last user.
  ReferenceSet left_references_;
  std::set<std::string> left_paths_;
  uint64_t changes_ = 0;
  bool has_new_paths_ = false;
};

}  // namespace inlay::watch
