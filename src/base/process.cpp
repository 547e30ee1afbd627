#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/signals.h"
#include "base/strings.h"
#include "base/turn.h"

namespace inlay {
namespace {

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

/// One channel while the child runs. Both ends are closed for an inherited one.
struct Pipe {
  Descriptor ours;
  Descriptor theirs;
  bool feeds = false;
  std::string_view unsent;
  std::string received;
};

/// The child's end lies at `lowest` or above, so that moving one end into place never closes another.
Pipe open_pipe(const Channel& channel, int lowest) {
  if (channel.kind == Channel::Kind::kInherit) return Pipe();
  if (channel.kind == Channel::Kind::kShare) {
    Descriptor copy(::fcntl(channel.fd, F_DUPFD_CLOEXEC, lowest));
    if (!copy)
      throw_errno("cannot run a program", "a descriptor for it", "check the limits on processes and open files");
    return {Descriptor(), std::move(copy)};
  }
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    throw_errno("cannot run a program", "pipe", "check the limits on processes and open files");
  const bool feeds = channel.kind == Channel::Kind::kFeed;
  const Descriptor theirs(ends[feeds ? 0 : 1]);
  Pipe pipe{Descriptor(ends[feeds ? 1 : 0]), Descriptor(::fcntl(theirs.get(), F_DUPFD_CLOEXEC, lowest)), feeds,
            channel.bytes};
  if (!pipe.theirs || ::fcntl(pipe.ours.get(), F_SETFL, O_NONBLOCK) != 0)
    throw_errno("cannot run a program", "pipe", "check the limits on processes and open files");
  return pipe;
}

std::vector<std::string> environment_of(const Process& process) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!process.environment.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : process.environment) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

pid_t spawn(const Process& process, const std::vector<Pipe>& pipes) {
  std::vector<std::string> arguments = process.argv;
  std::vector<std::string> variables = environment_of(process);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(variables);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (size_t fd = 0; fd < pipes.size(); ++fd) {
    if (pipes[fd].theirs) posix_spawn_file_actions_adddup2(&actions, pipes[fd].theirs.get(), static_cast<int>(fd));
  }
  if (!process.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, process.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t id = 0;
  const int failure = ::posix_spawnp(&id, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure == 0) return id;
  throw Error({.summary = "cannot run a program",
               .detail = fmt::format("{}: {}", argv[0], why_unrunnable(process.argv[0], failure, process.folder)),
               .hint = "check that it is installed, on PATH and executable; a script needs a #! line",
               .cause = Cause::kUnavailable});
}

/// `milliseconds_until` gives the time as `poll` takes it, where -1 means no deadline.
int milliseconds_until(const Deadline& deadline) {
  if (!deadline) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - Clock::now()).count();
  return static_cast<int>(std::clamp<int64_t>(left, 0, INT_MAX));
}

/// A running child process. The destructor kills it if it has not ended.
class Child {
 public:
  explicit Child(pid_t id) : id_(id) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (!ended_) kill();
  }

  /// `wait` gives false if the deadline, or an interruption, came first.
  bool wait(const Deadline& deadline) {
    while (!ended_ && milliseconds_until(deadline) != 0) {
      const pid_t found = ::waitpid(id_, &status_, deadline ? WNOHANG : 0);
      ended_ = found == id_ || (found < 0 && errno != EINTR);
      if (found == 0 && is_interrupted()) break;
      if (found == 0) ::poll(nullptr, 0, 1);
    }
    return ended_;
  }

  void kill() {
    ::kill(id_, SIGKILL);
    wait(std::nullopt);
  }

  int status() const { return WIFEXITED(status_) ? WEXITSTATUS(status_) : 128 + WTERMSIG(status_); }

 private:
  pid_t id_;
  /// The status counts as a failure if the real one is never known.
  int status_ = SIGKILL;
  bool ended_ = false;
};

bool may_retry() { return errno == EINTR || errno == EAGAIN; }

void send(Pipe& pipe) {
  const BlockedSignals broken_pipe({SIGPIPE});
  const ssize_t count = ::write(pipe.ours.get(), pipe.unsent.data(), pipe.unsent.size());
  if (count < 0 && may_retry()) return;
  if (count > 0) pipe.unsent.remove_prefix(static_cast<size_t>(count));
  if (count < 0 || pipe.unsent.empty()) pipe.ours = Descriptor();
  broken_pipe.discard();
}

