#pragma once
#include <string>
#include <string_view>
#include <vector>

/// Finds secrets that carry no mark, by their names and their looks. `job check` warns of them, and a plan hides them.
namespace inlay::job {

struct ClearSecret {
  enum class Kind { kNamed, kUrlPassword, kPrivateKey };

  Kind kind;
  size_t begin;
  size_t end;
  /// The credential's name, for `Kind::kNamed`.
  std::string name;
};

/// Gives the secrets in `text`, in order and apart from one another. `name` is the key that all of `text` stands under,
/// and may be empty. Inside the text it knows `NAME=VALUE`, `NAME: VALUE` and their quoted forms. A reference such as
/// `${NAME}` or `{{ .Name }}`, a switch such as `true`, and the path of a file are no secrets.
std::vector<ClearSecret> find_clear_secrets(std::string_view name, std::string_view text);

/// Gives `text` with `kHidden` in place of each of those.
std::string without_clear_secrets(std::string_view name, std::string_view text);

}  // namespace inlay::job
