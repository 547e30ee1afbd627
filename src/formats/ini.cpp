#include "formats/ini.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "formats/unicode.h"

namespace inlay::formats {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kTripleQuote = R"(""")";

bool is_quoted(std::string_view text) {
  return text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.find(text[0], 1) == text.size() - 1;
}

/// Python and Go take a no-break space for white space too.
std::string_view without_unicode_spaces(std::string_view text) {
  return trim_end_if(trim_start_if(text, &is_unicode_space), &is_unicode_space);
}

bool is_comment_or_blank(std::string_view text) {
  text = trim_start(text);
  return text.empty() || text[0] == '#' || text[0] == ';';
}

/// Finds where the comment after a value starts in `IniDialect::kCommon`. `#fff` is a value, and `# none` a comment.
size_t common_comment_in(std::string_view value) {
  const bool has_quote = value.starts_with('"') || value.starts_with('\'');
  const size_t close = has_quote ? value.find(value[0], 1) : kNowhere;
  for (size_t at = value.find_first_of("#;", close == kNowhere ? 0 : close); at != kNowhere;
       at = value.find_first_of("#;", at + 1)) {
    if (at > 0 ? is_space(value[at - 1]) : value.size() == 1 || is_space(value[1])) return at;
  }
  return kNowhere;
}

/// Tells a section or `name = value` from a wrapped value's next line, such as a URL or the end of some base64.
bool starts_an_item(std::string_view line) {
  if (line.starts_with('[')) return line.find(']') != kNowhere && is_comment_or_blank(line.substr(line.find(']') + 1));
  const size_t sign = line.find_first_of("=:");
  if (sign == kNowhere || sign == 0) return false;
  const std::string_view rest = line.substr(sign + 1);
  if (is_space(line[sign - 1]) || (!rest.empty() && is_space(rest[0]))) return true;
  if (rest.empty() && line[sign] == ':') return line.find_first_of(" \t") == kNowhere;
  const bool is_padding = trim(rest, "=").empty() && (!rest.empty() || line.size() % 4 == 0);
  return line[sign] == '=' && !is_padding && line[0] != '-';
}

class IniParser {
 public:
  IniParser(const SourcePtr& source, IniDialect dialect) : source_(source), dialect_(dialect), rest_(source->text()) {}

  std::vector<IniItem> parse() {
    while (!rest_.empty()) {
      const std::string_view whole = next_line();
      const std::string_view line = trim(whole);
      const auto indent = static_cast<size_t>(line.data() - whole.data());
      blank_lines_ += line.empty() ? 1 : 0;
      if (line.empty()) continue;
      if (dialect_ != IniDialect::kGo && line.find_first_of("`\"") > line.find('\r')) refuse_inner_return(line);
      count_.add(source_, offset(line));
      if (line[0] == '#' || line[0] == ';') {
        add_comment(line);
      } else if (in_entry_ && indent > indent_ &&
                 (is_python() || (dialect_ == IniDialect::kCommon && !starts_an_item(line)))) {
        continue_value(line);
      } else {
        in_entry_ = false;
        indent_ = indent;
        blank_lines_ = 0;
        is_section(line) ? add_section(line) : add_entry(line);
      }
    }
    return std::move(items_);
  }

 private:
  size_t offset(std::string_view part) const { return static_cast<size_t>(part.data() - source_->text().data()); }

  [[noreturn]] void refuse(Literal summary, std::string_view line) const {
    throw Error({.summary = summary,
                 .where = Range::of(source_, offset(line), offset(line) + line.size()),
                 .hint = "a line of an INI file is [section], name = value, or a comment"});
  }

  /// Refuses a file in which only some lines end in CR, since those lines would be read as one.
  void refuse_inner_return(std::string_view line) const {
    const size_t at = line.find('\r');
    if (at == kNowhere) return;
    throw Error({.summary = "a line ends in CR alone",
                 .where = Range::of(source_, offset(line) + at, offset(line) + at),
                 .hint = "save it with LF or CRLF line ends"});
  }

