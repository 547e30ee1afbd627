#include "formats/dotenv.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"

namespace inlay::formats {
namespace {

constexpr std::string_view kBlanks = " \t\r";
/// What follows a backslash in double quotes, and what it stands for. A backslash before any other character stays.
constexpr std::string_view kWrittenEscapes = "nrt\"\\$";
constexpr std::string_view kMeantEscapes = "\n\r\t\"\\$";

bool starts_with_quote(std::string_view text) { return text.starts_with('"') || text.starts_with('\''); }

/// Takes a value in quotes off the front of `rest`. It gives nothing if the quote is never closed.
std::optional<std::string> take_quoted(std::string_view& rest, bool cr_ends_lines) {
  const char quote = rest.front();
  std::string value;
  for (size_t at = 1; at < rest.size(); ++at) {
    const char byte = rest[at];
    if (byte == quote) {
      rest.remove_prefix(at + 1);
      return value;
    }
    const std::string_view next = rest.substr(at + 1, 1);
    const size_t escape =
        byte == '\\' && quote == '"' && !next.empty() ? kWrittenEscapes.find(next) : std::string::npos;
    if (escape != std::string::npos) {
      value += kMeantEscapes[escape];
      ++at;
    } else if (byte != '\r' || next != "\n") {
      value += byte == '\r' && cr_ends_lines ? '\n' : byte;
    }
  }
  return std::nullopt;
}

/// Gives nothing unless one pair of quotes is around all of `written`.
std::optional<std::string> wholly_quoted(std::string_view written) {
  std::optional<std::string> value = starts_with_quote(written) ? take_quoted(written, false) : std::nullopt;
  return written.empty() ? value : std::nullopt;
}

class DotenvParser {
 public:
  DotenvParser(const SourcePtr& source, DotenvDialect dialect)
      : source_(source), dialect_(dialect), rest_(source->text()), cr_ends_lines_(has_cr_line_ends(rest_)) {}

  std::vector<WrittenVariable> parse() && {
    std::vector<WrittenVariable> all;
    ItemCount count;
    while (!(rest_ = trim_start(rest_)).empty()) {
      if (rest_.starts_with('#')) {
        take_line();
        continue;
      }
      const std::string_view name = take_name();
      count.add(source_, offset(name));
      all.push_back({{std::string(name), {}, Range::of(source_, offset(name), offset(name) + name.size())}});
      take_value(all.back());
    }
    return all;
  }

 private:
  size_t offset(std::string_view part) const { return static_cast<size_t>(part.data() - source_->text().data()); }
  Range here() const { return Range::of(source_, offset(rest_), offset(rest_)); }

  std::string_view take_line() {
    const std::string_view line =
        rest_.substr(0, rest_.find_first_of(dialect_ == DotenvDialect::kSops ? "\n" : "\r\n"));
    rest_.remove_prefix(line.size());
    return line.substr(0, trim_end(line, "\r").size());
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

  void take_value(WrittenVariable& variable) {
    const bool is_common = dialect_ == DotenvDialect::kCommon;
    if (is_common && starts_with_quote(trim_start(rest_, " \t"))) return take_quoted_value(variable);
    const std::string_view line = take_line();
    std::string_view written = line;
    if (is_common) written = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))), kBlanks);
    variable.value = is_common ? std::string(written) : sops_dotenv_value(written);
    variable.begin = offset(written.empty() ? line : written);
    variable.end = variable.begin + written.size();
  }

  void take_quoted_value(WrittenVariable& variable) {
    rest_ = trim_start(rest_, " \t");
    variable.begin = offset(rest_);
    std::optional<std::string> value = take_quoted(rest_, cr_ends_lines_);
    const Range after = here();
    if (!value) {
      throw Error(
          {.summary = "a quote in a dotenv file is never closed", .where = after, .hint = "add the closing quote"});
    }
    variable.value = *std::move(value);
    variable.end = after.begin;
    if (const std::string_view more = trim(take_line()); !more.empty() && !more.starts_with('#')) {
      throw Error({.summary = "text follows the closing quote in a dotenv file",
                   .where = after,
                   .hint = R"(put the whole value in double quotes, with \" for each quote inside it)"});
    }
  }

  const SourcePtr& source_;
  DotenvDialect dialect_;
  std::string_view rest_;
  bool cr_ends_lines_;
};

}  // namespace

std::vector<WrittenVariable> parse_dotenv_as_written(const SourcePtr& source, DotenvDialect dialect) {
  refuse_utf16(*source);
  return DotenvParser(source, dialect).parse();
}

std::vector<EnvVariable> parse_dotenv(const SourcePtr& source, DotenvDialect dialect) {
  std::vector<WrittenVariable> written = parse_dotenv_as_written(source, dialect);
  return {std::make_move_iterator(written.begin()), std::make_move_iterator(written.end())};
}

std::string quote_dotenv(std::string_view value) {
  if (value.find_first_of(" \t\n\v\f\r\"'`\\$#") == std::string_view::npos) return std::string(value);
  if (value.find_first_of("'\n\r") == std::string_view::npos) return fmt::format("'{}'", value);
  return double_quote_dotenv(value);
}

std::string double_quote_dotenv(std::string_view value) {
  std::string quoted = "\"";
  for (const char byte : value) {
    const size_t escape = byte == '\t' ? std::string_view::npos : kMeantEscapes.find(byte);
    if (escape != std::string_view::npos) quoted += '\\';
    quoted += escape != std::string_view::npos ? kWrittenEscapes[escape] : byte;
  }
  return quoted + '"';
}

std::string sops_dotenv_value(std::string_view written) {
  written = trim_end(written, "\r");
  if (std::optional<std::string> value = literal_dotenv_value(written)) return *std::move(value);
  if (std::optional<std::string> value = wholly_quoted(written)) return *std::move(value);
  return replace_all(written, "\\n", "\n");
}

std::optional<std::string> literal_dotenv_value(std::string_view written) {
  if (!written.ends_with(kLiteralComment)) return std::nullopt;
  std::optional<std::string> value = wholly_quoted(written.substr(0, written.size() - kLiteralComment.size()));
  return value && value->find("\\n") != std::string::npos ? value : std::nullopt;
}

}  // namespace inlay::formats
