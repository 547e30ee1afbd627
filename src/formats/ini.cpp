#include "formats/ini.h"

#include <algorithm>

#include "base/error.h"
#include "base/item_count.h"
#include "base/strings.h"

namespace inlay::formats {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kTripleQuote = R"(""")";

bool is_quoted(std::string_view text) {
  return text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.find(text[0], 1) == text.size() - 1;
}

class IniParser {
 public:
  IniParser(const SourcePtr& source, IniDialect dialect)
      : source_(source), dialect_(dialect), rest_(without_byte_order_mark(source->text())) {}

  std::vector<IniItem> parse() {
    while (!rest_.empty()) {
      const std::string_view whole = next_line();
      const std::string_view line = trim(whole);
      const auto indent = static_cast<size_t>(line.data() - whole.data());
      if (line.empty()) continue;
      if (dialect_ != IniDialect::kGo) refuse_inner_return(line);
      count_.add(source_, offset(line));
      if (line[0] == '#' || line[0] == ';') {
        add_comment(line);
      } else if (continues_a_value(indent)) {
        items_.back().value.append("\n").append(line);
        items_.back().end = offset(line) + line.size();
      } else {
        indent_ = indent;
        line[0] == '[' ? add_section(line) : add_entry(line);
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

  /// A file in which only some lines end in CR would pass those lines for one.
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

  bool continues_a_value(size_t indent) const {
    return dialect_ == IniDialect::kAnsible && indent > indent_ && !items_.empty() &&
           items_.back().kind == IniItem::Kind::kEntry;
  }

  /// Takes the first comment in `text`, if there is one.
  void add_comment(std::string_view text) {
    const size_t mark = text.find_first_of("#;");
    if (mark == kNowhere) return;
    const std::string_view words = trim_end(text.substr(std::min(text.find_first_not_of(' ', mark + 1), text.size())));
    const size_t begin = words.empty() ? offset(text) + mark + 1 : offset(words);
    items_.push_back(
        {IniItem::Kind::kComment, {}, std::string(words), offset(text) + mark, begin, begin + words.size()});
  }

  void add_section(std::string_view line) {
    const size_t close = line.rfind(']');
    if (close == kNowhere) refuse("a section's name is not closed", line);
    const size_t end = offset(line) + close + 1;
    items_.push_back({IniItem::Kind::kSection, std::string(line.substr(1, close - 1)), {}, offset(line), end, end});
    add_comment(line.substr(close));
  }

  void add_entry(std::string_view line) {
    const bool quoted_name = dialect_ == IniDialect::kGo && (line[0] == '"' || line[0] == '`');
    const size_t sign = line.find_first_of("=:", quoted_name ? line.find(line[0], 1) : 0);
    if (sign == kNowhere || sign == 0) refuse("this line is not valid INI", line);
    const std::string name(trim(trim(line.substr(0, sign)), quoted_name ? line.substr(0, 1) : ""));
    const std::string_view value = line.substr(std::min(line.find_first_not_of(" \t", sign + 1), line.size()));
    items_.push_back({IniItem::Kind::kEntry, name, {}, offset(line), offset(value), offset(value)});

    if (dialect_ == IniDialect::kAnsible) return read_bare(value, value.find(" ;"));
    if (value.starts_with('`')) return read_fenced(value, "`");
    if (value.starts_with(kTripleQuote)) return read_fenced(value, kTripleQuote);
    if (value.ends_with('\\')) return read_continued(value);
    read_bare(value, value.find_first_of("#;"));
  }

  void read_bare(std::string_view text, size_t comment) {
    const std::string_view value = trim_end(text.substr(0, comment));
    items_.back().end += value.size();
    items_.back().value = dialect_ == IniDialect::kGo && is_quoted(value) ? value.substr(1, value.size() - 2) : value;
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
  /// Of the last section or entry.
  size_t indent_ = 0;
  std::vector<IniItem> items_;
  ItemCount count_;
};

}  // namespace

std::vector<IniItem> parse_ini(const SourcePtr& source, IniDialect dialect) {
  refuse_cr_line_ends(*source);
  return IniParser(source, dialect).parse();
}

std::string quote_ini(std::string_view value) {
  if (value.find_first_of("\n`") != kNowhere) return fmt::format("{0}{1}{0}", kTripleQuote, value);
  const bool misread = value.find_first_of("#;") != kNowhere || trim(value) != value || is_quoted(value) ||
                       value.ends_with('\\') || value.starts_with(kTripleQuote);
  return misread ? fmt::format("`{}`", value) : std::string(value);
}

}  // namespace inlay::formats