  std::string_view next_line() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    return line;
  }

  bool is_python() const { return dialect_ == IniDialect::kPython || dialect_ == IniDialect::kAnsible; }

  bool is_section(std::string_view line) const {
    return line[0] == '[' && (dialect_ != IniDialect::kPython || line.find(']', 2) != kNowhere);
  }

  void continue_value(std::string_view line) {
    IniItem& entry = items_.back();
    if (entry.kind != IniItem::Kind::kEntry) {
      throw Error({.summary = "a comment stands inside a value of several lines",
                   .where = Range::of(source_, entry.start, entry.start),
                   .hint = "move it above the value's name"});
    }
    entry.value.append(std::exchange(blank_lines_, 0) + 1, '\n').append(line);
    entry.end = offset(line) + line.size();
  }

  /// Takes the first comment in `text`, if there is one.
  void add_comment(std::string_view text) {
    const size_t mark = text.find_first_of("#;");
    if (mark == kNowhere || is_python()) return;
    const std::string_view words = trim_end(text.substr(std::min(text.find_first_not_of(' ', mark + 1), text.size())));
    const size_t begin = words.empty() ? offset(text) + mark + 1 : offset(words);
    items_.push_back(
        {IniItem::Kind::kComment, {}, std::string(words), offset(text) + mark, begin, begin + words.size()});
  }

  void add_section(std::string_view line) {
    size_t close = line.substr(0, dialect_ == IniDialect::kCommon ? common_comment_in(line) : kNowhere).rfind(']');
    if (close == kNowhere) close = line.rfind(']');
    if (close == kNowhere) refuse("a section's name is not closed", line);
    const size_t end = offset(line) + close + 1;
    items_.push_back({IniItem::Kind::kSection, std::string(line.substr(1, close - 1)), {}, offset(line), end, end});
    add_comment(line.substr(close));
  }

  void add_entry(std::string_view line) {
    const bool quoted_name = !is_python() && (line[0] == '"' || line[0] == '`');
    const size_t sign = line.find_first_of("=:", quoted_name ? line.find(line[0], 1) : 0);
    if (dialect_ != IniDialect::kPython && (sign == kNowhere || sign == 0)) refuse("this line is not valid INI", line);
    if (sign == kNowhere) return items_.push_back({IniItem::Kind::kBareName, std::string(line), {}, offset(line)});
    in_entry_ = true;
    const std::string name(trim(trim(line.substr(0, sign)), quoted_name ? line.substr(0, 1) : ""));
    const std::string_view value = line.substr(std::min(line.find_first_not_of(" \t", sign + 1), line.size()));

    items_.push_back({IniItem::Kind::kEntry, name, {}, offset(line), offset(value), offset(value)});

    if (is_python()) return read_bare(value, dialect_ == IniDialect::kAnsible ? value.find(" ;") : kNowhere);
    if (dialect_ == IniDialect::kCommon) return read_common(value);
    if (value.starts_with('`')) return read_fenced(value, "`");
    if (value.starts_with(kTripleQuote)) return read_fenced(value, kTripleQuote);
    if (value.ends_with('\\')) return read_continued(value);
    read_bare(value, value.find_first_of("#;"));
  }

  /// Tells whether the `fence` that opens `value` is closed at the end of a line, and nowhere before that line.
  bool is_closed(std::string_view value, std::string_view fence) const {
    if (!value.starts_with(fence)) return false;
    const std::string_view after = std::string_view(source_->text()).substr(offset(value) + fence.size());
    const size_t first = after.find(fence);
    if (first == kNowhere) return false;
    const std::string_view last_line = after.substr(first, after.find('\n', first) - first);
    const size_t close = last_line.rfind(fence);
    // A later line with two quotes is an entry of its own.
    const bool is_other_pair = fence.size() == 1 && close > 0 && first >= value.size();
    return !is_other_pair && is_comment_or_blank(last_line.substr(close + fence.size()));
  }

  /// A backslash at the end is text, as in `C:\`, when no more of the value follows.
  bool goes_on_below() const {
    const std::string_view next = rest_.substr(0, rest_.find('\n'));
    return !is_comment_or_blank(next) &&
           (next.size() - trim_start(next).size() > indent_ || !starts_an_item(trim(next)));
  }

  void read_common(std::string_view value) {
    for (const std::string_view fence : {kTripleQuote, std::string_view("`")}) {
      if (is_closed(value, fence)) return read_fenced(value, fence);
    }
    for (const std::string_view quote : {"\"", "'"}) {
      if (value.find(quote, 1) != kNowhere || !is_closed(value, quote)) continue;
      const size_t entry = items_.size() - 1;
      read_fenced(value, quote);
      items_[entry].value = fmt::format("{0}{1}{0}", quote, replace_all(items_[entry].value, "\r\n", "\n"));
      return;
    }
    const size_t comment = common_comment_in(value);
    if (comment == kNowhere && value.ends_with('\\') && goes_on_below()) return read_continued(value);
    read_bare(value, comment);
  }

  void read_bare(std::string_view text, size_t comment) {
    const std::string_view value = trim_end(text.substr(0, comment));
    items_.back().end += value.size();
    if (dialect_ == IniDialect::kGo) {
      items_.back().value = is_quoted(value) ? value.substr(1, value.size() - 2) : value;
    } else {
      items_.back().value = without_unicode_spaces(value);
    }
    if (comment != kNowhere) add_comment(text.substr(comment));
  }

  void read_fenced(std::string_view first, std::string_view fence) {
    std::string_view line = first.substr(fence.size());
    const size_t begin = offset(line);
    while (line.find(fence) == kNowhere) {
      if (rest_.empty()) refuse("a quoted value is not closed", first);
      line = next_line();
    }
    const size_t close = line.rfind(fence);
    items_.back().value = source_->text().substr(begin, offset(line) + close - begin);
    items_.back().end = offset(line) + close + fence.size();
    add_comment(line.substr(close));
  }

  void read_continued(std::string_view line) {
    IniItem& entry = items_.back();
    while (!line.empty()) {
      const bool goes_on = line.ends_with('\\');
      entry.value += line.substr(0, line.size() - (goes_on ? 1 : 0));
      entry.end = offset(line) + line.size();
      line = goes_on ? trim(next_line()) : "";
    }
  }

  const SourcePtr& source_;
  IniDialect dialect_;
  std::string_view rest_;
  /// The indent of the last section or entry.
  size_t indent_ = 0;
  /// Whether that was an entry, which deeper lines may continue.
  bool in_entry_ = false;
  /// The blank lines since the last line of that entry.
  size_t blank_lines_ = 0;
  std::vector<IniItem> items_;
  ItemCount count_;
};

}  // namespace

