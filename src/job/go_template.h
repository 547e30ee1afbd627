#pragma once
#include <string>
#include <string_view>
#include <vector>

/// The syntax of Go's text/template, in which Nomad's templates are written.
namespace inlay::job::go {

struct Delimiters {
  std::string left = "{{";
  std::string right = "}}";
};

struct Token {
  enum class Kind {
    kText,  ///< Outside the actions.
    kOpen,
    kClose,
    kComment,
    kSpace,
    kString,  ///< With its quotes or backquotes.
    kWord,    ///< A keyword, function, field, variable or number.
    kOther,
  };

  Kind kind;
  std::string_view text;

  /// `contents` gives what stands between a string's quotes, with its escapes.
  std::string_view contents() const { return text.substr(1, text.size() - 2); }
};

/// The tokens make up all of `source`, however faulty it is. An open or close token includes its trim marker.
std::vector<Token> scan(std::string_view source, const Delimiters& delimiters);

}  // namespace inlay::job::go
