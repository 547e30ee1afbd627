#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::formats {

/// A regular expression in Go's syntax (RE2). It matches in linear time, is cheap to copy and is safe to share between
/// threads.
class Regex {
 public:
  /// The whole match, then each group, as views of the text. A group that took no part has a null `data()`.
  using Groups = std::vector<std::string_view>;

  /// Recent patterns are compiled only once. Throws an Error with no place.
  explicit Regex(std::string_view pattern);

  /// `search` says whether it matches anywhere in `text`.
  bool search(std::string_view text) const;
  /// `matches` says whether it matches all of `text`.
  bool matches(std::string_view text) const;
  /// The first match that starts at byte `from` or later.
  std::optional<Groups> find(std::string_view text, size_t from = 0) const;

  /// `replace_all` is Go's ReplaceAllString: `$1`, `${1}`, `$name` and `${name}` are groups, and `$$` is a dollar sign.
  /// The result stays within `limits::kTextBytes`.
  std::string replace_all(std::string_view text, std::string_view replacement) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace inlay::formats
