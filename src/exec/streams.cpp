#include "exec/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace inlay::exec {
namespace {

using std::chrono::steady_clock;
using Buffer = std::array<char, size_t{64} << 10U>;

/// How long after the child's end the programs that it left behind may still write.
constexpr std::chrono::milliseconds kGrace(1000);
/// This is more than a pipe or a terminal holds, so what the child itself wrote is passed on however slow our reader
/// is.
constexpr size_t kMostBuffered = size_t{1} << 20U;

bool lead_to_one_place(int first, int second) {
  struct stat one{};
  struct stat other{};
  return ::fstat(first, &one) == 0 && ::fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

/// Gives zeroes for a descriptor that is closed.
struct stat status_of(int fd) {
  struct stat status{};
  ::fstat(fd, &status);
  return status;
}

/// Some shells, and systemd's journal, join programs with sockets.
bool is_pipe(const struct stat& status) { return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode); }

bool is_null_device(const struct stat& status) {
  struct stat null{};
  return S_ISCHR(status.st_mode) && ::stat("/dev/null", &null) == 0 && null.st_rdev == status.st_rdev;
}

/// Waits until `fd` is ready, and gives false if `ended` becomes readable first.
bool is_ready_before(int fd, short events, int ended) {
  std::array<pollfd, 2> watched = {{{fd, events, 0}, {ended, POLLIN, 0}}};
  while (::poll(watched.data(), watched.size(), -1) < 0 && errno == EINTR) {
  }
  return watched[1].revents == 0;
}

/// Gives false once the reader has gone, or `ended` is readable. A descriptor may be one that does not block.
bool send(int fd, std::string_view bytes, int ended = -1) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if ((errno != EAGAIN && errno != EINTR) || !is_ready_before(fd, POLLOUT, ended)) {
      return false;
    }
  }
  return true;
}

/// Gives nothing at the end, which a pseudo-terminal reports as an error.
std::optional<std::string_view> receive(int fd, Buffer& buffer) {
  const ssize_t count = ::read(fd, buffer.data(), buffer.size());
  if (count > 0) return std::string_view(buffer.data(), static_cast<size_t>(count));
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::string_view();
  return std::nullopt;
}

Descriptor open_to_append(const std::string& path) {
  if (path.empty()) return Descriptor();
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0600));
  if (!file) throw_errno("cannot write a file", path, "check that its folder exists, and that you may write there");
  // The descriptor must not take the place of a standard stream that is closed.
  return Descriptor(::fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

}  // namespace

Streams::Streams(const OutputPaths& paths, const MaskedSecrets* secrets)
    : secrets_(secrets), files_{open_to_append(paths.out), open_to_append(paths.err)} {
  if (secrets == nullptr) return;
  if (lead_to_one_place(destination_of(STDOUT_FILENO), destination_of(STDERR_FILENO))) {
    lines_.push_back({{STDOUT_FILENO, STDERR_FILENO}});
  } else {
    lines_.push_back({{STDOUT_FILENO}});
    lines_.push_back({{STDERR_FILENO}});
  }
  for (OutputRelay& line : lines_) {
    std::array<int, 2> ends{};
    if (::isatty(destination_of(line.descriptors.front())) == 1) {
      open_terminal(line);
    } else if (::pipe2(ends.data(), O_CLOEXEC) == 0) {
      line.ours = Descriptor(ends[0]);
      line.theirs = Descriptor(ends[1]);
    }
    if (!line.theirs)
      throw_errno("cannot mask the program's output", "no pipe or terminal", "turn that off with -mask=false");
  }
  ended_ = Descriptor(::eventfd(0, EFD_CLOEXEC));
  if (!ended_) throw_errno("cannot mask the program's output", "eventfd", "turn that off with -mask=false");
  copy_window_size();
}

int Streams::destination_of(int stream) const {
  const Descriptor& file = stream == STDOUT_FILENO ? files_.front() : files_.back();
  return file ? file.get() : stream;
}

void Streams::stop() {
  if (threads_.empty()) return;
  ::eventfd_write(ended_.get(), 1);
  threads_.clear();
  release_keyboard();
}

OutputFaults Streams::finish() {
  stop();
  return {loss(), alteration()};
}

MaskingEffect Streams::alteration() const {
  // A file that is appended to is a log.
  if (lines_.empty() || files_.front()) return MaskingEffect::kHarmless;
  const OutputRelay& line = lines_.front();
  const struct stat out = status_of(STDOUT_FILENO);
  if (!line.was_masked || line.is_terminal || is_null_device(out)) return MaskingEffect::kHarmless;
  if (line.had_nul) return MaskingEffect::kDamaging;
  // What is mixed with standard error is a log.
  if (lines_.size() == 1) return MaskingEffect::kHarmless;
  if (is_pipe(out)) return is_pipe(status_of(STDERR_FILENO)) ? MaskingEffect::kDoubtful : MaskingEffect::kDamaging;
  return S_ISREG(out.st_mode) ? MaskingEffect::kDamaging : MaskingEffect::kHarmless;
}

