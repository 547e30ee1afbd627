#pragma once
#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"

namespace inlay {

/// Text fixed at compile time, which therefore holds no secret.
class Literal {
 public:
  constexpr Literal() = default;
  consteval Literal(const char* text) : text_(text) {}

  constexpr std::string_view view() const { return text_; }

 private:
  std::string_view text_;
};

/// Decides what `try`, `can` and `default` may catch: the first two.
enum class Cause {
  kInvalid,      ///< The input is wrong.
  kAbsent,       ///< A source answered that it has no such thing.
  kUnavailable,  ///< A source refused or gave no answer, or no key fits.
  kMistake,      ///< The file is wrong whatever the data, as when it calls a function that does not exist.
  kLimit,        ///< Past one of `base/limits.h`.
};

enum class Severity { kError, kWarning };

/// What went wrong, where, and what to do. Data goes only in `detail`, `suggestion` and `notes`, which are withheld
/// when an input was secret.
struct Diagnostic {
  Literal summary;
  Range where;
  std::string detail;
  /// The name that the user probably meant: see `base/suggest.h`.
  std::string suggestion;
  Literal hint;
  std::vector<std::string> notes;
  Cause cause = Cause::kInvalid;
  Severity severity = Severity::kError;
};

/// One or more diagnostics. Only `cli` prints them.
class Error : public std::exception {
 public:
  explicit Error(Diagnostic diagnostic);
  /// `diagnostics` is not empty.
  static Error all(std::vector<Diagnostic> diagnostics);

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  std::vector<Diagnostic>& diagnostics() { return diagnostics_; }
  const Diagnostic& first() const { return diagnostics_.front(); }
  Cause cause() const { return first().cause; }
  bool catchable() const { return cause() == Cause::kInvalid || cause() == Cause::kAbsent; }

  /// Gives `where` to the diagnostics that have no place yet.
  void locate(const Range& where);
  /// Adds a line to each diagnostic, such as the include that led there.
  void note(const std::string& text);

  /// The first summary.
  const char* what() const noexcept override;

 private:
  std::vector<Diagnostic> diagnostics_;
};

/// Runs `body`, and gives `where` to each of its errors that has no place yet.
template <typename Body>
auto locating(const Range& where, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.locate(where);
    throw;
  }
}

/// Throws for a failed system call: `subject`, mostly a path, with the text of `errno`.
[[noreturn]] void throw_errno(Literal summary, std::string_view subject, Literal hint = {});

[[noreturn]] void refuse_past_limit(Literal summary, size_t limit, std::string_view unit, const Range& where = {});

}  // namespace inlay
