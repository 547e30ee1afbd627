#pragma once
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "call/call.h"
#include "gotpl/syntax.h"
#include "job/task_names.h"
#include "job/tree.h"
#include "job/written_texts.h"
#include "sources/refs.h"

namespace inlay::job {

/// A template that the Nomad client runs for a task: that of a `template` block, or the one that reads a `secret`
/// block. The values that HCL put into its text stay data, as they do when the job is rewritten.
class TaskTemplate {
 public:
  /// Throws for a syntax error, with its place in the job file. `block` and `texts` must outlive this object.
  TaskTemplate(const JobBlock& block, const TaskNames& names, const WrittenTexts& texts);

  /// Gives the `secret` blocks that reach a task, and then its `template` blocks.
  static std::vector<const JobBlock*> blocks_of(const Task& task);

  /// Null if inlay cannot see the template, or its text is Pending.
  const gotpl::TemplateFile* parsed() const { return parsed_ ? &*parsed_ : nullptr; }
  /// Says what inlay cannot see: the whole template, a part of it, or what a function reads.
  std::vector<sources::Unseen> unseen() const;
  /// Gives the first place of each function that no release of consul-template is known to have.
  std::vector<Range> unknown_functions() const;

  struct Hooks {
    /// The functions of HCL, whose settings say which of Consul's keys are secret. It may be null.
    const call::Library* library = nullptr;
    /// Takes each error, already placed. Without it the first is thrown.
    std::function<void(const Diagnostic&)> recover;
  };

  /// Gives a text, Pending, or an Unknown with labels. `parsed` is not null.
  Value run(const TaskNames& names, Reader& reader, const Hooks& hooks) const;
  /// Gives the calls that the template may make, with their places in its own text. Adds an entry to `unseen` if an
  /// error may hide some.
  std::vector<sources::ListedCall> list(const TaskNames& names, std::vector<sources::Unseen>& unseen) const;

  /// Gives the place in the job file for one in the template's own text. For a text from another file, that is where
  /// the job names it.
  Range place(const Range& inner) const;
  /// Gives `diagnostic` its place in the job file, and a note of the inner one if that is in another file.
  Diagnostic placed(Diagnostic diagnostic) const;

 private:
  std::string with_gaps(const Value& data, const gotpl::Delimiters& delimiters);
  std::string add_gap(Value value);
  std::string secret_block_text(const TaskNames& names);
  void quote_gaps(std::string_view text, const gotpl::Delimiters& delimiters);
  void parse(std::string text, const gotpl::Delimiters& delimiters);
  Range exact_place(const Range& inner) const;

  const JobBlock* block_;
  const WrittenTexts* texts_;
  /// The expression of `data`, or null.
  const hcl::Expr* data_ = nullptr;
  /// The values for which the text has a word each.
  std::vector<Value> gaps_;
  SourcePtr source_;
  std::optional<gotpl::TemplateFile> parsed_;
  /// Why some or all of the template cannot be seen, or an empty text.
  std::string_view obstacle_;
};

/// Gives the name of the template function that `name` was probably meant to be, or an empty text.
std::string function_like(std::string_view name);

/// Throws for the syntax errors in the templates of a job, all at once. An unknown function is none.
void check_templates(StaticJob& job);
/// Does the same for a job in JSON. What else is wrong with that is left to Nomad.
void check_templates(const SourcePtr& json_job);

/// Names the `dynamic` blocks of a job in JSON, which inlay does not expand.
std::vector<sources::Unseen> unexpanded_blocks(const JobBlock& job);

/// Gives the keys that a task takes from a `secret` block, by `${secret.NAME.KEY}`, each with its first place.
std::map<std::string, Range> keys_taken_from(const JobBlock& secret, const Task& task);

}  // namespace inlay::job
