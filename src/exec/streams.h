#pragma once
#include <sys/types.h>
#include <termios.h>

#include <array>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "exec/masker.h"

namespace inlay::exec {

/// The files to which the program's output is appended. An empty path stands for our own stream.
struct OutputPaths {
  std::string out;
  std::string err;

  bool operator==(const OutputPaths&) const = default;
};

/// What masking has done to standard output, by where that leads.
enum class MaskingEffect {
  kHarmless,  ///< Nothing was masked, or the output is a terminal or a log.
  kDoubtful,  ///< The output is one of two pipes, as the log of a container or of CI is.
  kDamaging,  ///< The output was data.
};

struct OutputFaults {
  /// This is set if some of the output could not be written.
  std::optional<Diagnostic> loss;
  MaskingEffect alteration = MaskingEffect::kHarmless;
};

/// What stands between a child and our standard streams while its output is masked: a pipe for a pipe or a file, and a
/// pseudo-terminal for a terminal.
///
/// When a user sits at the terminal, the child gets the pseudo-terminal as its controlling one, with the keyboard, so
/// that shells and editors work. Otherwise it keeps our standard input and our process group.
class Streams {
 public:
  /// With null for `secrets`, nothing stands between the child and where its output goes.
  Streams(const OutputPaths& paths, const MaskedSecrets* secrets);
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  ~Streams() { stop(); }

  /// Whether the child starts a session, to take the terminal.
  bool is_interactive() const { return !terminal_path_.empty(); }
  /// Connects the streams in the forked child. Gives false, with `errno` set, if that fails.
  bool connect() const;
  /// Starts to pass output on. Call it once the child runs.
  void start(pid_t child);
  /// Passes on what the child has written, and restores the terminal.
  OutputFaults finish();

  void copy_window_size() const;
  void take_keyboard() const;
  void release_keyboard() const;

 private:
  struct OutputRelay {
    /// The child's streams that lead to one place share a relay, so that their order is kept.
    std::vector<int> descriptors;
    Descriptor ours{-1};
    Descriptor theirs{-1};
    bool is_terminal = false;
    /// The `errno` of a write that failed.
    int failure = 0;
    bool was_masked = false;
    bool had_nul = false;
  };

  /// Gives our descriptor for where the child's `stream` leads.
  int destination_of(int stream) const;
  void stop();
  std::optional<Diagnostic> loss() const;
  MaskingEffect alteration() const;
  void open_terminal(OutputRelay& line);
  void relay_output(OutputRelay& line) const;
  void relay_keyboard(pid_t child) const;

  const MaskedSecrets* secrets_;
  /// The files of standard output and standard error, where there are any.
  std::array<Descriptor, 2> files_;
  std::vector<OutputRelay> lines_;
  std::string terminal_path_;
  termios modes_{};
  /// This descriptor is readable once the child has ended.
  Descriptor ended_;
  std::vector<std::jthread> threads_;
};

}  // namespace inlay::exec
