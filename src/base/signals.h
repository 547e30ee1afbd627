#pragma once
#include <array>
#include <csignal>
#include <initializer_list>

namespace inlay {

/// These are the signals by which a user or a supervisor ends a program.
inline constexpr std::array kEndingSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// This is for a forked helper, since a signal that is sent to every process of our name is not meant for it.
inline void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

/// Holds signals back from this thread for as long as it lives.
class BlockedSignals {
 public:
  explicit BlockedSignals(std::initializer_list<int> signals) {
    sigemptyset(&blocked_);
    for (const int signal : signals) sigaddset(&blocked_, signal);
    ::pthread_sigmask(SIG_BLOCK, &blocked_, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  static BlockedSignals that_end_a_program() {
    const auto [hangup, interrupt, quit, terminate] = kEndingSignals;
    return BlockedSignals({hangup, interrupt, quit, terminate});
  }

  /// Drops one that has arrived, so that it is never delivered.
  void discard() const {
    const timespec now{};
    ::sigtimedwait(&blocked_, nullptr, &now);
  }

 private:
  sigset_t blocked_;
  sigset_t before_;
};

}  // namespace inlay
