#include "base/strings.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "formats/regex.h"
#include "formats/unicode.h"
#include "hcl/functions/functions.h"
#include "value/text.h"

namespace inlay::hcl::functions {
namespace {

using formats::CodePoint;

std::string_view take_code_point(std::string_view& text) {
  const std::string_view first = text.substr(0, formats::first_code_point(text).size);
  text.remove_prefix(first.size());
  return first;
}

std::string_view trim_if(std::string_view text, FunctionRef<bool(char32_t)> unwanted) {
  return formats::trim_end_if(formats::trim_start_if(text, unwanted), unwanted);
}

/// `part` is a view of the first argument, and the other arguments chose it.
Value trimmed_to(const Call& call, std::string_view part) {
  TextBuilder kept;
  TextCursor cursor(call[0]);
  if (!part.empty()) cursor.skip(static_cast<size_t>(part.data() - call.text(0).data()));
  cursor.copy(part.size(), kept);
  return chosen_by(std::move(kept).finish(), call.size() > 1 ? call[1].deep_mark() : Mark());
}

/// `from` is not empty.
Value replaced_in(const Value& text, std::string_view from, const Value& to) {
  std::string_view rest = text.as_text();
  const size_t count = count_occurrences(rest, from);
  check_text_size(rest.size() - count * from.size() + count * to.as_text().size());
  if (!has_run_time_syntax(text) && !has_run_time_syntax(to)) {
    return Value::text(replace_all(rest, from, to.as_text())).marked(text.deep_mark() | to.deep_mark());
  }
  TextBuilder result;
  TextCursor cursor(text);
  const bool to_is_for_nomad = has_run_time_syntax(to);
  for (size_t at = rest.find(from); at != std::string_view::npos; at = rest.find(from)) {
    cursor.copy(at, result);
    const Mark replaced = cursor.skip(from.size());
    result.append(to_is_for_nomad ? to : to.marked(replaced));
    rest.remove_prefix(at + from.size());
  }
  cursor.copy(rest.size(), result);
  return std::move(result).finish();
}

Value chomp(const Call& call) { return trimmed_to(call, trim_end(call.text(0), "\r\n")); }

Value indent(const Call& call) {
  const size_t spaces = count_argument(call, 0);
  if (call.text(1).find('\n') == std::string::npos) return call[1];
  check_text_size(spaces);
  return chosen_by(replaced_in(call[1], "\n", Value::text("\n" + std::string(spaces, ' '))), call[0].mark());
}

Value join_lists(const Call& call) {
  if (call.size() < 2) {
    throw Error({.summary = "join needs a list", .hint = R"(the separator comes first: join(",", ["a", "b"]))"});
  }
  TextBuilder joined;
  size_t size = 0;
  bool is_first = true;
  for (size_t i = 1; i < call.size(); ++i) {
    const Value separator = chosen_by(call[0], call[i].mark());
    for (const Value& item : call[i].items()) {
      size += element_text(call, i, item).size() + (is_first ? 0 : separator.as_text().size());
      check_text_size(size);
      if (!std::exchange(is_first, false)) joined.append(separator);
      joined.append(item);
    }
  }
  return std::move(joined).finish();
}

Value split_text(const Call& call) {
  const std::string& separator = call.text(0);
  std::string_view text = call.text(1);
  std::vector<Value> parts;
  if (separator.empty()) {
    check_collection_size(count_code_points(text));
    while (!text.empty()) parts.push_back(Value::text(take_code_point(text)));
  } else {
    check_collection_size(count_occurrences(text, separator));
    for (const std::string_view part : split(text, separator)) parts.push_back(Value::text(part));
  }
  return string_list(std::move(parts));
}

Value replace(const Call& call) {
  std::string_view text = call.text(0);
  const std::string& from = call.text(1);
  const std::string& to = call.text(2);
  if (!from.empty()) return chosen_by(replaced_in(call[0], from, call[2]), call[1].deep_mark());
  std::string result = to;
  while (!text.empty()) {
    check_text_size(result.size() + to.size());
    result.append(take_code_point(text)).append(to);
  }
  return computed_from(Value::text(std::move(result)), call.arguments());
}

formats::Regex pattern_argument(const Call& call, size_t index) {
  return locating(call.where(index), [&] { return formats::Regex(call.text(index)); });
}

Value regex_replace(const Call& call) {
  return Value::text(pattern_argument(call, 1).replace_all(call.text(0), call.text(2)));
}

Value lower(const Call& call) { return Value::text(formats::to_lower(call.text(0))); }

Value upper(const Call& call) { return Value::text(formats::to_upper(call.text(0))); }

/// In Go's rule, outside ASCII, only a space ends a word.
bool ends_word(char32_t code_point) {
  if (code_point >= 0x80) return formats::is_unicode_space(code_point);
  const auto c = static_cast<char>(code_point);
  return !is_letter(c) && !is_digit(c) && c != '_';
}

Value title(const Call& call) {
  std::string result;
  bool at_start = true;
  for (std::string_view text = call.text(0); !text.empty();) {
    const CodePoint next = formats::first_code_point(text);
    const std::string_view bytes = take_code_point(text);
    if (at_start && next.valid) {
      formats::append_utf8(result, formats::to_title(next.value));
    } else {
      result += bytes;
    }
    at_start = ends_word(next.value);
  }
  return Value::text(std::move(result));
}

Value string_length(const Call& call) {
  return Value::integer(static_cast<int64_t>(formats::count_graphemes(call.text(0))));
}

Value reverse(const Call& call) {
  std::string_view text = call.text(0);
  std::string reversed(text.size(), '\0');
  while (!text.empty()) {
    const std::string_view grapheme = formats::first_grapheme(text);
    text.remove_prefix(grapheme.size());
    reversed.replace(text.size(), grapheme.size(), grapheme);
  }
  return Value::text(std::move(reversed));
}

Value substring(const Call& call) {
  std::string_view text = call.text(0);
  const int64_t offset = call.integer(1);
  const int64_t length = call.integer(2);
  const int64_t start = offset >= 0 ? offset : offset + static_cast<int64_t>(formats::count_graphemes(text));
  if (start > 0) text.remove_prefix(formats::first_graphemes(text, static_cast<size_t>(start)).size());
  // After a negative offset, Nomad takes a length of 0 to mean the rest too.
  const bool to_end = length < 0 || (length == 0 && offset < 0);
  return Value::text(to_end ? text : formats::first_graphemes(text, static_cast<size_t>(length)));
}

Value trim_characters(const Call& call) {
  std::u32string cut = formats::code_points(call.text(1));
  std::sort(cut.begin(), cut.end());
  return trimmed_to(call,
                    trim_if(call.text(0), [&](char32_t c) { return std::binary_search(cut.begin(), cut.end(), c); }));
}

Value trim_space(const Call& call) { return trimmed_to(call, trim_if(call.text(0), &formats::is_unicode_space)); }

Value trim_prefix(const Call& call) {
  std::string_view text = call.text(0);
  if (text.starts_with(call.text(1))) text.remove_prefix(call.text(1).size());
  return trimmed_to(call, text);
}

Value trim_suffix(const Call& call) {
  std::string_view text = call.text(0);
  if (text.ends_with(call.text(1))) text.remove_suffix(call.text(1).size());
  return trimmed_to(call, text);
}

constexpr Function kStringFunctions[] = {
    {.signature = "chomp(text: string) -> string",
     .doc = "Drops every line break from the end of `text`.",
     .example = {R"(chomp("token\r\n"))", R"("token")"},
     .run = chomp,
     .marking = Marking::kCopied},
    {.signature = "indent(spaces: number, text: string) -> string",
     .doc = "Adds spaces after each line break, so the first line stays as it is.",
     .example = {R"(indent(2, "a\nb"))", R"("a\n  b")"},
     .run = indent,
     .marking = Marking::kCopied},
    {.signature = "join(separator: string, lists...: list(string)) -> string",
     .doc = "Joins the elements of one or more lists, with `separator` between them.",
     .example = {R"(join(",", ["a", "b"]))", R"("a,b")"},
     .run = join_lists,
     .marking = Marking::kCopied},
    {.signature = "lower(text: string) -> string",
     .doc = "Turns every letter to lower case.",
     .example = {R"(lower("Web"))", R"("web")"},
     .run = lower},
    {.signature = "regex_replace(text: string, pattern: string, replacement: string) -> string",
     .doc = "Replaces each match of an RE2 pattern. In `replacement`, `$1` and `$name` stand for groups. Before a "
            "letter or a digit use braces, which HCL spells `$${1}`.",
     .example = {R"x(regex_replace("web-12", "(\\w+)-(\\d+)", "$2.$1"))x", R"("12.web")"},
     .run = regex_replace},
    {.signature = "replace(text: string, from: string, to: string) -> string",
     .doc = "Replaces each `from` with `to`. Unlike Terraform's, it takes no `/pattern/`: use `regex_replace`.",
     .example = {R"(replace("a.b.c", ".", "-"))", R"("a-b-c")"},
     .run = replace,
     .marking = Marking::kCopied},
    {.signature = "reverse(text: string) -> string",
     .doc = "The same as `strrev`. Unlike Terraform's, it takes no list.",
     .example = {R"(reverse("abc"))", R"("cba")"},
     .run = reverse},
    {.signature = "split(separator: string, text: string) -> list(string)",
     .doc = "Cuts `text` at each `separator`, and keeps empty parts. An empty separator gives the code points.",
     .example = {R"(split(",", "a,,b"))", R"(["a", "", "b"])"},
     .run = split_text},
    {.signature = "strlen(text: string) -> number",
     .doc = "Counts characters as a reader sees them: a letter with its accents, or a flag, is one.",
     .example = {R"(strlen("héllo"))", "5"},
     .run = string_length},
    {.signature = "strrev(text: string) -> string",
     .doc = "Reverses the characters of `text`.",
     .example = {R"(strrev("abc"))", R"("cba")"},
     .run = reverse},
    {.signature = "substr(text: string, offset: number, length: number) -> string",
     .doc = "Up to `length` characters from `offset` on. A negative offset counts from the end, and a length of -1 "
            "takes the rest.",
     .example = {R"(substr("hello", 1, 3))", R"("ell")"},
     .run = substring},
    {.signature = "title(text: string) -> string",
     .doc = "Turns the first letter of each word to upper case.",
     .example = {R"(title("web server"))", R"("Web Server")"},
     .run = title},
    {.signature = "trim(text: string, characters: string) -> string",
     .doc = "Drops any of `characters` from both ends of `text`.",
     .example = {R"(trim("/a/b/", "/"))", R"("a/b")"},
     .run = trim_characters,
     .marking = Marking::kCopied},
    {.signature = "trimprefix(text: string, prefix: string) -> string",
     .doc = "Drops `prefix` once from the start of `text`.",
     .example = {R"(trimprefix("v1.2", "v"))", R"("1.2")"},
     .run = trim_prefix,
     .marking = Marking::kCopied},
    {.signature = "trimspace(text: string) -> string",
     .doc = "Drops white space from both ends of `text`.",
     .example = {R"(trimspace(" a b\n"))", R"("a b")"},
     .run = trim_space,
     .marking = Marking::kCopied},
    {.signature = "trimsuffix(text: string, suffix: string) -> string",
     .doc = "Drops `suffix` once from the end of `text`.",
     .example = {R"(trimsuffix("app.conf.tpl", ".tpl"))", R"("app.conf")"},
     .run = trim_suffix,
     .marking = Marking::kCopied},
    {.signature = "upper(text: string) -> string",
     .doc = "Turns every letter to upper case.",
     .example = {R"(upper("Web"))", R"("WEB")"},
     .run = upper},
};

}  // namespace

Group string_functions() { return {"Strings", kStringFunctions}; }

}  // namespace inlay::hcl::functions
