#pragma once

#include <chrono>
#include <csignal>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "exec/child.h"

/// How the watcher and its init system talk: signals come in, and notifications go out.
namespace inlay::watch {

/// Takes signals as they come, in place of their usual effects. They stay blocked for the rest of the process, so that
/// none can end it before its leases are revoked. Make this before any thread runs.
class Signals {
 public:
  /// SIGCHLD is taken too.
  explicit Signals(sigset_t signals);

  /// This descriptor is readable when there is something to take.
  int descriptor() const { return descriptor_.get(); }
  std::vector<exec::ReceivedSignal> take() const;
  /// Lets a signal have its usual effect again.
  static void release(int signal);

 private:
  Descriptor descriptor_;
};

/// A file that holds our process id for as long as this lives.
class PidFile {
 public:
  explicit PidFile(std::string path);
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;
  ~PidFile();

 private:
  std::string path_;
};

/// Tells systemd how the service is doing, as sd_notify does. Without `NOTIFY_SOCKET` it does nothing.
class Systemd {
 public:
  /// Takes the variable out of the environment, so that no command speaks in inlay's name. Call it before any thread
  /// runs.
  Systemd();

  bool is_listening() const { return !socket_.empty(); }
  /// Keeps the start from timing out for this long from now.
  void extend_timeout(std::chrono::microseconds length) const;
  void ready() const { send("READY=1"); }
  void reloading() const;
  void stopping() const { send("STOPPING=1"); }
  /// Sets the line that `systemctl status` shows.
  void set_status(const std::string& status);

 private:
  void send(std::string_view message) const;

  std::string socket_;
  std::string status_;
};

}  // namespace inlay::watch
