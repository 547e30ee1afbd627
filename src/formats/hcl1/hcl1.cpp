#include "formats/hcl1/hcl1.h"

#include <algorithm>
#include <span>

#include "base/strings.h"
#include "formats/hcl1/scanner.h"
#include "formats/unicode.h"

namespace inlay::formats::hcl1 {
namespace {

using Kind = Term::Kind;

constexpr Literal kNoExpressions =
    "an agent reads HCL1, which has no expressions: a value is a \"string\", a number, true, false, a list or a block";

/// `lines` are those of a `<<-` heredoc, and `indent` stands before its closing word.
std::string unindent(std::span<const std::string_view> lines, std::string_view indent) {
  const bool fits = std::ranges::all_of(lines, [&](std::string_view line) { return line.starts_with(indent); });
  std::string text;
  for (const std::string_view line : lines) text.append(line.substr(fits ? indent.size() : 0)).append("\n");
  return text;
}

class Parser {
 public:
  explicit Parser(const SourcePtr& source) : in_(source) {}

  ParsedFile document() && {
    document_.items = items(0);
    if (!in_.at_end())
      in_.fail(in_.offset(), "this } closes no block", "remove it, or add the { that is missing above");
    return std::move(document_);
  }

 private:
  void skip_comments() {
    for (in_.skip_blanks();; in_.skip_blanks()) {
      const std::string_view rest = in_.rest();
      if (rest.starts_with('#') || rest.starts_with("//")) {
        in_.skip(std::min(rest.find('\n'), rest.size()));
      } else if (rest.starts_with("/*")) {
        const size_t end = rest.find("*/", 2);
        if (end == std::string_view::npos) in_.fail(in_.offset(), "this comment is never closed", "add the missing */");
        in_.skip(end + 2);
      } else {
        return;
      }
    }
  }

  /// Reads items up to a `}` or the end of the file.
  std::vector<Item> items(size_t depth) {
    std::vector<Item> found;
    for (skip_comments(); !in_.at_end() && in_.peek() != '}'; skip_comments()) {
      std::vector<Word> words = keys(depth);
      if (in_.at_end()) {
        document_.mistakes.push_back({.summary = "the file ends before this key's value, so Nomad ignores the key",
                                      .where = words.front().where,
                                      .hint = "add the value, or take the key out",
                                      .severity = Severity::kWarning});
        break;
      }
      Term value = term(depth + words.size());
      found.push_back({std::move(words), std::move(value)});
      skip_comments();
      in_.take(',');
    }
    return found;
  }

  /// Stops before the value.
  std::vector<Word> keys(size_t depth) {
    std::vector<Word> words;
    for (; in_.peek() == '"' || starts_word(in_.peek()); skip_comments()) {
      const size_t begin = in_.offset();
      const bool quoted = in_.peek() == '"';
      std::string text = quoted ? in_.string(Interpolations::kKept) : std::string(in_.word());
      if (!quoted && (text == "true" || text == "false"))
        in_.fail(begin, "a key of this name needs quotes", "put it in double quotes");
      words.push_back({std::move(text), in_.from(begin)});
      in_.count_item(depth + words.size());
    }
    if (words.empty()) in_.fail(in_.offset(), "expected a key", kNoExpressions);
    if (in_.peek() == '{') return words;
    if (in_.peek() != '=' || words.size() > 1) {
      in_.fail(words.front().where.begin, "expected = or { after this key",
               "write `key = value`, `block { }` or `block \"label\" { }`");
    }
    in_.skip(1);
    skip_comments();
    return words;
  }

  Term term(size_t depth) {
    in_.count_item(depth);
    const size_t begin = in_.offset();
    if (in_.at_number()) return in_.number();
    Term found;
    if (in_.peek() == '"') {
      found = {.kind = Kind::kString, .text = in_.string(Interpolations::kKept)};
    } else if (in_.rest().starts_with("<<")) {
      found = {.kind = Kind::kHeredoc, .text = heredoc()};
    } else if (in_.take('[')) {
      found = {.kind = Kind::kList, .elements = elements(begin, depth)};
    } else if (in_.take('{')) {
      found = {.kind = Kind::kObject, .items = items(depth)};
      if (!in_.take('}')) in_.fail(begin, "this block is never closed", "add the missing }");
    } else {
      found = {.kind = Kind::kBool, .text = std::string(in_.word())};
      if (found.text != "true" && found.text != "false") in_.fail(begin, "expected a value", kNoExpressions);
    }
    found.where = in_.from(begin);
    return found;
  }

