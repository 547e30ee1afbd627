#pragma once
#include <string>
#include <string_view>

namespace inlay::watch {

/// Tells systemd how the service is doing, as sd_notify does. Without `NOTIFY_SOCKET` it does nothing.
class Systemd {
 public:
  /// Takes the variable out of the environment, so that no command speaks in inlay's name. Call it before any thread
  /// runs.
  Systemd();

  void ready() const { send("READY=1"); }
  void reloading() const;
  void stopping() const { send("STOPPING=1"); }
  /// The line that `systemctl status` shows.
  void set_status(const std::string& status);

 private:
  void send(std::string_view message) const;

  std::string socket_;
  std::string status_;
};

}  // namespace inlay::watch
