#pragma once
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace inlay {

/// What one of a child's descriptors is joined to.
struct Channel {
  enum class Kind { kFeed, kCapture, kInherit, kShare };

  /// The child reads `bytes`, which must outlive the run, then the end of the file.
  static Channel feed(std::string_view bytes) { return {Kind::kFeed, bytes}; }
  static Channel capture() { return {Kind::kCapture, {}}; }
  /// The child shares our own descriptor of the same number.
  static Channel inherit() { return {Kind::kInherit, {}}; }
  /// The child shares one of our own descriptors.
  static Channel to(int fd) { return {Kind::kShare, {}, fd}; }

  Kind kind;
  std::string_view bytes;
  int fd = -1;
};

struct Process {
  /// No shell reads these words. The first is looked up on PATH unless it holds a slash.
  std::vector<std::string> argv;
  Channel in = Channel::feed({});
  Channel out = Channel::capture();
  Channel err = Channel::capture();
  /// Descriptors 3 and up.
  std::vector<Channel> extra;
  /// Changes to our own environment: no value unsets a variable.
  std::map<std::string, std::optional<std::string>> environment;
  /// The working directory, if not ours.
  std::string folder;
  /// The child is killed once this time has passed.
  std::optional<std::chrono::milliseconds> timeout;
  /// `on_start` is called with the child's process id once it runs.
  void (*on_start)(int id) = nullptr;
};

struct ProcessResult {
  /// The status is as a shell gives it: a signal that ended the child makes it 128 plus that signal's number.
  int status = 0;
  bool timed_out = false;
  std::string out;
  std::string err;
  /// What the process wrote to each channel of `Process::extra`.
  std::vector<std::string> extra;

  bool succeeded() const { return status == 0 && !timed_out; }
};

/// Runs a program to its end; safe from any thread. Throws `Cause::kUnavailable` if it cannot be started.
ProcessResult run_process(const Process& process);

/// The words of a command such as $EDITOR: quotes and backslashes work as in a shell, but nothing is expanded.
std::vector<std::string> split_command(std::string_view command);

/// The path of a program on PATH.
std::optional<std::string> find_program(std::string_view name);

/// An `argv` or `envp` that points into `texts`. Throws if one holds a NUL.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

/// `why_unrunnable` says why starting `program` in `folder` gave the error number `failure`. For a `#!` line that an
/// editor has spoilt, the system's words would point elsewhere.
std::string_view why_unrunnable(const std::string& program, int failure, std::string_view folder = {});

inline constexpr Literal kFoundProgram = "a file that was merely found here runs no program without -allow-command";

/// `refuse_found_program` throws because `file`, which nobody named, would run `program`. It protects commands that run
/// in a folder that the user has not read, as git's do in a fresh clone.
[[noreturn]] inline void refuse_found_program(std::string_view file, std::string_view program) {
  throw Error({.summary = kFoundProgram,
               .detail = fmt::format("{} would run {}", file, program),
               .hint = "read the file, and pass that flag if you trust it",
               .cause = Cause::kUnavailable});
}

}  // namespace inlay
