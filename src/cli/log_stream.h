#pragma once
#include <string>
#include <string_view>

namespace inlay::cli {

/// Standard error, for a command that must go on renewing leases though nobody reads it. A failure to write is passed
/// over, since there is nowhere else to say so.
class LogStream {
 public:
  LogStream() = default;
  LogStream(const LogStream&) = delete;
  LogStream& operator=(const LogStream&) = delete;
  /// Waits for the reader to take what was kept.
  ~LogStream();

  /// Waits at most a second for a reader that has stopped, and not again until it goes on. What cannot be written is
  /// kept for the next call, up to a limit.
  void write(std::string_view lines);

 private:
  /// Each wait for the reader takes at most `patience_ms`, or has no end if that is negative.
  void flush(int patience_ms);

  std::string unwritten_;
};

}  // namespace inlay::cli
