#pragma once
#include <optional>
#include <span>

#include "files/inputs.h"
#include "watch/planner/messages.h"
#include "watch/render_run.h"

namespace inlay::watch {

/// Makes outputs when the planner says so. Calls for different outputs overlap where they pause, and no output is in
/// two calls at once. Each gives one result for every output, and throws no Error.
class WatchTask {
 public:
  virtual ~WatchTask() = default;

  virtual OutputsRendered render(std::span<const OutputName> names, RenderRun& run) = 0;
  /// Hands over what `render` last made of the outputs, and adds what came of that to `report`.
  virtual void deliver(std::span<const OutputGroup> groups, RenderRun& run, OutputsDelivered& report) = 0;
  /// Throws if the first rendering would fail. It writes nothing, and `settle` makes no issue.
  virtual void dry_run(const files::Settle& settle) = 0;
  /// The serial of the bundle last applied.
  virtual std::optional<int64_t> bundle_serial() const { return std::nullopt; }
};

}  // namespace inlay::watch
