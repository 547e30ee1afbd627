#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"

namespace inlay::formats {

enum class DotenvDialect {
  kCommon,  ///< `export`, quotes and comments after a value, as Compose reads them. Nothing is expanded.
  /// All that follows the `=` is the value, and `\n` is a line end. A value that is wholly in quotes is read as above.
  kSops,
};

struct EnvVariable {
  std::string name;
  std::string value;
  /// The place of the name.
  Range where;
};

struct WrittenVariable : EnvVariable {
  /// The offsets of the value as it is written, with its quotes and without a comment.
  size_t begin = 0;
  size_t end = 0;
};

/// Gives the variables in the order of the file. An error has a place and never quotes the text.
std::vector<EnvVariable> parse_dotenv(const SourcePtr& source, DotenvDialect dialect);
std::vector<WrittenVariable> parse_dotenv_as_written(const SourcePtr& source, DotenvDialect dialect);

/// Writes `value` on one line, so that `DotenvDialect::kCommon` reads it back.
std::string quote_dotenv(std::string_view value);
/// Does as `quote_dotenv`, always in double quotes.
std::string double_quote_dotenv(std::string_view value);

/// Gives what `DotenvDialect::kSops` makes of all that follows a `=`.
std::string sops_dotenv_value(std::string_view written);

/// SOPS's dialect cannot write a backslash before an `n`. Such a value is shown in quotes that are no part of it, with
/// this comment after them.
inline constexpr std::string_view kLiteralComment = " # literal";
/// Gives the value of a text that ends in `kLiteralComment`, and nothing for any other.
std::optional<std::string> literal_dotenv_value(std::string_view written);

}  // namespace inlay::formats
