#pragma once

#include <string>
#include <string_view>

#include "base/file.h"

/// How the watcher and its init system talk: signals come in, and notifications go out.
namespace inlay::watch {

/// Catches SIGHUP, SIGINT and SIGTERM for the rest of the process. The same request to stop, made twice, ends the
/// process at once.
class Signals {
 public:
  struct Received {
    bool reload = false;
    bool stop = false;
  };

  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  /// This descriptor is readable when there is something to take.
  int descriptor() const { return reading_.get(); }
  Received take() const;

 private:
  Descriptor reading_;
  Descriptor writing_;
};

/// Tells systemd how the service is doing, as sd_notify does. Without `NOTIFY_SOCKET` it does nothing.
class Systemd {
 public:
  /// Takes the variable out of the environment, so that no command speaks in inlay's name. Call it before any thread
  /// runs.
  Systemd();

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
