#pragma once
#include <string>
#include <string_view>

namespace inlay {

/// Finds the known name that a mistyped one is closest to, for `Diagnostic::suggestion`.
class Suggester {
 public:
  explicit Suggester(std::string_view typed);

  void consider(std::string_view known);
  /// The result of `best` is empty when nothing was close.
  const std::string& best() const { return best_; }

 private:
  std::string typed_;
  std::string best_;
  size_t distance_to_beat_;
};

template <typename Names>
std::string suggest(std::string_view typed, const Names& known) {
  Suggester suggester(typed);
  for (const auto& name : known) suggester.consider(name);
  return suggester.best();
}

}  // namespace inlay
