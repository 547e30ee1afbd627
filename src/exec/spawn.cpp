#include "exec/spawn.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <span>

#include "base/file.h"
#include "base/process.h"
#include "base/strings.h"

namespace inlay::exec {
namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;
/// Room for any process id.
constexpr size_t kIdDigits = 10;

/// The paths that `execvp` would try. That function is not used, since it gives a shell what the kernel cannot run.
std::vector<std::string> paths_to_try(const std::string& program) {
  if (program.empty() || program.find('/') != std::string::npos) return {program};
  const std::string folders = environment("PATH").value_or("/bin:/usr/bin");
  std::vector<std::string> paths;
  for (const std::string_view folder : split(folders, ":")) paths.push_back(path_from(folder, program));
  return paths;
}

/// All that the forked child needs. It is made before the fork, since the child of a threaded process may not allocate.
class Launch {
 public:
  Launch(std::vector<std::string> argv, Environment environment)
      : words_(std::move(argv)), paths_(paths_to_try(words_.front())) {
    for (const char* name : {"LISTEN_PID", "WATCHDOG_PID"}) {
      const auto found = environment.find(name);
      if (found == environment.end() || found->second != std::to_string(parent_)) continue;
      variables_.push_back(fmt::format("{}={:0{}}", name, 0, kIdDigits));
      // It would tell the program that the sockets are another process's.
      if (found->first == "LISTEN_PID") environment.erase("LISTEN_PIDFDID");
      environment.erase(found);
    }
    awaiting_id_ = variables_.size();
    for (const auto& [name, value] : environment) variables_.push_back(fmt::format("{}={}", name, value));
    argv_ = pointers_to(words_);
    envp_ = pointers_to(variables_);
  }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  /// In the child. It returns only if the program cannot be run, with the error number.
  int run(const Streams& streams) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent_) return ESRCH;
    if (!streams.connect()) return errno;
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
  /// So many of the first variables are to hold the child's id.
  size_t awaiting_id_ = 0;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
};

[[noreturn]] void throw_not_started(const std::string& program, int failure) {
  throw NotStarted({.summary = "cannot run the program",
                    .detail = fmt::format("{}: {}", program, why_unrunnable(program, failure)),
                    .hint = failure == E2BIG ? Literal("hand a large value over as a file, with -export-file")
                                             : "check that it is on PATH and executable; a script needs a #! line"},
                   failure == ENOENT ? kNotFound : kNotExecutable);
}

}  // namespace

pid_t spawn(std::vector<std::string> argv, Environment environment, const Streams& streams) {
  const std::string program = argv.front();
  Launch launch(std::move(argv), std::move(environment));

  // A successful exec closes the pipe, and a failed one sends its error number.
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_not_started(program, errno);
  const Descriptor ours(ends[0]);
  // Never in the place of a standard stream that is closed.
  Descriptor theirs(::fcntl(Descriptor(ends[1]).get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  const pid_t id = theirs ? ::fork() : -1;
  if (id < 0) throw_not_started(program, errno);
  if (id == 0) {
    const int failure = launch.run(streams);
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

}  // namespace inlay::exec
