#pragma once
#include <functional>
#include <vector>

#include "base/back_off.h"
#include "files/rendering.h"
#include "watch/task.h"

namespace inlay::watch {

/// The `file` blocks of a configuration. A file that fails holds back only those that share an issue with it.
class FileTask final : public Task {
 public:
  using Lister = std::function<files::Listing(const files::Settle&)>;

  FileTask(const files::Project& project, Lister list, Target& target)
      : project_(project), list_(std::move(list)), target_(target) {}

  void update(const Changes& changes, Pass& pass) override;
  void rehearse(Pass& pass) override;
  files::Inputs inputs() const override;
  Standing standing() const override;
  void disown(const std::set<Reference>& issues) override;

 private:
  /// Why something is not as it should be, and when it is tried again.
  struct Trouble {
    /// Null when all is well. Those that failed together share it.
    std::shared_ptr<const Error> error;
    Time retry = kNever;
    BackOff back_off;

    void set(std::shared_ptr<const Error> failure);
  };

  struct Managed {
    /// As it was last rendered.
    files::Rendered rendered;
    /// Of that rendering, and of the last one if that failed.
    files::Inputs inputs;
    bool stale = true;
    /// Whether it holds what an earlier process was issued, which nothing renews.
    bool inherited = false;
    Trouble trouble;

    Time due() const;
  };
  /// Files that are written together or not at all.
  using Group = std::vector<Managed*>;

  void relist(Pass& pass);
  void take(std::vector<files::Wanted> wanted);
  std::vector<Group> groups();
  /// Gives the groups that were rendered whole.
  std::vector<Group> render_stale(Pass& pass);
  void render(const Group& files, Pass& pass);
  /// Whether the group's content is now complete.
  bool issue(const Group& group, Pass& pass);
  void put_in_place(const std::vector<Group>& groups);
  /// `files` are in order.
  void put_apart(const Group& files, const Error& refusal);
  /// Throws when nothing has changed.
  void put(const Group& files, files::Others others);

  const files::Project& project_;
  Lister list_;
  Target& target_;
  std::vector<Managed> files_;
  /// What decides the list, and of that the host's data, which every file sees.
  files::Inputs list_inputs_;
  files::Inputs data_inputs_;
  Trouble list_trouble_{.retry = Time()};
  /// Whether all files are yet to be planned together, which finds those that have left.
  bool owes_full_plan_ = false;
  size_t updates_ = 0;
};

}  // namespace inlay::watch
