#include "watch/planner/output_plan.h"

#include <algorithm>

#include "base/limits.h"
#include "base/trace.h"
#include "sources/sources.h"

namespace inlay::watch {
namespace {

bool is_managed_file(const OutputName& name) { return name.starts_with('/'); }

/// A command's words and an issue's parameters may hold a credential that was written in the open.
std::string name_for_trace(const Reference& reference, const Site& site) {
  const bool is_plain = sources::kind_of(reference).has_name() && reference.effect == Effect::kRead;
  return is_plain ? sources::describe(reference, site) : reference.source + "(...)";
}

void trace_again(const OutputName& name, std::string_view reason) {
  if (is_managed_file(name)) trace("rendering {} again: {}", name, reason);
}

std::shared_ptr<const Error> too_many_rounds() {
  try {
    refuse_past_limit("too many reads each depend on the one before", limits::kRounds, "rounds");
  } catch (const Error& error) {
    return std::make_shared<Error>(error);
  }
}

}  // namespace

void OutputPlan::enter(Output& output, Phase phase) {
  const OutputName& name = output.spec.name;
  const auto is_work = [](Phase one) { return one == Phase::kRendering || one == Phase::kDelivering; };
  const auto keep_in = [&](std::set<OutputName>& names, bool belongs) {
    if (belongs) {
      names.insert(name);
    } else {
      names.erase(name);
    }
  };
  if (is_work(output.phase)) --working_;
  if (is_work(phase)) {
    ++working_;
    output.began = inputs_.changes();
  }
  output.phase = phase;
  keep_in(on_their_way_, phase != Phase::kIdle);
  keep_in(due_, phase == Phase::kDue);
  keep_in(rendered_, phase == Phase::kRendered);
}

void OutputPlan::make_due(Output& output) {
  if (output.phase != Phase::kIdle && output.phase != Phase::kLacking) {
    // A try goes on to its end, or an output whose inputs never rest would never be delivered.
    output.is_outdated = output.is_outdated || output.phase != Phase::kDue;
    return;
  }
  output.lacking.clear();
  held_back_.erase(output.spec.name);
  enter(output, Phase::kDue);
}

void OutputPlan::gather(Output& output) {
  if (output.phase == Phase::kDue) return;
  const auto [burst, is_new] = bursts_.try_emplace(output.spec.gathering ? output.spec.name : "");
  if (is_new) burst->second = {output.spec.gathering.value_or(gathering_), clock_.now};
  burst->second.last = clock_.now;
  burst->second.outputs.insert(output.spec.name);
}

void OutputPlan::leave_burst(const Output& output) {
  bursts_.erase(output.spec.name);
  const auto shared = bursts_.find("");
  if (shared == bursts_.end()) return;
  shared->second.outputs.erase(output.spec.name);
  if (shared->second.outputs.empty()) bursts_.erase(shared);
}

void OutputPlan::add(OutputSpec spec) {
  const auto [entry, is_new] = outputs_.try_emplace(spec.name);
  Output& output = entry->second;
  const bool returns = std::exchange(output.is_removed, false);
  if (is_new || returns) ++unplaced_;
  output.spec = std::move(spec);
  if (output.is_placed && !output.spec.is_changed) return;
  if (output.is_placed) trace_again(output.spec.name, "its block has changed");
  if (output.is_placed && output.spec.gathering) {
    gather(output);
  } else if (is_new || returns || output.spec.is_changed) {
    make_due(output);
  }
}

void OutputPlan::remove(const OutputName& name) {
  Output& output = outputs_.at(name);
  if (!std::exchange(output.is_removed, true) && !std::exchange(output.is_placed, false)) --unplaced_;
  leave_burst(output);
  inputs_.set_delivered(name, nullptr);
  failures_.erase(name);
  agenda_.set(name, kNever);
  expiries_.set(name, kNever);
  held_back_.erase(name);
  release_held_back();
  if (output.phase == Phase::kRendering || output.phase == Phase::kDelivering) return;
  enter(output, Phase::kIdle);
  outputs_.erase(name);
}

void OutputPlan::remove_all() {
  while (!outputs_.empty()) remove(OutputName(outputs_.begin()->first));
}

void OutputPlan::note_change(const Reference& reference, Urgency urgency) {
  for (const OutputName& name : inputs_.change(reference)) {
    Output& output = outputs_.at(name);
    if (output.lacking.erase(reference) > 0) {
      if (output.lacking.empty()) make_due(output);
      continue;
    }
    if (trace_output != nullptr && output.is_placed) {
      trace_again(name, name_for_trace(reference, answers_.find(reference)->second.site) + " has changed");
    }
    urgency == Urgency::kAtOnce ? make_due(output) : gather(output);
  }
}

void OutputPlan::note_change(const std::string& path) {
  for (const OutputName& name : inputs_.change(path)) {
    Output& output = outputs_.at(name);
    // A local file other than the template is not named, since a secret may have chosen it.
    trace_again(name, path == output.spec.source ? "its source has changed" : "a local file that it reads has changed");
    gather(output);
  }
}

void OutputPlan::take_listing(const std::vector<OutputSpec>& listing) {
  std::set<std::string_view> listed;
  for (const OutputSpec& spec : listing) listed.insert(spec.name);
  std::vector<OutputName> gone;
  for (const auto& [name, output] : outputs_) {
    if (is_managed_file(name) && !listed.contains(name)) gone.push_back(name);
  }
  for (const OutputName& name : gone) remove(name);
  for (const OutputSpec& spec : listing) add(spec);
}

OutputPlan::Output* OutputPlan::take_result(const OutputResult& result) {
  Output& output = outputs_.at(result.name);
  const bool was_rendering = output.phase == Phase::kRendering;
  enter(output, Phase::kIdle);
  if (output.is_removed) {
    outputs_.erase(result.name);
    return nullptr;
  }
  if (result.failure) inputs_.drop_tried(result.name);
  if (result.inputs && inputs_.add_tried(result.name, *result.inputs, output.began)) output.is_outdated = true;
  const bool failed_to_render = std::exchange(output.fails_to_render, was_rendering && result.failure);
  if (failed_to_render && !output.fails_to_render) release_held_back();
  if (result.is_complete()) return &output;
  result.failure ? fail(output, result.failure) : ask_for(output, result.lacking);
  return nullptr;
}

void OutputPlan::ask_for(Output& output, const std::vector<Reference>& lacking) {
  bool asks = false;
  for (const Reference& reference : lacking) {
    if (answers_.find(reference)->second.result) continue;
    output.lacking.insert(reference);
    if (answers_.is_asked_for(reference)) continue;
    answers_.read(reference, output.expiry);
    asks = true;
  }
  if (asks && ++output.rounds > limits::kRounds) return fail(output, too_many_rounds());
  enter(output, Phase::kLacking);
  if (std::exchange(output.is_outdated, false) || output.lacking.empty()) make_due(output);
}

void OutputPlan::fail(Output& output, std::shared_ptr<const Error> failure) {
  failures_[output.spec.name] = std::move(failure);
  agenda_.set(output.spec.name, output.retries.next(clock_));
  end_try(output);
}

void OutputPlan::end_try(Output& output) {
  output.rounds = 0;
  output.lacking.clear();
  enter(output, Phase::kIdle);
  if (std::exchange(output.is_outdated, false)) make_due(output);
}

void OutputPlan::release_held_back() {
  for (const OutputName& name : std::exchange(held_back_, {})) make_due(outputs_.at(name));
}

void OutputPlan::take(const OutputsRendered& event) {
  if (event.listing) take_listing(*event.listing);
  for (const OutputResult& result : event.results) {
    if (Output* output = take_result(result)) enter(*output, Phase::kRendered);
  }
}

bool OutputPlan::take(const OutputsDelivered& event) {
  const size_t unplaced_before = unplaced_;
  for (const OutputResult& result : event.results) {
    Output* output = take_result(result);
    if (output == nullptr) continue;
    inputs_.set_delivered(result.name, result.inputs);
    if (!std::exchange(output->is_placed, true)) --unplaced_;
    failures_.erase(result.name);
    output->retries = {};
    output->expiry = {result.expires, result.expires - clock_.now};
    expiries_.set(result.name, result.expires);
    agenda_.set(result.name, std::max(result.due, clock_.now + kPatience));
    end_try(*output);
  }
  return unplaced_ < unplaced_before;
}

OutputGroup OutputPlan::group_of(const OutputName& first) const {
  OutputGroup group = {first};
  std::set<OutputName> members = {first};
  ReferenceSet followed;
  for (size_t done = 0; done < group.size(); ++done) {
    for (const Reference& issue : inputs_.issues_of(group[done])) {
      if (!followed.insert(issue).second) continue;
      for (const OutputName& user : inputs_.users_of(issue)) {
        if (members.insert(user).second) group.push_back(user);
      }
    }
  }
  return group;
}

bool OutputPlan::complete(const OutputGroup& group) {
  const bool is_broken = std::ranges::any_of(group, [&](const OutputName& name) {
    return outputs_.at(name).phase == Phase::kIdle && outputs_.at(name).fails_to_render;
  });
  bool is_complete = !is_broken;
  for (const OutputName& name : group) {
    Output& output = outputs_.at(name);
    if (is_broken && output.phase == Phase::kRendered) {
      held_back_.insert(name);
      end_try(output);
    } else if (!is_broken && output.phase == Phase::kIdle) {
      trace_again(name, "it shares a credential with a file that has changed");
      make_due(output);
    }
    is_complete = is_complete && output.phase == Phase::kRendered;
  }
  return is_complete;
}

void OutputPlan::plan_deliveries(WatchActions& actions) {
  std::map<std::string, DeliverOutputs> by_lane;
  for (std::set<OutputName> left = rendered_; !left.empty();) {
    OutputGroup group = group_of(*left.begin());
    for (const OutputName& name : group) left.erase(name);
    if (!complete(group)) continue;
    std::string lane;
    for (const OutputName& name : group) {
      Output& output = outputs_.at(name);
      lane = std::max(lane, output.spec.lane);
      enter(output, Phase::kDelivering);
    }
    by_lane[lane].groups.push_back(std::move(group));
  }
  for (auto& [lane, delivery] : by_lane) actions.emplace_back(std::move(delivery));
}

void OutputPlan::plan_renderings(WatchActions& actions) {
  // The list goes first, since it may give a file another block, or take it away.
  const auto root = outputs_.find(kRootOutput);
  const bool awaits_list =
      root != outputs_.end() && (root->second.phase == Phase::kDue || root->second.phase == Phase::kRendering);
  std::map<std::string, RenderOutputs> by_lane;
  for (const OutputName& name : std::set(due_)) {
    if (awaits_list && is_managed_file(name)) continue;
    Output& output = outputs_.at(name);
    leave_burst(output);
    agenda_.set(name, kNever);
    enter(output, Phase::kRendering);
    by_lane[output.spec.lane].names.push_back(name);
  }
  for (auto& [lane, rendering] : by_lane) actions.emplace_back(std::move(rendering));
}

void OutputPlan::plan(WatchActions& actions) {
  for (auto burst = bursts_.begin(); burst != bursts_.end();) {
    if (clock_.now < burst->second.due()) {
      ++burst;
      continue;
    }
    for (const OutputName& name : burst->second.outputs) make_due(outputs_.at(name));
    burst = bursts_.erase(burst);
  }
  for (const OutputName& name : agenda_.take_due(clock_.now)) {
    trace_again(name, is_failing(name) ? "its last try failed" : "a credential in it is due to be replaced");
    make_due(outputs_.at(name));
  }
  plan_deliveries(actions);
  plan_renderings(actions);
}

Time OutputPlan::due() const {
  Time due = agenda_.first();
  for (const auto& [name, burst] : bursts_) due = std::min(due, burst.due());
  return due;
}

bool OutputPlan::any_on_its_way(FunctionRef<bool(const OutputSpec&, bool)> condition) const {
  return std::ranges::any_of(on_their_way_, [&](const OutputName& name) {
    const Output& output = outputs_.at(name);
    return condition(output.spec, !output.is_placed && !is_failing(name));
  });
}

bool OutputPlan::is_current(const OutputName& name) const {
  const auto gathers = [&](const auto& burst) { return burst.second.outputs.contains(name); };
  return !on_their_way_.contains(name) && !is_failing(name) && !held_back_.contains(name) &&
         std::ranges::none_of(bursts_, gathers);
}

std::vector<Diagnostic> OutputPlan::problems() const {
  std::vector<Diagnostic> found;
  std::set<const Error*> counted;
  for (const auto& [name, failure] : failures_) {
    if (counted.insert(failure.get()).second) std::ranges::copy(failure->diagnostics(), std::back_inserter(found));
  }
  return found;
}

}  // namespace inlay::watch
