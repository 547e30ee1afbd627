#pragma once
#include <map>
#include <optional>
#include <span>

#include "base/limits.h"
#include "gotpl/gotpl.h"
#include "gotpl/types.h"

namespace inlay::gotpl {

/// What a piece of a template can change, besides its output.
struct Effects {
  std::vector<size_t> variables;
  bool scratch = false;
  bool dicts = false;
  /// Whether it has a `break` or `continue` of a loop around it.
  bool jumps = false;
  /// The calls of `writeToFile`, by their offsets in the source.
  std::map<uint32_t, std::span<const Operand>> writes;

  void add(const Effects& other);
};

/// Adds what a call of the function or method `name` can change.
void add_effects_of_call(std::string_view name, Effects& effects);

/// What the functions of one evaluation share. It is the Context of their calls.
///
/// Go's maps change in place. A branch that was skipped, or that a secret decided, leaves in doubt the maps that it
/// would have changed: from then on they read as Pending, Unknown or secret.
class RenderState : public Context {
 public:
  using RunTemplate = std::function<Value(const std::string& name, const Value& dot)>;

  RenderState(const RenderInputs& given, RunTemplate run);
  RenderState(const RenderState&) = delete;
  RenderState& operator=(const RenderState&) = delete;
  ~RenderState();

  /// Sets a key of a `map[string]interface{}` in place, or removes it.
  void change(const Value& map, const Value& key, const std::optional<Value>& value);
  /// `decider` is Pending, Unknown or secret.
  void doubt(const Effects& effects, const Value& decider);
  /// `value` with the marks that changes have brought it, or Pending or Unknown.
  Value current(const Value& value) const;
  /// As `current`, for all that is inside it too. Later changes do not reach the copy.
  Value copy_of(const Value& value, size_t depth = 0) const;
  /// `value`, which was taken from a map that was not evaluated yet, with any doubt that lies on that map.
  Value under_doubt(const Value& value) const;
  /// `copy_of`, or `value` itself while no map has been changed.
  Value snapshot(const Value& value) const;

  const RenderInputs& inputs;
  const RunTemplate run_template;
  const Value scratch;
  /// The marks of the secrets that decided that the present code runs.
  Mark control;
  WrittenFiles files;
  /// What the last argument of the present call stands for, if that is not wholly known.
  std::optional<Value> unresolved_argument;
  /// What each call of a source has made of its answer, since a loop may repeat the call.
  std::map<std::pair<uint32_t, Reference>, Value> answers;

 private:
  /// Null, with any secret mark; or Pending or Unknown.
  Value scratch_doubt_;
  Value dict_doubt_;
  std::vector<Value> changed_;
  /// What the changed maps hold besides their values.
  Budget changed_bytes_{limits::kLiveBytes, "an evaluation holds too much in memory", "bytes"};
};

RenderState& state_of(const call::Call& call);

/// `value`, as far as it can be told when `decider` chose it: Pending, Unknown or secret if that is.
Value decided_by(const Value& value, const Value& decider);

}  // namespace inlay::gotpl
