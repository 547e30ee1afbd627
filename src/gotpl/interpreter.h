#pragma once
#include <set>
#include <span>
#include <unordered_map>

#include "base/limits.h"
#include "gotpl/state.h"
#include "value/text.h"

namespace inlay::gotpl {

/// Runs one template for one round.
class TemplateRunner {
 public:
  TemplateRunner(const TemplateFile& file, const RenderInputs& inputs);

  RenderedText run() &&;

 private:
  enum class Flow {
    kNext,
    kBreak,
    kContinue,
    kUndecided,  ///< A block that was skipped may have ended the turn, so the rest of the turn is skipped too.
  };

  /// One call of a definition.
  struct Frame {
    std::vector<Value> variables;
    TextBuilder& out;
    /// What decided, or would have decided, a `break` or `continue` of the innermost loop. See `decided_by`.
    Value jump_decider;
  };

  /// What a command gives to its first operand.
  struct Arguments {
    std::span<const Operand> operands;
    /// The last argument, which the command before has given, or null.
    const Value* piped;
  };

  // actions.cpp

  void run_definition(const std::string& name, const Value& dot, TextBuilder& out);
  Flow run_body(std::span<const Action> body, const Value& dot, Frame& frame);
  Flow run_action(const Action& action, const Value& dot, Frame& frame);
  void run_print(const Action& action, const Value& dot, Frame& frame);
  Flow run_choice(const Action& action, const Value& dot, Frame& frame);
  Flow run_range(const Action& action, const Value& dot, Frame& frame);
  /// Gives whether there was a turn.
  bool run_turns(const Action& action, const Value& subject, Frame& frame);
  /// Stands in for the branches of an action whose subject is Pending or Unknown.
  Flow skip(const Action& action, const Value& subject, const Value& dot, Frame& frame);
  /// Goes on after an action has failed, with an Unknown for its value.
  Flow skip_failed(const Action& action, const Value& dot, Frame& frame);
  void print_unresolved(const Action& action, const Value& unresolved, Frame& frame) const;
  /// Runs `body` only for the references that it names.
  void explore(FunctionRef<void()> body);

  // effects.cpp

  const Effects& effects_of(const Action& action);
  void add_effects(const Action& action, Effects& effects);
  void add_effects(const Pipeline& pipeline, Effects& effects);
  void add_effects(const Operand& operand, Effects& effects);
  const Effects& effects_of_templates();
  /// Makes all that `effects` names depend on `decider`, whether or not the code ran.
  void apply_doubt(const Effects& effects, const Value& decider, Frame& frame);

  // pipelines.cpp

  /// Its value. It sets no variable of its own.
  Value evaluate(const Pipeline& pipeline, const Value& dot, Frame& frame);
  Value evaluate_and_set(const Pipeline& pipeline, const Value& dot, Frame& frame);
  Value evaluate(const Operand& first, const Arguments& arguments, const Value& dot, Frame& frame);
  Value evaluate_argument(const Operand& argument, const Value& dot, Frame& frame);
  Value evaluate_and_or(const Operand& function, const Arguments& given, const Value& dot, Frame& frame);
  /// Calls what `first` names. `values` holds the subject of a method, and is empty for a function.
  Value call_with(const call::Function& function, std::vector<Value> values, const Operand& first,
                  const Arguments& arguments, const Value& dot, Frame& frame);
  Value call(const call::Function& function, std::vector<Value> arguments, const Range& where);
  /// What can be told of a call of which some arguments are Unknown, or nothing if the call wrapper can tell no more.
  std::optional<Value> call_on_unknowns(const call::Function& function, const std::vector<Value>& arguments,
                                        const Range& where);
  Value field_of(const Value& subject, std::string_view name, const Range& where);
  const call::Function* method_of(const Value& subject, std::string_view name) const;
  /// Tells whether `data` is the dot, and `RenderInputs::lacking_data` says that it has only some of its fields.
  bool is_partial(const vars::Data& data) const;
  Value value_of_layer(const vars::Data& data);
  /// Evaluates a map of the data layers, which is left as it is while only its fields are taken.
  Value evaluated(const Value& value);

  const TemplateFile& file_;
  const call::Library& functions_;
  RenderState state_;
  /// The maps of the data layers that the template has reached, each with its value once that was needed.
  std::vector<std::pair<vars::Data, std::optional<Value>>> layers_;
  /// Each part of the data has one value, so that a change to it lasts.
  std::map<const vars::Datum*, Value> data_values_;
  std::unordered_map<const Action*, Effects> effects_;
  std::optional<Effects> effects_of_templates_;
  /// The definitions that are running under `explore`, where no Unknown would end a recursion.
  std::set<std::string> explored_;
  bool is_exploring_ = false;
  size_t depth_ = 0;
  Budget turns_{limits::kLoopTurns, "a template loops too often", "turns and calls"};
};

}  // namespace inlay::gotpl
