#pragma once
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "value/value.h"

namespace inlay::watch {

enum class LogLevel { kInfo, kWarning, kError };

/// One entry of the log. It holds no secret.
struct LogEvent {
  /// The name is one of those that docs/watch.md lists.
  Literal name;
  std::string message;
  std::vector<Entry> fields;
  LogLevel level = LogLevel::kInfo;
};

/// Passes events on, and reports a lasting problem only once.
class Log {
 public:
  /// If there is a `write_diagnostic`, it gets problems and warnings as they are, in place of their events.
  explicit Log(std::function<void(const LogEvent&)> write, std::function<void(const Diagnostic&)> write_diagnostic = {})
      : write_(std::move(write)), write_diagnostic_(std::move(write_diagnostic)) {}

  void say(const LogEvent& event) const { write_(event); }
  void report(const Diagnostic& diagnostic) const;
  void warn_once(Diagnostic warning);

  /// Takes all that is wrong at present. Reports what is new, and says when all is well again. Gives how many distinct
  /// problems there are.
  size_t set_problems(std::span<const Diagnostic> problems);
  /// How many problems have ever been new.
  size_t problems_seen() const { return problems_seen_; }

 private:
  std::function<void(const LogEvent&)> write_;
  std::function<void(const Diagnostic&)> write_diagnostic_;
  std::set<std::string> warned_;
  std::set<std::string> problems_;
  size_t problems_seen_ = 0;
};

}  // namespace inlay::watch
