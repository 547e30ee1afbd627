#pragma once
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/functional.h"
#include "watch/planner/answer_plan.h"
#include "watch/planner/input_index.h"
#include "watch/planner/messages.h"

namespace inlay::watch {

/// Decides when each output is rendered and delivered. Every output goes its own way, and waits only for the answers
/// that it lacks and for the outputs with which it shares an issue.
class OutputPlan {
 public:
  enum class Urgency { kGathered, kAtOnce };

  OutputPlan(PlanClock& clock, AnswerPlan& answers, InputIndex& inputs)
      : clock_(clock), answers_(answers), inputs_(inputs) {}

  void set_gathering(Gathering gathering) { gathering_ = gathering; }
  /// Adds an output, or has it made anew.
  void add(OutputSpec spec);
  void remove_all();

  void note_change(const Reference& reference, Urgency urgency);
  void note_change(const std::string& path);
  void take(const OutputsRendered& event);
  /// Gives whether an output is in place for the first time.
  bool take(const OutputsDelivered& event);

  void plan(WatchActions& actions);
  Time due() const;

  /// Whether an action for an output has yet to end.
  bool is_working() const { return working_ > 0; }
  /// Whether an output is on its way, from being due to being delivered or failing.
  bool any_on_its_way() const { return !on_their_way_.empty(); }
  /// Whether an output is on its way that meets the condition. The flag says that it has never got to the end.
  bool any_on_its_way(FunctionRef<bool(const OutputSpec&, bool is_first_try)> condition) const;
  bool is_gathering() const { return !bursts_.empty(); }
  /// Whether every output has been delivered once.
  bool all_are_placed() const { return unplaced_ == 0; }
  /// Whether what the output last delivered follows from the present answers.
  bool is_current(const OutputName& name) const;
  bool is_failing(const OutputName& name) const { return failures_.contains(name); }
  Time first_expiry() const { return expiries_.first(); }
  std::vector<Diagnostic> problems() const;

 private:
  enum class Phase { kIdle, kDue, kRendering, kLacking, kRendered, kDelivering };

  struct Output {
    OutputSpec spec;
    Phase phase = Phase::kIdle;
    bool is_placed = false;
    /// Whether it is due again as soon as the present try is over.
    bool is_outdated = false;
    /// Whether it has left the list, and only waits for the end of its action.
    bool is_removed = false;
    bool fails_to_render = false;
    /// The count of changes when its action began.
    uint64_t began = 0;
    /// How often this try has asked for more answers.
    size_t rounds = 0;
    ReferenceSet lacking;
    Retries retries;
    /// The end of what it holds, if nothing renews that.
    Expiry expiry;
  };

  /// The outputs that gather changes together.
  struct Burst {
    Gathering gathering;
    Time first;
    Time last;
    std::set<OutputName> outputs;

    Time due() const { return std::min(last + gathering.pause, first + gathering.longest); }
  };

  void enter(Output& output, Phase phase);
  void make_due(Output& output);
  void gather(Output& output);
  void leave_burst(const Output& output);
  void remove(const OutputName& name);
  void take_listing(const std::vector<OutputSpec>& listing);
  /// Deals with all but a complete result. Gives the output if the result is complete, and else null.
  Output* take_result(const OutputResult& result);
  void ask_for(Output& output, const std::vector<Reference>& lacking);
  void fail(Output& output, std::shared_ptr<const Error> failure);
  void end_try(Output& output);
  void release_held_back();

  OutputGroup group_of(const OutputName& first) const;
  /// Gives whether all outputs of the group are rendered. If they are not, it sees to it that they will be.
  bool complete(const OutputGroup& group);
  void plan_deliveries(WatchActions& actions);
  void plan_renderings(WatchActions& actions);

  PlanClock& clock_;
  AnswerPlan& answers_;
  InputIndex& inputs_;
  Gathering gathering_;
  std::map<OutputName, Output> outputs_;
  // These follow from the phases, and save going through all outputs.
  std::set<OutputName> on_their_way_;
  std::set<OutputName> due_;
  std::set<OutputName> rendered_;
  size_t working_ = 0;
  size_t unplaced_ = 0;
  /// The outputs that share an issue with one that cannot be rendered.
  std::set<OutputName> held_back_;
  /// The burst that outputs share has an empty name.
  std::map<OutputName, Burst> bursts_;
  /// Outputs that failed together share their error.
  std::map<OutputName, std::shared_ptr<const Error>> failures_;
  Agenda<OutputName> agenda_;
  Agenda<OutputName> expiries_;
};

}  // namespace inlay::watch
