#pragma once
#include <map>
#include <string>
#include <vector>

#include "job/tree.h"
#include "value/text.h"

namespace inlay::job {

/// Gives an Unknown that `with_labels` shows as `label`.
Value labelled_unknown(std::string label, Mark mark = {});
/// Gives a string as a text, or as an Unknown whose parts are all texts and labels. A label is the call as it is
/// written.
Value labelled_string(const Value& string);
/// Gives a text, with the label of each part that is not known.
Value with_labels(const Value& string);

/// The environment and the other names that a Nomad client gives one task, as far as its job fixes them.
class TaskNames {
 public:
  using Values = std::map<std::string, Value>;

  /// `identity` has the namespace and the region that the job will be in, if those are known.
  TaskNames(const Task& task, const Identity& identity);

  /// Gives a text, or an Unknown with the label `${NAME}` for what only the client knows.
  Value find(const std::string& name) const;
  /// Fills each `${NAME}` that the user wrote in a string.
  Value filled(const Value& string) const;
  /// Adds a name that is no part of the environment, such as `secret.db.password`.
  void add(const std::string& name, Value value) { others_[name] = std::move(value); }
  /// Gives the variables that the job fixes.
  Values environment() const;

 private:
  Value filled(const Value& string, bool follows_own) const;
  Value find_for_value(const std::string& name, bool follows_own) const;
  void add_job(const JobBlock& job, const Identity& identity);
  void add_meta(const Task& task);

  /// The variables that Nomad sets.
  Values nomads_;
  /// The task's `env`, as it is written.
  Values own_;
  Values others_;
};

}  // namespace inlay::job
