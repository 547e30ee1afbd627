#include "watch/program_task.h"

namespace inlay::watch {

AnswersKnown ProgramTask::read_first(resolve::Resolver& resolver) {
  const resolve::Outcome outcome = resolver.settle(recipe_.evaluate);
  files::Inputs inputs;
  for (const resolve::Use& use : outcome.used) inputs.references.emplace(use.reference, use.site);
  evaluated_ = {.values = outcome.value, .inputs = std::make_shared<files::Inputs>(std::move(inputs))};
  for (const auto& [reference, result] : resolver.results()) {
    if (const auto* answer = std::get_if<resolve::SourceAnswer>(&result)) evaluated_->answers.push_back(answer->value);
  }
  // To follow its local files, they must be watched before they are read.
  has_first_values_ = recipe_.policy.on_change == Reaction::kNone;
  return {resolver.results()};
}

OutputsRendered ProgramTask::render(std::span<const OutputName> /*names*/, RenderRun& run) {
  if (std::exchange(has_first_values_, false)) return {{{kProgramOutput, evaluated_->inputs}}};
  if (!made_once_) {
    made_once_ = std::make_shared<MadeOnce::element_type>();
    recipe_.forget_texts();
  }
  Value values;
  OutputResult result =
      run.attempt(made_once_, [&](const files::Settle& settle) { values = settle(recipe_.evaluate).value; });
  result.name = kProgramOutput;
  if (result.lacking.empty()) made_once_.reset();
  if (result.is_complete()) {
    result.inputs = std::make_shared<files::Inputs>(run.inputs_seen());
    evaluated_ = {values, run.answers_seen(), result.inputs};
  }
  return {{std::move(result)}};
}

void ProgramTask::deliver(std::span<const OutputGroup> /*groups*/, RenderRun& /*run*/, OutputsDelivered& report) {
  const Evaluated evaluated = *std::exchange(evaluated_, std::nullopt);
  OutputResult& result = report.results.emplace_back(OutputResult{kProgramOutput, evaluated.inputs});
  try {
    report.has_changed_values = program_.offer(recipe_.settings, evaluated.values, evaluated.answers);
  } catch (const Error& error) {
    result.failure = std::make_shared<Error>(error);
  }
}

}  // namespace inlay::watch
