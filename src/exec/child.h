#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "exec/streams.h"

namespace inlay::exec {

using ProgramEnvironment = std::map<std::string, std::string>;

/// The program could not be started.
class NotStarted : public Error {
 public:
  NotStarted(Diagnostic diagnostic, int status) : Error(std::move(diagnostic)), status_(status) {}

  /// The status that a shell would give: 126 or 127.
  int status() const { return status_; }

 private:
  int status_;
};

/// Gives the number of `TERM`, `SIGTERM` or `15`. Throws for another text.
int signal_named(std::string_view name, const Range& where);

/// The signals that are passed on to a program, unless they mean something to inlay itself.
sigset_t passed_signals();

struct ReceivedSignal {
  int number = 0;
  /// Whether the terminal sent it, to our whole process group.
  bool was_typed = false;
};

/// Who gets the signals for the program.
enum class SignalReach {
  kProgram,
  kGroup,  ///< Its children too. The program gets a process group of its own, unless it reads from our terminal.
};

/// One run of the user's program.
class ChildProgram {
 public:
  /// Throws NotStarted. `secrets` must outlive this object, and is null if nothing is to be hidden.
  ChildProgram(const std::vector<std::string>& argv, const ProgramEnvironment& environment, const OutputPaths& output,
               const MaskedSecrets* secrets, SignalReach reach);
  ChildProgram(const ChildProgram&) = delete;
  ChildProgram& operator=(const ChildProgram&) = delete;
  /// Kills the program if it still runs.
  ~ChildProgram() { send(SIGKILL); }

  void send(int signal) const;
  void pass_on(const ReceivedSignal& signal) const;
  /// Gives the program's status as a shell would, if it has ended since the last call. As process 1 it also collects
  /// the orphans.
  std::optional<int> reap();
  /// Calls `Streams::finish`, once the program has ended.
  OutputFaults finish_output() { return streams_.finish(); }

 private:
  void suspend_with_child() const;

  Streams streams_;
  SignalReach reach_;
  pid_t id_ = 0;
  bool has_ended_ = false;
};

}  // namespace inlay::exec
