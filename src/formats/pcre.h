#pragma once
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/functional.h"
#include "base/limits.h"

namespace inlay::formats {

/// A regular expression in Python's syntax, run by PCRE2. It backtracks, so its work is counted and limited.
class Pcre {
 public:
  /// The whole match, then each group, as views of the text. A group that took no part has a null `data()`.
  using Groups = std::vector<std::string_view>;

  struct Flags {
    bool ignore_case;
    bool multiline;
  };
  /// These stand for Python's `search`, `match` and `fullmatch`.
  enum class Anchor { kAnywhere, kStart, kWhole };

  /// Recent patterns are compiled only once. Throws an Error with no place.
  explicit Pcre(std::string_view pattern, Flags flags = {});

  /// The searches throw for text that is not UTF-8.
  std::optional<Groups> find(std::string_view text, Anchor anchor = Anchor::kAnywhere);
  /// Each match in turn, as Python finds them, for as long as `visit` gives true.
  void find_each(std::string_view text, FunctionRef<bool(const Groups&)> visit);

  size_t group_count() const;
  std::optional<size_t> group_named(std::string_view name) const;
  /// The work of all searches with this object so far.
  size_t steps() const { return steps_.used(); }

 private:
  struct Compiled;
  class Search;

  std::shared_ptr<const Compiled> compiled_;
  Budget steps_{20'000'000, "a regular expression does too much work", "steps"};
};

}  // namespace inlay::formats
