#pragma once
#include <functional>
#include <vector>

#include "base/time.h"
#include "files/rendering.h"
#include "watch/task.h"

namespace inlay::watch {

/// The `file` blocks of a configuration. A file that fails holds back only those that share an issue with it.
class FileTask final : public WatchTask {
 public:
  using Lister = std::function<files::Listing(const files::Settle&)>;

  FileTask(const files::Project& project, Lister list, FileTarget& target)
      : project_(project), list_(std::move(list)), target_(target) {}

  void update(const Changes& changes, RenderRun& run) override;
  void dry_run(RenderRun& run) override;
  files::Inputs inputs() const override;
  State state() const override;
  void mark_revoked(const std::set<Reference>& issues) override;

 private:
  /// Why something is not as it should be, and when it is tried again.
  struct Failure {
    /// The error is null when all is well. Files that failed together share it.
    std::shared_ptr<const Error> error;
    Time retry = kNever;
    BackOff back_off;

    void set(std::shared_ptr<const Error> cause);
  };

  struct Managed {
    /// The file as it was last rendered.
    files::RenderedFile rendered;
    /// The inputs of that rendering, and of the last try if that failed.
    files::Inputs inputs;
    /// What its template wrote with `writeToFile` when it was last put in place.
    std::vector<std::string> written_paths;
    bool stale = true;
    /// Whether the file holds what an earlier process was issued, which nothing renews.
    bool inherited = false;
    Failure failure;

    Time due() const;
    /// Has the file rendered again, and tells the trace why.
    void make_stale(std::string_view reason);
  };
  /// Files that are written together or not at all.
  using Group = std::vector<Managed*>;

  void relist(RenderRun& run);
  void take(std::vector<files::Wanted> wanted);
  std::vector<Group> groups();
  /// Gives the groups that were rendered whole.
  std::vector<Group> render_stale(RenderRun& run);
  void render(const Group& files, RenderRun& run);
  /// Fails each group with a template that writes where another file needs to be.
  void refuse_clashes();
  /// Issues what the group lacks, and gives whether its content is now complete.
  bool issue(const Group& group, RenderRun& run);
  void put_in_place(const std::vector<Group>& groups);
  /// Writes each group of `files`, which are in order, on its own.
  void put_apart(const Group& files, const Error& refusal);
  /// Writes the files. If it throws, nothing has changed.
  void put(const Group& files, files::Others others);

  const files::Project& project_;
  Lister list_;
  FileTarget& target_;
  std::vector<Managed> files_;
  /// The inputs that decide the list of files, and among them the host's data, which every file sees.
  files::Inputs list_inputs_;
  files::Inputs data_inputs_;
  Failure list_failure_{.retry = Time()};
  /// Whether all files are yet to be planned together, which finds those that have left.
  bool owes_full_plan_ = false;
  size_t updates_ = 0;
};

}  // namespace inlay::watch
