#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "files/apply.h"
#include "watch/local_files.h"
#include "watch/planner/messages.h"

namespace inlay::watch {

class Log;

/// What follows if the first content of a file is a secret, and is refused because everyone may read the file.
enum class PublicFiles { kAreProblems, kStopTheStart };

/// Where files go.
struct FileTarget {
  /// The root is as it was given, and need not exist yet.
  std::string root;
  /// What becomes of files that have left the configuration.
  files::Others others = files::Others::kReport;
  Disclosure disclosure = Disclosure::kHide;
  PublicFiles public_files = PublicFiles::kAreProblems;
};

/// The files of one output: that of a block with those that its template writes, or all those of a bundle.
struct OutputFiles {
  OutputName name;
  std::vector<files::File> files;
  /// The place of the output among all.
  size_t rank = 0;
  /// Whether an edit is undone at once.
  bool mends = false;
};

/// The files that the watcher has put in place, with their state and their `on_change` commands. It outlasts a reload.
class PlacedFiles {
 public:
  PlacedFiles(FileTarget target, Log& log) : target_(std::move(target)), log_(log) {}

  /// Locks and reads the state folder. All below needs that.
  void open(const std::string& state_folder) { state_.emplace(state_folder, files::State::Use::kWrite); }
  bool is_open() const { return state_.has_value(); }
  files::State& state() { return *state_; }
  files::Root root() const { return files::Root(target_.root); }

  /// Names all outputs that have files. Those of any other have left the configuration.
  void expect(std::set<OutputName> names);
  /// Puts the files in place together. If it throws, nothing has changed. It gives a failure that came after the first
  /// write, or null.
  std::shared_ptr<const Error> put(std::span<const OutputFiles> outputs, OutputsDelivered& report);
  /// Throws once `put` has met a file that stops the start. Nothing is written from then on.
  void check_start() const;
  /// Deals with the files that have left the configuration, once all others are in place.
  void sweep(OutputsDelivered& report);

  /// This descriptor is readable when a file that is to be mended may have changed.
  int descriptor() const { return mended_.descriptor(); }
  void take_touches();
  /// Whether there is such a file for `inspect` to look at.
  bool has_touches() const;
  FilesInspected inspect(const InspectFiles& asked);

  CommandEnded run(const files::Argv& command);
  /// Saves the state. A failure becomes a problem.
  void save();
  /// Has the next process replace the credentials in the files of these outputs. Throws if that cannot be saved.
  void mark_revoked(const std::set<OutputName>& names);

  /// Gives the files that someone has edited, and the failures to prune, mend or save.
  std::vector<Diagnostic> problems() const;
  size_t size() const { return places_.size(); }
  size_t writes() const { return writes_; }

 private:
  /// What lies at one destination.
  struct Place {
    OutputName output;
    files::File file;
  };

  struct PlacedOutput {
    std::vector<std::string> destinations;
    size_t rank = 0;
    bool mends = false;
  };

  /// A command that has yet to succeed for one file.
  struct OwedReload {
    files::Argv command;
    files::EnvironmentChanges environment;
    std::chrono::milliseconds timeout{};
    /// Whether a run has begun since the file last changed.
    bool is_served = false;
    /// The command of a file that has left the configuration is tried once: its service may be gone too.
    bool is_last = false;
  };

  files::Plan plan_for(std::span<const files::File> files);
  void refuse_taken_places(const files::Plan& plan, std::span<const OutputFiles> outputs) const;
  /// Carries the plan out, logs it, and owes its commands. `ranks` has one for each change, or is empty.
  files::Applied carry_out(const files::Plan& plan, std::span<const size_t> ranks, std::vector<OwedCommand>& commands);
  void note_reload(const files::Change& change, size_t rank, std::vector<OwedCommand>& commands);
  void remember(const OutputFiles& output, std::span<const files::Change> changes);
  void release(const OutputName& name);
  void watch_mended_files();
  void inspect(const std::string& destination, std::vector<OwedCommand>& commands);
  void settle_reload(const std::string& path, const files::Argv& command, bool has_succeeded);

  FileTarget target_;
  Log& log_;
  std::optional<files::State> state_;
  std::set<OutputName> expected_;
  std::map<OutputName, PlacedOutput> outputs_;
  /// The places go by where their paths lead, so that two paths cannot share one.
  std::map<std::string, Place> places_;
  /// The outputs that `put` is at work on. `upkeep_` is held by a sweep or an inspection, which passes them over.
  std::set<OutputName> busy_;
  std::recursive_mutex upkeep_;
  bool owes_sweep_ = false;
  /// The reloads go by the paths of their files.
  std::map<std::string, OwedReload> reloads_;
  LocalFiles mended_;
  std::set<std::string> touched_;
  /// What is wrong with the file at each destination.
  std::map<std::string, Diagnostic> drift_;
  /// The start lasts until every output has been in place.
  bool is_starting_ = true;
  std::optional<Error> start_failure_;
  std::optional<Diagnostic> sweep_failure_;
  std::optional<Diagnostic> save_failure_;
  size_t writes_ = 0;
};

}  // namespace inlay::watch
