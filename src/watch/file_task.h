#pragma once
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "files/rendering.h"
#include "watch/placed_files.h"
#include "watch/task.h"

namespace inlay::watch {

/// The `file` blocks of a configuration. The list of them is `kRootOutput`, and each file is an output of its own.
class FileTask final : public WatchTask {
 public:
  using Lister = std::function<files::Listing(const files::Settle&)>;

  /// `usual_gather` is for a file that sets only its `gather_max`.
  FileTask(const files::Project& project, Lister list, PlacedFiles& placed, Duration usual_gather);

  OutputsRendered render(std::span<const OutputName> names, RenderRun& run) override;
  void deliver(std::span<const OutputGroup> groups, RenderRun& run, OutputsDelivered& report) override;
  void dry_run(const files::Settle& settle) override;

 private:
  struct Managed {
    /// The block as it was last listed, and the file's place in that list.
    files::Wanted wanted;
    size_t rank = 0;
    /// The file as it was last rendered. Its inputs are null until then.
    files::RenderedFile rendered;
    std::shared_ptr<const files::Inputs> inputs;
    /// This is null between two tries.
    MadeOnce made_once;

    const OutputName& name() const { return rendered.wanted.placement.path; }
  };
  /// A call shares its files, since the list may drop one while the call pauses.
  using Files = std::vector<std::shared_ptr<Managed>>;

  /// A group that has all its content.
  struct ReadyGroup {
    std::vector<OutputFiles> outputs;
    std::vector<OutputResult> results;
  };

  OutputResult relist(RenderRun& run, OutputsRendered& report);
  std::vector<OutputSpec> take_listing(std::vector<files::Wanted> wanted);
  OutputSpec spec_of(const files::Wanted& wanted) const;

  void render_together(const Files& files, RenderRun& run, std::vector<OutputResult>& results);
  OutputResult render_alone(Managed& file, RenderRun& run);
  OutputResult take_rendering(Managed& file, files::RenderedFile rendered, const RenderRun& run);
  /// Fails each result of a template that writes where another file needs to be.
  void refuse_clashes(std::vector<OutputResult>& results) const;

  /// Has the group's files take their issues. If they cannot yet, the results say why and there are no outputs.
  ReadyGroup issue(const Files& files, RenderRun& run);
  void put(std::span<ReadyGroup> groups, OutputsDelivered& report);
  void end_try(const OutputName& name);

  const files::Project& project_;
  Lister list_;
  PlacedFiles& placed_;
  Duration usual_gather_;
  /// Whether a rendering may run a program.
  bool has_stages_;
  std::map<OutputName, std::shared_ptr<Managed>> files_;
  std::shared_ptr<const files::Inputs> list_inputs_;
  MadeOnce list_made_once_;
  /// Whether any template has written a file, without which none can clash.
  bool has_writers_ = false;
  size_t calls_under_way_ = 0;
  size_t calls_since_forgetting_ = 0;
};

}  // namespace inlay::watch
