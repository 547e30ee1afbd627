#include "exec/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <span>

#include "base/file.h"
#include "base/process.h"
#include "base/strings.h"

namespace inlay::exec {
namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;
/// This many digits hold any process id.
constexpr size_t kIdDigits = 10;

/// Gives the paths that `execvp` would try. That function is not used, since it gives a shell what the kernel cannot
/// run.
std::vector<std::string> paths_to_try(const std::string& program) {
  if (program.empty() || program.find('/') != std::string::npos) return {program};
  const std::string folders = environment("PATH").value_or("/bin:/usr/bin");
  std::vector<std::string> paths;
  for (const std::string_view folder : split(folders, ":")) paths.push_back(path_from(folder, program));
  return paths;
}

/// All that the forked child needs. It is made before the fork, since the child of a threaded process may not allocate.
class PreparedExec {
 public:
  PreparedExec(std::vector<std::string> argv, ProgramEnvironment environment)
      : words_(std::move(argv)), paths_(paths_to_try(words_.front())) {
    for (const char* name : {"LISTEN_PID", "WATCHDOG_PID"}) {
      const auto found = environment.find(name);
      if (found == environment.end() || found->second != std::to_string(parent_)) continue;
      variables_.push_back(fmt::format("{}={:0{}}", name, 0, kIdDigits));
      // That variable would tell the program that the sockets are another process's.
      if (found->first == "LISTEN_PID") environment.erase("LISTEN_PIDFDID");
      environment.erase(found);
    }
    awaiting_id_ = variables_.size();
    for (const auto& [name, value] : environment) variables_.push_back(fmt::format("{}={}", name, value));
    argv_ = pointers_to(words_);
    envp_ = pointers_to(variables_);
  }
  PreparedExec(const PreparedExec&) = delete;
  PreparedExec& operator=(const PreparedExec&) = delete;

  /// Runs the program, in the child. It returns only if the program cannot be run, with the error number.
  int run(const Streams& streams, SignalReach reach) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent_) return ESRCH;
    if (!streams.connect()) return errno;
    // A group in the background would be stopped when it reads from the terminal.
    if (reach == SignalReach::kGroup && ::isatty(STDIN_FILENO) == 0) ::setpgid(0, 0);
    for (std::string& variable : std::span(variables_).first(awaiting_id_)) {
      char* const end = variable.data() + variable.size();
      *std::to_chars(end - kIdDigits, end, ::getpid()).ptr = '\0';
    }
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);

    int failure = ENOENT;
    for (const std::string& path : paths_) {
      ::execve(path.c_str(), argv_.data(), envp_.data());
      if (errno != ENOENT && errno != ENOTDIR && errno != EACCES) return errno;
      if (errno == EACCES) failure = EACCES;
    }
    return failure;
  }

 private:
  pid_t parent_ = ::getpid();
  std::vector<std::string> words_;
  std::vector<std::string> paths_;
  std::vector<std::string> variables_;
  /// How many of the first variables are to hold the child's id.
  size_t awaiting_id_ = 0;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
};

[[noreturn]] void throw_not_started(const std::string& program, int failure) {
  const bool is_shell_line = failure == ENOENT && program.find(' ') != std::string::npos;
  const Literal hint = failure == E2BIG ? Literal("hand a large value over as a file, with -export-file")
                       : is_shell_line
                           ? Literal("inlay starts no shell: give each word by itself, or write -- sh -c 'COMMAND'")
                           : "check that it is on PATH and executable; a script needs a #! line";
  throw NotStarted({.summary = "cannot run the program",
                    .detail = fmt::format("{}: {}", program, why_unrunnable(program, failure)),
                    .hint = hint},
                   failure == ENOENT ? kNotFound : kNotExecutable);
}

constexpr int kSignalled = 128;

/// Starts the user's program so that it stands in our place: the kernel kills it when the calling thread ends, and the
/// variables by which systemd addresses us address it. Throws NotStarted.
pid_t spawn(std::vector<std::string> argv, ProgramEnvironment environment, const Streams& streams, SignalReach reach) {
  const std::string program = argv.front();
  PreparedExec prepared(std::move(argv), std::move(environment));

  // A successful exec closes the pipe, and a failed one sends its error number.
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_not_started(program, errno);
  const Descriptor ours(ends[0]);
  // The descriptor must not take the place of a standard stream that is closed.
  Descriptor theirs(::fcntl(Descriptor(ends[1]).get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  const pid_t id = theirs ? ::fork() : -1;
  if (id < 0) throw_not_started(program, errno);
  if (id == 0) {
    const int failure = prepared.run(streams, reach);
    ::_exit(::write(theirs.get(), &failure, sizeof failure) < 0 ? 1 : kNotExecutable);
  }

  theirs = Descriptor();
  int failure = 0;
  while (::read(ours.get(), &failure, sizeof failure) < 0 && errno == EINTR) {
  }
  if (failure == 0) return id;
  ::waitpid(id, nullptr, 0);
  throw_not_started(program, failure);
}

}  // namespace

int signal_named(std::string_view name, const Range& where) {
  const std::string wanted = ascii_upper(name);
  for (int signal = 1; signal < NSIG; ++signal) {
    const char* known = ::sigabbrev_np(signal);
    if (wanted == std::to_string(signal)) return signal;
    if (known != nullptr && (wanted == known || wanted == fmt::format("SIG{}", known))) return signal;
  }
  throw Error({.summary = "unknown signal",
               .where = where,
               .detail = std::string(name),
               .hint = "write it like SIGHUP or TERM"});
}

sigset_t passed_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPWR, SIGWINCH}) {
    sigaddset(&signals, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&signals, signal);
  return signals;
}

ChildProgram::ChildProgram(const std::vector<std::string>& argv, const ProgramEnvironment& environment,
                           const OutputPaths& output, const MaskedSecrets* secrets, SignalReach reach)
    : streams_(output, secrets), reach_(reach), id_(spawn(argv, environment, streams_, reach)) {
  streams_.start(id_);
}

void ChildProgram::send(int signal) const {
  if (!has_ended_) ::kill(reach_ == SignalReach::kGroup && ::getpgid(id_) == id_ ? -id_ : id_, signal);
}

void ChildProgram::pass_on(const ReceivedSignal& signal) const {
  if (has_ended_) return;
  if (signal.number == SIGWINCH) streams_.copy_window_size();
  if (!signal.was_typed || ::getpgid(id_) != ::getpgrp()) send(signal.number);
}

std::optional<int> ChildProgram::reap() {
  if (has_ended_) return std::nullopt;
  // Orphans come to the main thread. The children of other threads are commands, which those threads wait for.
  const pid_t wanted = ::getpid() == 1 ? -1 : id_;
  std::optional<int> ending;
  int status = 0;
  for (pid_t found = 0; (found = ::waitpid(wanted, &status, WNOHANG | WUNTRACED | __WNOTHREAD)) > 0;) {
    if (found != id_) continue;
    if (!WIFSTOPPED(status)) {
      ending = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status);
    } else if (streams_.is_interactive()) {
      suspend_with_child();
    }
  }
  has_ended_ = ending.has_value();
  return ending;
}

void ChildProgram::suspend_with_child() const {
  streams_.release_keyboard();
  static_cast<void>(::raise(SIGTSTP));  // This returns once the shell lets us go on.
  streams_.take_keyboard();
  streams_.copy_window_size();
  ::kill(-id_, SIGCONT);
}

}  // namespace inlay::exec