void receive(Pipe& pipe) {
  std::array<char, size_t{64} << 10> buffer;
  const ssize_t count = ::read(pipe.ours.get(), buffer.data(), buffer.size());
  if (count < 0 && may_retry()) return;
  if (count <= 0) {
    pipe.ours = Descriptor();
    return;
  }
  if (pipe.received.size() + static_cast<size_t>(count) > limits::kFileBytes) {
    refuse_past_limit("a program printed too much", limits::kFileBytes, "bytes");
  }
  pipe.received.append(buffer.data(), static_cast<size_t>(count));
  ::explicit_bzero(buffer.data(), static_cast<size_t>(count));  // It may have been a key.
}

/// Moves bytes until every pipe is closed. It gives false if the deadline, or an interruption, came first.
bool exchange(std::vector<Pipe>& pipes, const Deadline& deadline) {
  std::vector<pollfd> watched(pipes.size() + 1, {.fd = interruption, .events = POLLIN});
  while (std::ranges::any_of(pipes, [](const Pipe& pipe) { return static_cast<bool>(pipe.ours); })) {
    for (size_t i = 0; i < pipes.size(); ++i) {
      watched[i] = {.fd = pipes[i].ours.get(), .events = static_cast<short>(pipes[i].feeds ? POLLOUT : POLLIN)};
    }
    const int patience = milliseconds_until(deadline);
    if (patience == 0 || watched.back().revents != 0) return false;
    if (::poll(watched.data(), watched.size(), patience) < 0 && !may_retry()) {
      throw_errno("cannot run a program", "poll", "check the limits on processes and open files");
    }
    for (size_t i = 0; i < pipes.size(); ++i) {
      if (watched[i].revents != 0) (pipes[i].feeds ? send : receive)(pipes[i]);
    }
  }
  return true;
}

}  // namespace

ProcessResult run_process(const Process& process) {
  if (process.argv.empty()) throw Error({.summary = "the command is empty", .hint = "name a program to run"});
  std::vector<Channel> channels = {process.in, process.out, process.err};
  channels.insert(channels.end(), process.extra.begin(), process.extra.end());
  std::vector<Pipe> pipes;
  pipes.reserve(channels.size());
  for (const Channel& channel : channels) pipes.push_back(open_pipe(channel, static_cast<int>(channels.size())));

  const pid_t id = spawn(process, pipes);
  Child child(id);
  if (process.on_start != nullptr) process.on_start(id);
  for (Pipe& pipe : pipes) pipe.theirs = Descriptor();
  const Deadline deadline = process.timeout ? Deadline(Clock::now() + *process.timeout) : std::nullopt;
  const Pause pause;
  const bool in_time = exchange(pipes, deadline) && child.wait(deadline);
  if (!in_time) child.kill();

  ProcessResult result{child.status(), !in_time, std::move(pipes[1].received), std::move(pipes[2].received)};
  for (size_t fd = 3; fd < pipes.size(); ++fd) result.extra.push_back(std::move(pipes[fd].received));
  return result;
}

std::vector<std::string> split_command(std::string_view command) {
  std::vector<std::string> words;
  char quote = 0;
  bool between_words = true;
  for (size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    const bool separates = quote == 0 && is_space(c);
    if (std::exchange(between_words, separates) && !separates) words.emplace_back();
    if (c == '\\' && quote != '\'' && i + 1 < command.size()) {
      words.back() += command[++i];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (!separates) {
      words.back() += c;
    }
  }
  return words;
}

std::optional<std::string> find_program(std::string_view name) {
  const std::string folders = environment("PATH").value_or("/usr/bin:/bin");
  for (const std::string_view folder : split(folders, ":")) {
    std::string path = path_from(folder.empty() ? "." : folder, name);
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    if (text.find('\0') != std::string::npos) {
      throw Error({.summary = "a program's arguments and environment cannot hold a NUL byte",
                   .hint = "encode the value with base64encode(), or hand it over in a file"});
    }
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::string_view why_unrunnable(const std::string& program, int failure, std::string_view folder) {
  const std::string path =
      program.find('/') == std::string::npos ? find_program(program).value_or("") : path_from(folder, program);
  std::array<char, 256> buffer{};
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const ssize_t count = file ? ::pread(file.get(), buffer.data(), buffer.size(), 0) : 0;
  const std::string_view start(buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)));
  if (start.starts_with(kByteOrderMark)) return "it starts with a byte-order mark, which hides its #! line";
  if (start.starts_with("#!") && start.substr(0, start.find('\n')).ends_with('\r')) {
    return "its #! line ends in CRLF, where Linux needs LF";
  }
  return std::strerror(failure);
}

}  // namespace inlay
