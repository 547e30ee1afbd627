#include "formats/dotenv.h"

#include <algorithm>

#include "base/error.h"
#include "base/item_count.h"
#include "base/strings.h"

namespace inlay::formats {
namespace {

constexpr std::string_view kBlanks = " \t\r";

class Parser {
 public:
  Parser(const SourcePtr& source, DotenvDialect dialect)
      : source_(source),
        dialect_(dialect),
        rest_(without_byte_order_mark(source->text())),
        has_cr_line_ends_(has_cr_line_ends(rest_)) {}

  std::vector<Assignment> parse() && {
    std::vector<Assignment> all;
    ItemCount count;
    while (!(rest_ = trim_start(rest_)).empty()) {
      if (rest_.starts_with('#')) {
        take_line();
        continue;
      }
      const std::string_view name = take_name();
      const auto begin = static_cast<size_t>(name.data() - source_->text().data());
      count.add(source_, begin);
      all.push_back({std::string(name), take_value(), Range::of(source_, begin, begin + name.size())});
    }
    return all;
  }

 private:
  Range here() const {
    const size_t offset = source_->text().size() - rest_.size();
    return Range::of(source_, offset, offset);
  }

  std::string_view take_line() {
    const std::string_view line =
        rest_.substr(0, rest_.find_first_of(dialect_ == DotenvDialect::kSops ? "\n" : "\r\n"));
    rest_.remove_prefix(line.size());
    return trim_end(line, "\r");
  }

  std::string_view take_name() {
    const size_t equals = rest_.find_first_of("=\r\n");
    std::string_view name = trim(rest_.substr(0, equals));
    if (name.starts_with("export ") || name.starts_with("export\t")) name = trim(name.substr(sizeof "export"));
    if (equals == std::string_view::npos || rest_[equals] != '=' || name.empty() ||
        std::ranges::any_of(name, is_space)) {
      throw Error({.summary = "a line of a dotenv file is not NAME=VALUE",
                   .where = here(),
                   .hint = "put a value of several lines in quotes, and start a comment with #"});
    }
    rest_.remove_prefix(equals + 1);
    return name;
  }

  std::string take_value() {
    if (dialect_ == DotenvDialect::kSops) return replace_all(take_line(), "\\n", "\n");
    if (const std::string_view start = trim_start(rest_, kBlanks); start.starts_with('"') || start.starts_with('\'')) {
      rest_ = start;
      return take_quoted();
    }
    const std::string_view line = take_line();
    return std::string(trim(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
  }

  std::string take_quoted() {
    const Range opening = here();
    const char quote = take_byte();
    std::string value;
    while (!rest_.starts_with(quote)) {
      if (rest_.empty())
        throw Error(
            {.summary = "a quote in a dotenv file is never closed", .where = opening, .hint = "add the closing quote"});
      char byte = take_byte();
      if (byte == '\r' && rest_.starts_with('\n')) continue;
      if (byte == '\r' && has_cr_line_ends_) byte = '\n';
      value += byte == '\\' && quote == '"' ? take_escape() : byte;
    }
    take_byte();
    const Range after = here();
    if (const std::string_view more = trim(take_line()); !more.empty() && !more.starts_with('#')) {
      throw Error({.summary = "text follows the closing quote in a dotenv file",
                   .where = after,
                   .hint = R"(put the whole value in double quotes, with \" for each quote inside it)"});
    }
    return value;
  }

  /// A backslash before any other character stays.
  char take_escape() {
    constexpr std::string_view kWritten = "nrt\"\\$";
    constexpr std::string_view kMeant = "\n\r\t\"\\$";
    const size_t which = rest_.empty() ? std::string_view::npos : kWritten.find(rest_.front());
    if (which == std::string_view::npos) return '\\';
    take_byte();
    return kMeant[which];
  }

  char take_byte() {
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return byte;
  }

  const SourcePtr& source_;
  DotenvDialect dialect_;
  std::string_view rest_;
  bool has_cr_line_ends_;
};

}  // namespace

std::vector<Assignment> parse_dotenv(const SourcePtr& source, DotenvDialect dialect) {
  refuse_utf16(*source);
  return Parser(source, dialect).parse();
}

}  // namespace inlay::formats