std::vector<IniItem> parse_ini(const SourcePtr& source, IniDialect dialect) {
  refuse_utf16(*source);
  refuse_cr_line_ends(*source);
  return IniParser(source, dialect).parse();
}

std::string quote_ini(std::string_view value, IniDialect dialect) {
  const bool is_misread =
      !is_bare_ini(value) || value.find_first_of("#;`") != kNowhere || (dialect == IniDialect::kGo && is_quoted(value));
  return is_misread ? fence_ini(value) : std::string(value);
}

std::string fence_ini(std::string_view value) {
  const bool has_backtick = value.find('`') != kNowhere;
  const bool has_lines = value.find('\n') != kNowhere && value.find(kTripleQuote) == kNowhere;
  return fmt::format("{0}{1}{0}", has_backtick || has_lines ? kTripleQuote : "`", value);
}

bool is_bare_ini(std::string_view value) {
  const bool opens_quote = (value.starts_with('"') || value.starts_with('\'')) && value.find(value[0], 1) == kNowhere;
  return value.find_first_of("\r\n") == kNowhere && without_unicode_spaces(value) == value &&
         common_comment_in(value) == kNowhere && !opens_quote && !value.ends_with('\\') && !value.starts_with('`') &&
         !value.starts_with(kTripleQuote);
}

}  // namespace inlay::formats
