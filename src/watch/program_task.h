#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "exec/exec.h"
#include "watch/planner/program_plan.h"
#include "watch/task.h"

namespace inlay::watch {

/// All that a configuration says of the program.
struct ProgramRecipe {
  exec::ProgramSettings settings;
  ProgramPolicy policy;
  /// Gives the values as `exec::UserProgram::offer` takes them, or Pending.
  std::function<Value(Reader&)> evaluate;
  /// Drops the texts that `evaluate` has parsed.
  std::function<void()> forget_texts;
};

/// Makes the values of the program, which are `kProgramOutput`, and offers them to it.
class ProgramTask final : public WatchTask {
 public:
  ProgramTask(ProgramRecipe recipe, exec::UserProgram& program) : recipe_(std::move(recipe)), program_(program) {}

  const ProgramPolicy& policy() const { return recipe_.policy; }

  /// Reads the values as a command that ends does: it waits, and throws at the first failure. Unless the program
  /// follows changes, the first rendering gives these values, and evaluates nothing.
  AnswersKnown read_first(resolve::Resolver& resolver);

  OutputsRendered render(std::span<const OutputName> names, RenderRun& run) override;
  void deliver(std::span<const OutputGroup> groups, RenderRun& run, OutputsDelivered& report) override;
  void dry_run(const files::Settle& settle) override { settle(recipe_.evaluate); }

 private:
  struct Evaluated {
    Value values;
    std::vector<Value> answers;
    std::shared_ptr<const files::Inputs> inputs;
  };

  ProgramRecipe recipe_;
  exec::UserProgram& program_;
  /// What is rendered and not yet delivered.
  std::optional<Evaluated> evaluated_;
  bool has_first_values_ = false;
  /// This is null between two tries.
  MadeOnce made_once_;
};

}  // namespace inlay::watch
