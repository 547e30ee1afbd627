#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::gotpl {

struct Delimiters {
  std::string left = "{{";
  std::string right = "}}";

  auto operator<=>(const Delimiters&) const = default;
};

struct Lexeme {
  enum class Kind {
    kText,  ///< What stands outside the actions.
    kOpen,
    kClose,
    kComment,
    kSpace,
    kString,  ///< With its quotes or backquotes.
    kWord,    ///< A keyword, function, variable or number, with any fields that follow it.
    kOther,
  };

  Kind kind;
  std::string_view text;

  /// What stands between a string's quotes, with its escapes.
  std::string_view contents() const { return text.substr(1, text.size() - 2); }
};

/// Cuts a template into lexemes that make up all of it, however faulty it is. The lexeme of a delimiter includes its
/// trim marker.
class TemplateScanner {
 public:
  /// Both must outlive the scanner.
  TemplateScanner(std::string_view source, const Delimiters& delimiters) : rest_(source), delimiters_(delimiters) {}

  /// Nothing at the end.
  std::optional<Lexeme> next();

 private:
  std::string_view rest_;
  const Delimiters& delimiters_;
  bool in_action_ = false;
};

std::vector<Lexeme> scan(std::string_view source, const Delimiters& delimiters);

}  // namespace inlay::gotpl