  std::vector<Term> elements(size_t bracket, size_t depth) {
    std::vector<Term> found;
    bool separated = true;
    for (skip_comments(); !in_.take(']'); skip_comments()) {
      if (in_.at_end()) in_.fail(bracket, "this list is never closed", "add the missing ]");
      if (in_.take(',')) {
        separated = true;
        continue;
      }
      if (!separated)
        in_.fail(in_.offset(), "expected a comma or the end of the list",
                 "separate elements with commas, and close the list");
      found.push_back(term(depth + 1));
      separated = false;
    }
    return found;
  }

  std::string heredoc() {
    const size_t begin = in_.offset();
    in_.skip(2);
    const bool indented = in_.take('-');
    const std::string_view marker = in_.word();
    in_.take('\r');
    if (marker.empty() || marker.find_first_of(".-") != std::string_view::npos || !in_.take('\n')) {
      in_.fail(begin, "a heredoc starts with <<WORD and a line end", "put nothing after the word");
    }
    std::vector<std::string_view> lines;
    for (size_t end = in_.rest().find('\n'); end != std::string_view::npos; end = in_.rest().find('\n')) {
      const std::string_view line = trim_end(in_.rest().substr(0, end), "\r");
      if (trim_start(line) == marker) {
        in_.skip(end);
        const std::string_view indent = line.substr(0, line.size() - marker.size());
        return indented ? unindent(lines, indent) : unindent(lines, "").append(indent);
      }
      lines.push_back(line);
      in_.skip(end + 1);
    }
    in_.fail(begin, "this heredoc is never closed", "put its word on a line of its own, with a line end after it");
  }

  TokenReader in_;
  ParsedFile document_;
};

void check_encoding(const SourcePtr& source) {
  const TokenReader in(source);
  const std::string_view text = source->text();
  if (!source->byte_order_mark().empty()) {
    in.fail(0, "Nomad refuses a file that starts with a byte-order mark", "save it as UTF-8 without one");
  }
  if (text.find('\0') == std::string_view::npos && is_utf8(text)) return;
  for (const std::string_view line : split(text, "\n")) {
    if (line.find('\0') == std::string_view::npos && is_utf8(line)) continue;
    in.fail(static_cast<size_t>(line.data() - text.data()), "this line is not UTF-8 text", "save the file as UTF-8");
  }
}

bool needs_escape(char c) { return c == '"' || c == '\\' || is_control(c); }

/// `is_plain_interpolation` says whether `text`, which starts with `${`, reads back as it stands up to the closing
/// brace.
bool is_plain_interpolation(std::string_view text) {
  const auto* const stop =
      std::find_if(text.begin() + 2, text.end(), [](char c) { return c == '{' || c == '}' || needs_escape(c); });
  return stop != text.end() && *stop == '}';
}

}  // namespace

bool is_json(std::string_view text) { return trim_start(text).starts_with('{'); }

ParsedFile parse(const SourcePtr& source) {
  check_encoding(source);
  return is_json(source->text()) ? parse_json(source) : Parser(source).document();
}

std::string quote(std::string_view text) {
  const bool utf8 = is_utf8(text);
  std::string quoted = "\"";
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool opens = text.substr(i).starts_with("${") && !(utf8 && is_plain_interpolation(text.substr(i)));
    if (c == '"' || c == '\\' || c == '\n') {
      quoted.append({'\\', c == '\n' ? 'n' : c});
    } else if (needs_escape(c) || opens || (!utf8 && (c & 0x80) != 0)) {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

bool is_bare(std::string_view key) {
  return !key.empty() && !is_digit(key.front()) && is_alphanumeric_or(key, "_") && key != "true" && key != "false";
}

}  // namespace inlay::formats::hcl1
