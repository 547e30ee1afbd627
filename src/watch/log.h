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

enum class Level { kInfo, kWarning, kError };

/// One entry of the log. It holds no secret.
struct Event {
  /// One of those that docs/watch.md lists.
  Literal name;
  std::string message;
  std::vector<Entry> fields;
  Level level = Level::kInfo;
};

/// Passes events on, and sees to it that what lasts is said once.
class Log {
 public:
  explicit Log(std::function<void(const Event&)> write) : write_(std::move(write)) {}

  void say(const Event& event) const { write_(event); }
  void report(const Diagnostic& diagnostic) const;
  void warn_once(Diagnostic warning);

  /// Takes all that is wrong at present. Reports what is new, and says when all is well again. Gives how many distinct
  /// problems there are.
  size_t set_problems(std::span<const Diagnostic> problems);
  /// How many were ever new.
  size_t problems_seen() const { return problems_seen_; }

 private:
  std::function<void(const Event&)> write_;
  std::set<std::string> warned_;
  std::set<std::string> problems_;
  size_t problems_seen_ = 0;
};

}  // namespace inlay::watch