std::optional<Diagnostic> Streams::loss() const {
  for (const OutputRelay& line : lines_) {
    // A reader that has gone, or never was there, has lost nothing that it wanted.
    if (line.failure == 0 || line.failure == EPIPE || line.failure == EBADF || line.is_terminal) continue;
    return Diagnostic{
        .summary = "some of the program's output could not be written",
        .detail = fmt::format("standard {}: {}", line.descriptors.front() == STDOUT_FILENO ? "output" : "error",
                              std::strerror(line.failure)),
        .hint = "what was written is not whole: make room, and run it again"};
  }
  return std::nullopt;
}

void Streams::open_terminal(OutputRelay& line) {
  const int real = destination_of(line.descriptors.front());
  line.is_terminal = true;
  line.ours = Descriptor(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
  std::array<char, 64> path{};
  if (!line.ours || ::unlockpt(line.ours.get()) != 0 || ::ptsname_r(line.ours.get(), path.data(), path.size()) != 0)
    return;
  line.theirs = Descriptor(::open(path.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));

  termios modes{};
  ::tcgetattr(real, &modes);
  if (real == STDOUT_FILENO && lead_to_one_place(STDIN_FILENO, real) && ::tcgetpgrp(real) == ::getpgrp()) {
    terminal_path_ = path.data();
    modes_ = modes;
  } else {
    modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);  // The real terminal still turns \n into \r\n.
  }
  ::tcsetattr(line.theirs.get(), TCSANOW, &modes);
}

bool Streams::connect() const {
  const auto put = [](int from, int to) { return (from == to ? ::fcntl(to, F_SETFD, 0) : ::dup2(from, to)) >= 0; };
  if (is_interactive()) {
    // Opening the terminal makes it the controlling terminal of the new session.
    const int terminal = ::setsid() < 0 ? -1 : ::open(terminal_path_.c_str(), O_RDWR | O_CLOEXEC);
    if (terminal < 0 || !put(terminal, STDIN_FILENO)) return false;
  }
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (destination_of(stream) != stream && !put(destination_of(stream), stream)) return false;
  }
  for (const OutputRelay& line : lines_) {
    for (const int fd : line.descriptors) {
      if (!put(line.theirs.get(), fd)) return false;
    }
  }
  return true;
}

void Streams::start(pid_t child) {
  take_keyboard();
  for (OutputRelay& line : lines_) {
    line.theirs = Descriptor();
    threads_.emplace_back([this, &line] { relay_output(line); });
  }
  if (is_interactive()) threads_.emplace_back([this, child] { relay_keyboard(child); });
}

void Streams::copy_window_size() const {
  for (const OutputRelay& line : lines_) {
    winsize size{};
    if (line.is_terminal && ::ioctl(destination_of(line.descriptors.front()), TIOCGWINSZ, &size) == 0)
      ::ioctl(line.ours.get(), TIOCSWINSZ, &size);
  }
}

void Streams::take_keyboard() const {
  if (!is_interactive()) return;
  termios raw = modes_;
  ::cfmakeraw(&raw);
  ::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

void Streams::release_keyboard() const {
  if (is_interactive()) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &modes_);
}

void Streams::relay_output(OutputRelay& line) const {
  const int from = line.ours.get();
  const int to = destination_of(line.descriptors.front());
  Masker masker(*secrets_);
  Buffer buffer{};
  size_t total = 0;
  const auto show = [&](std::string_view bytes) {
    if (!send(to, bytes)) line.failure = errno;
    return line.failure == 0;
  };
  const auto pass = [&] {
    const std::optional<std::string_view> bytes = receive(from, buffer);
    total += bytes ? bytes->size() : 0;
    line.had_nul = line.had_nul || (bytes && bytes->find('\0') != std::string_view::npos);
    return bytes && show(masker.feed(*bytes));
  };

  bool is_open = true;
  while (is_open && is_ready_before(from, POLLIN, ended_.get())) is_open = pass();
  const steady_clock::time_point deadline = steady_clock::now() + kGrace;
  total = 0;
  while (is_open) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now()).count();
    pollfd watched{from, POLLIN, 0};
    is_open =
        (left > 0 || total < kMostBuffered) && ::poll(&watched, 1, left > 0 ? static_cast<int>(left) : 0) > 0 && pass();
  }
  show(masker.finish());
  line.was_masked = masker.has_masked();
  if (!line.is_terminal) line.ours = Descriptor();  // If our reader has gone, the child now learns of it.
}

void Streams::relay_keyboard(pid_t child) const {
  const int terminal = lines_.front().ours.get();
  Buffer buffer{};
  while (is_ready_before(STDIN_FILENO, POLLIN, ended_.get())) {
    const std::optional<std::string_view> keys = receive(STDIN_FILENO, buffer);
    if (!keys || !send(terminal, *keys, ended_.get())) return;
    // The kernel does not suspend a session's leader, since it sees no shell above it.
    termios modes{};
    const bool suspends = ::tcgetattr(terminal, &modes) == 0 && (modes.c_lflag & ISIG) != 0 && keys->size() == 1 &&
                          static_cast<cc_t>(keys->front()) == modes.c_cc[VSUSP];
    if (suspends && ::tcgetpgrp(terminal) == child) ::kill(-child, SIGSTOP);
  }
}

}  // namespace inlay::exec
