#include "exec/child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/strings.h"

namespace inlay::exec {
namespace {

constexpr int kSignalled = 128;

/// Holds back, and gives, the signals that the watcher takes.
sigset_t hold_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPWR, SIGWINCH, SIGCHLD, SIGPIPE}) {
    sigaddset(&signals, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&signals, signal);
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If our parent ignored it, the status would be lost.
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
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

Child::Child(const std::vector<std::string>& argv, const Environment& environment, const Secrets& secrets)
    : signals_(hold_signals()), streams_(secrets), id_(spawn(argv, environment, streams_)) {
  streams_.start(id_);
  watcher_ = std::jthread([this] { watch_signals(); });
}

Child::~Child() { send(SIGKILL); }

std::optional<int> Child::wait(std::optional<Clock::time_point> deadline) {
  std::unique_lock lock(mutex_);
  const auto has_ended = [&] { return status_.has_value(); };
  owner_is_waiting_ = true;
  if (deadline) {
    ended_.wait_until(lock, *deadline, has_ended);
  } else {
    ended_.wait(lock, has_ended);
  }
  owner_is_waiting_ = false;
  return status_;
}

void Child::send(int signal) {
  const std::scoped_lock lock(mutex_);
  if (!status_) ::kill(id_, signal);
}

int Child::stop(int signal, Clock::duration patience) {
  send(signal);
  if (!wait(Clock::now() + patience)) send(SIGKILL);
  return wait().value_or(1);
}

bool Child::was_told_to_end() {
  const std::scoped_lock lock(mutex_);
  return told_to_end_;
}

void Child::watch_signals() {
  while (!reap()) {
    siginfo_t signal{};
    if (::sigwaitinfo(&signals_, &signal) > 0) pass_on(signal);
  }
}

void Child::pass_on(const siginfo_t& signal) {
  const int number = signal.si_signo;
  if (number == SIGCHLD || number == SIGPIPE) return;
  if (number == SIGWINCH) streams_.copy_window_size();
  if (number == SIGINT || number == SIGQUIT || number == SIGTERM) {
    const std::scoped_lock lock(mutex_);
    told_to_end_ = true;
  }
  // The terminal sends Ctrl-C to our whole process group, so the child has had its own.
  const bool was_typed = signal.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
  if (!was_typed || ::getpgid(id_) != ::getpgrp()) send(number);
}

bool Child::reap() {
  const std::scoped_lock lock(mutex_);
  const pid_t wanted = owner_is_waiting_ && ::getpid() == 1 ? -1 : id_;
  int status = 0;
  for (pid_t found = 0; (found = ::waitpid(wanted, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (found != id_) continue;
    if (WIFSTOPPED(status)) {
      if (streams_.is_interactive()) suspend_with_child();
      continue;
    }
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status);
    ended_.notify_all();
    break;
  }
  return status_.has_value();
}

void Child::suspend_with_child() {
  streams_.release_keyboard();
  static_cast<void>(::raise(SIGTSTP));  // It returns once the shell lets us go on.
  streams_.take_keyboard();
  streams_.copy_window_size();
  ::kill(-id_, SIGCONT);
}

}  // namespace inlay::exec
