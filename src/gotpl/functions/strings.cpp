#include "base/strings.h"

#include <algorithm>

#include "base/limits.h"
#include "formats/go/go.h"
#include "formats/regex.h"
#include "formats/unicode.h"
#include "gotpl/functions/support.h"
#include "value/budget.h"

namespace inlay::gotpl::functions {
namespace {

size_t checked_count(const Call& call, size_t index, size_t bytes_each) {
  const int64_t count = call.integer(index);
  if (count < 0) refuse_text(std::to_string(count), "a number from 0 up");
  if (bytes_each > 0 && static_cast<size_t>(count) > limits::kTextBytes / bytes_each)
    refuse_past_limit("a string is too long", limits::kTextBytes, "bytes");
  ValueBudget::spend_on_bytes(static_cast<size_t>(count) * bytes_each);
  return static_cast<size_t>(count);
}

Value joined(std::span<const Value> texts, const Value& separator) {
  TextBuilder out;
  for (const Value& text : texts) {
    if (&text != texts.data()) out.append(separator);
    out.append(text);
  }
  return std::move(out).finish();
}

Value join_strings(const Call& call) { return joined(elements_of(call[1]), call[0]).marked(call[1].mark()); }

/// Whether an element is nil decides whether it has a separator.
Mark mark_of_dropped(std::span<const Value> values) {
  Mark mark;
  for (const Value& value : values) mark |= is_nil(value) ? value.mark() : Mark();
  return mark;
}

Value join_any(const Call& call) {
  const bool is_list = type_of(call[1]).kind == GoType::Kind::kSlice;
  return joined(texts_of(call[1]), call[0])
      .marked(call[1].mark() | (is_list ? mark_of_dropped(elements_of(call[1])) : Mark()));
}

Value each_argument(const Call& call, FunctionRef<std::string(const std::string&)> change) {
  std::vector<Value> texts = texts_of(Value::seq({call.arguments().begin(), call.arguments().end()}));
  for (Value& text : texts) text = Value::text(change(text.as_text())).marked(text.deep_mark());
  return joined(texts, Value::text(" ")).marked(mark_of_dropped(call.arguments()));
}

enum class EmptyLines { kSkipped, kIndented };

Value indented(const Call& call, EmptyLines empty_lines, std::string_view before = {}) {
  const std::string padding(checked_count(call, 0, 1), ' ');
  TextBuilder out;
  out.append(before);
  bool starts_line = true;
  // The mark of the latest bytes: whether they ended a line shows in what follows.
  Mark latest = call[0].mark();
  for (const Segment& segment : segments(call[1])) {
    latest = call[0].mark() | (latest.secret() ? latest | segment.mark : segment.mark);
    out.append("", segment.mark);
    for (std::string_view rest = segment.bytes; !rest.empty();) {
      const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      if (starts_line && (line != "\n" || empty_lines == EmptyLines::kIndented)) out.append(padding, latest);
      out.append(line, segment.mark);
      starts_line = line.ends_with('\n');
      latest = call[0].mark() | segment.mark;
      rest.remove_prefix(line.size());
    }
  }
  if (starts_line && empty_lines == EmptyLines::kIndented) out.append(padding, latest);
  return std::move(out).finish();
}

/// Changes each character, knowing the one before it.
Value map_characters(const Call& call, FunctionRef<char32_t(char32_t before, char32_t)> change) {
  std::string text;
  char32_t before = ' ';
  for (const char32_t c : formats::code_points(call.text(0)))
    formats::append_utf8(text, change(std::exchange(before, c), c));
  return Value::text(std::move(text));
}

bool is_letter_or_digit(char32_t c) {
  return formats::general_category(c).front() == 'L' || formats::general_category(c) == "Nd";
}
bool is_cased(char32_t c) { return formats::to_upper(c) != formats::to_lower(c); }

/// By Unicode's word breaks, in which a digit, a `_` and one apostrophe, dot or colon do not end a word.
Value to_title(const Call& call) {
  const auto joins = [](char32_t c) {
    return std::u32string_view(U"'.:\u00B7\u2018\u2019").find(c) != std::u32string_view::npos;
  };
  bool in_word = false;
  return map_characters(call, [&](char32_t before, char32_t c) {
    const bool stays = is_letter_or_digit(c) || c == '_' || formats::general_category(c).front() == 'M' ||
                       (joins(c) && !joins(before));
    return std::exchange(in_word, is_cased(c) || (in_word && stays)) ? c : formats::to_title(c);
  });
}

Value sprig_title(const Call& call) {
  return map_characters(call, [](char32_t before, char32_t c) {
    const bool separates =
        before < 0x80 ? !is_letter_or_digit(before) && before != '_' : formats::is_unicode_space(before);
    return separates ? formats::to_title(c) : c;
  });
}

Value untitle(const Call& call) {
  return map_characters(
      call, [](char32_t before, char32_t c) { return formats::is_unicode_space(before) ? formats::to_lower(c) : c; });
}

Value swap_case(const Call& call) {
  return map_characters(call, [](char32_t /*before*/, char32_t c) {
    return formats::to_lower(c) != c ? formats::to_lower(c) : formats::to_upper(c);
  });
}

Value kept_characters(const Call& call, FunctionRef<bool(char32_t before)> keeps) {
  std::string text;
  char32_t before = ' ';
  for (const char32_t c : formats::code_points(call.text(0))) {
    if (keeps(std::exchange(before, c)) && !formats::is_unicode_space(c)) formats::append_utf8(text, c);
  }
  return Value::text(std::move(text));
}

Value trim_characters(const Call& call) {
  std::u32string unwanted = formats::code_points(call.text(0));
  std::ranges::sort(unwanted);
  const auto is_unwanted = [&](char32_t c) { return std::ranges::binary_search(unwanted, c); };
  return Value::text(formats::trim_end_if(formats::trim_start_if(call.text(1), is_unwanted), is_unwanted));
}

Value trim_prefix(const Call& call) {
  return Value::text(call.text(1).substr(call.text(1).starts_with(call.text(0)) ? call.text(0).size() : 0));
}

Value trim_suffix(const Call& call) {
  const std::string& text = call.text(1);
  return Value::text(text.substr(0, text.size() - (text.ends_with(call.text(0)) ? call.text(0).size() : 0)));
}

Value replace_each(const Call& call) {
  std::vector<Value> parts = split_text(call.text(2), call.text(0));
  if (call.text(0).empty()) {
    parts.insert(parts.begin(), Value::text(""));
    parts.push_back(Value::text(""));
  }
  return joined(parts, call[1]);
}

Value split_trimmed(const Call& call) {
  const std::string_view text = without_spaces(call.text(1));
  return string_list(text.empty() ? std::vector<Value>() : split_text(text, call.text(0)));
}

Value split_to_map(const Call& call) {
  std::vector<Entry> entries;
  for (const Value& pair : split_text(without_spaces(call.text(2)), call.text(0))) {
    const std::string& text = pair.as_text();
    const size_t at = text.find(call.text(1));
    if (at != std::string::npos && !text.empty())
      entries.push_back({text.substr(0, at), Value::text(text.substr(at + call.text(1).size()))});
  }
  return typed(kStringMapType, Value::map(std::move(entries)));
}

Value numbered(const std::vector<Value>& parts) {
  std::vector<Entry> entries;
  entries.reserve(parts.size());
  for (const Value& part : parts) entries.push_back({fmt::format("_{}", entries.size()), part});
  return typed(kStringMapType, Value::map(std::move(entries)));
}

Value repeat(const Call& call) {
  std::string text;
  for (size_t left = call.text(1).empty() ? 0 : checked_count(call, 0, call.text(1).size()); left > 0; --left)
    text += call.text(1);
  return Value::text(std::move(text));
}

Value truncate(const Call& call) {
  const auto size = static_cast<int64_t>(call.text(1).size());
  const int64_t count = std::clamp(call.integer(0), -size, size);
  return Value::text(count < 0 ? call.text(1).substr(static_cast<size_t>(size + count))
                               : call.text(1).substr(0, static_cast<size_t>(count)));
}

Value substring(const Call& call) {
  const auto size = static_cast<int64_t>(call.text(2).size());
  const int64_t begin = std::max<int64_t>(call.integer(0), 0);
  const int64_t end = call.integer(0) >= 0 && (call.integer(1) < 0 || call.integer(1) > size) ? size : call.integer(1);
  if (begin > end || end > size) refuse_index(end > size ? end : begin, call.text(2).size());
  return Value::text(call.text(2).substr(static_cast<size_t>(begin), static_cast<size_t>(end - begin)));
}

/// Go's matches: an empty one does not count right after another. A `most` below 0 sets no limit.
std::vector<std::string_view> all_matches(const Call& call, int64_t most) {
  const formats::Regex regex(call.text(0));
  const std::string_view text = call.text(1);
  std::vector<std::string_view> matches;
  for (size_t from = 0; from <= text.size() && static_cast<int64_t>(matches.size()) != most;) {
    ValueBudget::spend(1);
    const auto groups = regex.find(text, from);
    if (!groups) break;
    const std::string_view match = groups->front();
    if (!match.empty() || matches.empty() || matches.back().end() != match.begin()) matches.push_back(match);
    from = static_cast<size_t>(match.end() - text.begin());
    if (match.empty()) from += from < text.size() ? formats::first_code_point(text.substr(from)).size : 1;
  }
  return matches;
}

Value find_all(const Call& call) {
  std::vector<Value> texts;
  for (const std::string_view match : all_matches(call, call.integer(2))) texts.push_back(Value::text(match));
  return texts.empty() ? typed(kStringsType, {}) : string_list(std::move(texts));
}

Value find_first(const Call& call) {
  const std::vector<std::string_view> matches = all_matches(call, 1);
  return Value::text(matches.empty() ? "" : matches.front());
}

Value split_at_matches(const Call& call) {
  const std::string_view text = call.text(1);
  const int64_t most = call.integer(2);
  if (most == 0) return typed(kStringsType, {});
  if (text.empty() && !call.text(0).empty()) return string_list({call[1]});
  std::vector<Value> parts;
  const auto* begin = text.begin();
  const auto* end = text.begin();
  for (const std::string_view match : all_matches(call, most)) {
    if (static_cast<int64_t>(parts.size()) + 1 == most) break;
    end = match.begin();
    if (match.end() != text.begin()) parts.push_back(Value::text(std::string_view(begin, end)));
    begin = match.end();
  }
  if (end != text.end()) parts.push_back(Value::text(std::string_view(begin, text.end())));
  return string_list(std::move(parts));
}

Value quote_meta(const Call& call) {
  std::string text;
  for (const char c : call.text(0))
    text.append(std::string_view(R"(\.+*?()|[]{}^$)").find(c) != std::string_view::npos ? "\\" : "") += c;
  return Value::text(std::move(text));
}

constexpr Function kTextRows[] = {
    {.signature = "toUpper(text: string) -> string",
     .doc = "In capitals.",
     .example = {R"(toUpper "db")", "DB"},
     .run = [](const Call& call) { return Value::text(formats::to_upper(call.text(0))); }},
    {.signature = "toLower(text: string) -> string",
     .doc = "In small letters.",
     .example = {R"(toLower "DB")", "db"},
     .run = [](const Call& call) { return Value::text(formats::to_lower(call.text(0))); }},
    {.signature = "toTitle(text: string) -> string",
     .doc = "Starts each word with a capital, and leaves its other letters alone.",
     .example = {R"(toTitle "web API")", "Web API"},
     .run = to_title},
    {.signature = "trimSpace(text: string) -> string",
     .doc = "Without white space at either end.",
     .example = {R"(trimSpace " a ")", "a"},
     .run = [](const Call& call) { return Value::text(without_spaces(call.text(0))); }},
    {.signature = "trim(characters: string, text: string) -> string",
     .doc = "Without any of those characters at either end.",
     .example = {R"(trim "/" "/a/b/")", "a/b"},
     .run = trim_characters},
    {.signature = "trimPrefix(prefix: string, text: string) -> string",
     .doc = "Drops `prefix` once from the start.",
     .example = {R"(trimPrefix "v" "v1.2")", "1.2"},
     .run = trim_prefix},
    {.signature = "trimSuffix(suffix: string, text: string) -> string",
     .doc = "Drops `suffix` once from the end.",
     .example = {R"(trimSuffix "/" "app/")", "app"},
     .run = trim_suffix},
    {.signature = "replaceAll(old: string, new: string, text: string) -> string",
     .doc = "Replaces each `old` by `new`.",
     .example = {R"("a.b" | replaceAll "." "_")", "a_b"},
     .run = replace_each},
    {.signature = "indent(spaces: int, text: string) -> string",
     .doc = "Indents each line that is not empty.",
     .example = {R"("a" | indent 2 | printf "%q")", R"("  a")"},
     .run = [](const Call& call) { return indented(call, EmptyLines::kSkipped); },
     .marking = Marking::kExact},
    {.signature = "join(separator: string, list: []string) -> string",
     .doc = "Joins a list of strings. `sprig_join` takes any list.",
     .example = {R"(split "." "a.b" | join "/")", "a/b"},
     .run = join_strings,
     .marking = Marking::kExact},
    {.signature = "split(separator: string, text: string) -> []string",
     .doc = "Trims the text and splits it. An empty text gives an empty list.",
     .example = {R"(split "," "a,b")", "[a b]"},
     .run = split_trimmed},
    {.signature = "splitToMap(separator: string, between: string, text: string) -> map",
     .doc = "Splits a text into pairs, and each pair at `between`.",
     .example = {R"(splitToMap "," "=" "a=1,b=2")", "map[a:1 b:2]"},
     .run = split_to_map},
    {.signature = "regexMatch(pattern: string, text: string) -> bool",
     .doc = "Whether a pattern in Go's syntax matches anywhere.",
     .example = {R"(regexMatch "^w" "web")", "true"},
     .run = [](const Call& call) { return Value::boolean(formats::Regex(call.text(0)).search(call.text(1))); }},
    {.signature = "regexReplaceAll(pattern: string, new: string, text: string) -> string",
     .doc = "Replaces each match. In `new`, `${1}` and `${name}` are groups.",
     .example = {R"("a1" | regexReplaceAll "[0-9]" "-")", "a-"},
     .run =
         [](const Call& call) {
           return Value::text(formats::Regex(call.text(0)).replace_all(call.text(2), call.text(1)));
         }},
    {.signature = "sprig_title(text: string) -> string",
     .doc = "Starts each word with a capital.",
     .example = {R"(sprig_title "a b")", "A B"},
     .run = sprig_title},
    {.signature = "sprig_untitle(text: string) -> string",
     .doc = "Starts each word with a small letter.",
     .example = {R"(sprig_untitle "A B")", "a b"},
     .run = untitle},
    {.signature = "sprig_swapcase(text: string) -> string",
     .doc = "Swaps capitals and small letters.",
     .example = {R"(sprig_swapcase "aB")", "Ab"},
     .run = swap_case},
    {.signature = "sprig_nospace(text: string) -> string",
     .doc = "Without any white space.",
     .example = {R"(sprig_nospace "a b")", "ab"},
     .run = [](const Call& call) { return kept_characters(call, [](char32_t /*before*/) { return true; }); }},
    {.signature = "sprig_initials(text: string) -> string",
     .doc = "The first character of each word.",
     .example = {R"(sprig_initials "web api")", "wa"},
     .run =
         [](const Call& call) {
           return kept_characters(call, [](char32_t before) { return formats::is_unicode_space(before); });
         }},
    {.signature = "sprig_contains(part: string, text: string) -> bool",
     .doc = "Whether the text holds `part`.",
     .example = {R"(sprig_contains "e" "web")", "true"},
     .run = [](const Call& call) { return Value::boolean(call.text(1).find(call.text(0)) != std::string::npos); }},
    {.signature = "sprig_hasPrefix(prefix: string, text: string) -> bool",
     .doc = "Whether the text starts with `prefix`.",
     .example = {R"(sprig_hasPrefix "w" "web")", "true"},
     .run = [](const Call& call) { return Value::boolean(call.text(1).starts_with(call.text(0))); }},
    {.signature = "sprig_hasSuffix(suffix: string, text: string) -> bool",
     .doc = "Whether the text ends in `suffix`.",
     .example = {R"(sprig_hasSuffix "w" "web")", "false"},
     .run = [](const Call& call) { return Value::boolean(call.text(1).ends_with(call.text(0))); }},
    {.signature = "sprig_repeat(count: int, text: string) -> string",
     .doc = "The text, `count` times.",
     .example = {R"(sprig_repeat 2 "ab")", "abab"},
     .run = repeat},
    {.signature = "sprig_trunc(size: int, text: string) -> string",
     .doc = "The first `size` bytes, or the last if `size` is negative.",
     .example = {R"(sprig_trunc -2 "abc")", "bc"},
     .run = truncate},
    {.signature = "sprig_substr(begin: int, end: int, text: string) -> string",
     .doc = "The bytes from `begin` up to `end`.",
     .example = {R"(sprig_substr 1 3 "abcd")", "bc"},
     .run = substring},
    {.signature = "sprig_indent(spaces: int, text: string) -> string",
     .doc = "Indents each line, empty ones too.",
     .example = {R"("a" | sprig_indent 2 | printf "%q")", R"("  a")"},
     .run = [](const Call& call) { return indented(call, EmptyLines::kIndented); },
     .marking = Marking::kExact},
    {.signature = "sprig_nindent(spaces: int, text: string) -> string",
     .doc = "As `sprig_indent`, after a line break.",
     .example = {R"("a" | sprig_nindent 2 | printf "%q")", R"("\n  a")"},
     .run = [](const Call& call) { return indented(call, EmptyLines::kIndented, "\n"); },
     .marking = Marking::kExact},
    {.signature = "sprig_quote(values...: any) -> string",
     .doc = "Each value in double quotes, with Go's escapes.",
     .example = {R"(sprig_quote "a" 1)", R"("a" "1")"},
     .run =
         [](const Call& call) {
           return each_argument(
               call, [](const std::string& text) { return formats::go::quoted(text, formats::go::Kept::kPrintable); });
         },
     .marking = Marking::kExact},
    {.signature = "sprig_squote(values...: any) -> string",
     .doc = "Each value in single quotes. It escapes nothing.",
     .example = {R"(sprig_squote "a")", "'a'"},
     .run =
         [](const Call& call) { return each_argument(call, [](const std::string& text) { return "'" + text + "'"; }); },
     .marking = Marking::kExact},
    {.signature = "sprig_cat(values...: any) -> string",
     .doc = "Joins the values with spaces.",
     .example = {R"(sprig_cat "a" 1)", "a 1"},
     .run = [](const Call& call) { return each_argument(call, [](const std::string& text) { return text; }); },
     .marking = Marking::kExact},
    {.signature = "sprig_toString(value: any) -> string",
     .doc = "The value as `print` gives it.",
     .example = {"sprig_toString 5 | len", "1"},
     .run = [](const Call& call) { return printed(call[0]); },
     .marking = Marking::kExact},
    {.signature = "sprig_toStrings(list: any) -> []string",
     .doc = "The elements as strings, without those that are nil.",
     .example = {R"(sprig_list 1 2 | sprig_toStrings | join "+")", "1+2"},
     .run = [](const Call& call) { return string_list(texts_of(call[0])); }},
    {.signature = "sprig_join(separator: string, list: any) -> string",
     .doc = "Joins the elements of any list.",
     .example = {R"(sprig_list 1 "a" | sprig_join "-")", "1-a"},
     .run = join_any,
     .marking = Marking::kExact},
    {.signature = "sprig_plural(one: string, many: string, count: int) -> string",
     .doc = "`one` if `count` is 1, and else `many`.",
     .example = {R"(sprig_plural "node" "nodes" 2)", "nodes"},
     .run = [](const Call& call) { return call[call.integer(2) == 1 ? 0 : 1]; }},
    {.signature = "sprig_splitList(separator: string, text: string) -> []string",
     .doc = "Splits the text, and trims nothing.",
     .example = {R"(sprig_splitList "," "a,b")", "[a b]"},
     .run = [](const Call& call) { return string_list(split_text(call.text(1), call.text(0))); }},
    {.signature = "sprig_split(separator: string, text: string) -> map",
     .doc = "The parts of the text, under `_0`, `_1` and so on.",
     .example = {R"((sprig_split ":" "db:5432")._1)", "5432"},
     .run = [](const Call& call) { return numbered(split_text(call.text(1), call.text(0))); }},
    {.signature = "sprig_splitn(separator: string, most: int, text: string) -> map",
     .doc = "As `sprig_split`, with at most that many parts.",
     .example = {R"((sprig_splitn "=" 2 "a=b=c")._1)", "b=c"},
     .run = [](const Call& call) { return numbered(split_text(call.text(2), call.text(0), call.integer(1))); }},
    {.signature = "sprig_regexFind(pattern: string, text: string) -> string",
     .doc = "The first match, or an empty string.",
     .example = {R"(sprig_regexFind "[0-9]+" "a12")", "12"},
     .run = find_first},
    {.signature = "sprig_regexFindAll(pattern: string, text: string, most: int) -> []string",
     .doc = "The matches. A `most` of -1 gives all.",
     .example = {R"(sprig_regexFindAll "[0-9]" "a1b2" -1)", "[1 2]"},
     .run = find_all},
    {.signature = "sprig_regexSplit(pattern: string, text: string, most: int) -> []string",
     .doc = "The parts between the matches. A `most` of -1 gives all.",
     .example = {R"(sprig_regexSplit ", *" "a, b" -1)", "[a b]"},
     .run = split_at_matches},
    {.signature = "sprig_regexReplaceAll(pattern: string, text: string, new: string) -> string",
     .doc = "As `regexReplaceAll`, with the text in the middle.",
     .example = {R"x(sprig_regexReplaceAll "a(.)" "ab" "${1}")x", "b"},
     .run =
         [](const Call& call) {
           return Value::text(formats::Regex(call.text(0)).replace_all(call.text(1), call.text(2)));
         }},
    {.signature = "sprig_regexReplaceAllLiteral(pattern: string, text: string, new: string) -> string",
     .doc = "As `sprig_regexReplaceAll`, but `$` is only text.",
     .example = {R"(sprig_regexReplaceAllLiteral "a" "ab" "$1")", "$1b"},
     .run =
         [](const Call& call) {
           return Value::text(
               formats::Regex(call.text(0)).replace_all(call.text(1), replace_all(call.text(2), "$", "$$")));
         }},
    {.signature = "sprig_regexQuoteMeta(text: string) -> string",
     .doc = "A pattern that matches just this text.",
     .example = {R"(sprig_regexQuoteMeta "a.b")", R"(a\.b)"},
     .run = quote_meta},
    {.signature = "sprig_hello() -> string",
     .doc = "A greeting.",
     .example = {"sprig_hello", "Hello!"},
     .run = [](const Call& /*call*/) { return Value::text("Hello!"); }},
};

}  // namespace

Rows text_rows() { return kTextRows; }

std::vector<Value> split_text(std::string_view text, std::string_view separator, int64_t most) {
  std::vector<Value> parts;
  while (most != 0 && !(separator.empty() && text.empty())) {
    const size_t size = separator.empty() ? formats::first_code_point(text).size : text.find(separator);
    most -= most > 0 ? 1 : 0;
    const bool is_last = most == 0 || size == std::string_view::npos;
    parts.push_back(Value::text(is_last ? text : text.substr(0, size)));
    if (is_last) break;
    text.remove_prefix(size + separator.size());
  }
  return parts;
}

std::string_view without_spaces(std::string_view text) {
  const auto is_white = [](char32_t c) { return formats::is_unicode_space(c); };
  return formats::trim_end_if(formats::trim_start_if(text, is_white), is_white);
}

std::vector<Value> texts_of(const Value& value) {
  std::vector<Value> texts;
  for (const Value& element : type_of(value).kind == GoType::Kind::kSlice ? elements_of(value) : std::span(&value, 1)) {
    if (!element.is_null()) texts.push_back(printed(element));
  }
  return texts;
}

void refuse_text(std::string_view text, std::string_view what) {
  throw Error({.summary = "a function cannot read its argument",
               .detail = fmt::format("expected {}, found {}", what, formats::go::quoted(text.substr(0, 80))),
               .hint = "correct the value; one that ends in a line break needs trimSpace first"});
}

}  // namespace inlay::gotpl::functions
