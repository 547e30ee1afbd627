#pragma once
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "exec/child.h"
#include "exec/memory_files.h"
#include "render/render.h"

/// Runs a program with secrets in its environment and in memory-only files. `UserProgram` is the way in. The folder
/// `watch` decides when the program is started, signalled and stopped.
namespace inlay::exec {

/// Whether secrets are hidden in the program's output.
enum class Masking {
  kIfLog,  ///< They are hidden, but the run fails if that has altered data.
  kOn,
  kOff,
};

/// All that is said of the program, other than its values.
struct ProgramSettings {
  std::vector<std::string> argv;
  /// The ansible-vault passwords to hand on, each after its vault id.
  std::vector<std::pair<std::string, std::string>> passwords;
  /// Globs for the variables of our own that the program gets, and for those that it never gets.
  std::vector<std::string> inherited = {"*"};
  std::vector<std::string> dropped;
  /// Globs for those of inlay's own credentials that the program gets all the same.
  std::vector<std::string> passed_credentials;
  OutputPaths output;
  Masking masking = Masking::kIfLog;
  /// Whether the program may be given new values while it runs.
  bool may_reload = false;
  int reload_signal = 0;
  /// With none, a stop passes on the signal that asked for it, or else sends SIGTERM.
  std::optional<int> stop_signal;
  SignalReach reach = SignalReach::kProgram;

  bool operator==(const ProgramSettings&) const = default;
};

/// The user's program, through all its restarts. Start it on the main thread, since it ends with the thread that did.
class UserProgram {
 public:
  /// `report` takes the warnings, and the errors that do not stop the program.
  UserProgram(MemoryFiles& files, std::function<void(const Diagnostic&)> report)
      : files_(files), report_(std::move(report)) {}

  /// Takes what the next start or reload hands over, and gives whether that differs from the last offer. `values` has
  /// the maps `env` and `files`, in which a null unsets a variable, and was made from `answers`. Throws for what no
  /// program can be given.
  bool offer(const ProgramSettings& settings, const Value& values, std::span<const Value> answers);
  /// Names variables that hold credentials which inlay has used.
  void withhold(std::span<const std::string_view> names) { withheld_.insert(names.begin(), names.end()); }
  /// Says that the program starts only once, so that the holder of files can end if there are none.
  void expect_one_offer() { has_one_offer_ = true; }

  /// Throws NotStarted.
  void start();
  /// Puts the offer's files in place, and sends the reload signal.
  void reload();
  /// `received` is the signal that told inlay to stop, if one did.
  void ask_to_stop(std::optional<ReceivedSignal> received = {});
  void kill();
  void pass_on(const ReceivedSignal& signal);

  /// Call it on SIGCHLD. Gives true once for each end of the program.
  bool reap();
  /// Waits for the last of the ended program's output.
  void finish();
  /// The status of the last end. Output that was lost or spoilt turns a 0 into 1.
  std::optional<int> status() const { return output_is_spoilt_ && status_ == 0 ? 1 : status_; }

 private:
  /// Texts by the names of their variables. A variable without one is unset.
  using NamedTexts = std::map<std::string, std::optional<std::string>>;

  struct Offer {
    ProgramSettings settings;
    NamedTexts variables;
    NamedTexts files;
    std::vector<std::string> secrets;
  };

  /// Fills the files in memory, and gives the whole environment.
  ProgramEnvironment hand_over();
  ProgramEnvironment inherited() const;
  void warn_once(Diagnostic warning);

  MemoryFiles& files_;
  std::function<void(const Diagnostic&)> report_;
  std::set<std::string_view> warned_;
  std::set<std::string, std::less<>> withheld_;
  Offer offer_;
  /// The variables with which the running program was started.
  NamedTexts started_with_;
  std::optional<int> status_;
  bool has_one_offer_ = false;
  bool output_is_spoilt_ = false;
  // These members are in this order so that the program is gone before what it uses.
  std::optional<MaskedSecrets> secrets_;
  std::optional<ChildProgram> child_;
};

/// Reads a dotenv, YAML or JSON file, which may be encrypted whole or by value, into a map of texts, or Pending.
/// Each value is as it was written, so `0644` and `no` stay that, and none is a template.
Value read_env_file(render::Renderer& renderer, const render::Input& file);

}  // namespace inlay::exec
