#include "base/strings.h"

#include <algorithm>

#include "base/limits.h"
#include "formats/regex.h"
#include "formats/unicode.h"
#include "functions/groups.h"
#include "functions/support.h"

namespace inlay::functions {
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

Value chomp(const Call& call) { return Value::text(trim_end(call.text(0), "\r\n")); }

Value indent(const Call& call) {
  const std::string& text = call.text(1);
  const size_t spaces = count_argument(call, 0);
  const size_t breaks = count_occurrences(text, "\n");
  if (breaks == 0) return Value::text(text);
  check_text_size(text.size() + breaks * std::min(spaces, limits::kTextBytes));
  return Value::text(replace_all(text, "\n", "\n" + std::string(spaces, ' ')));
}

Value join_lists(const Call& call) {
  if (call.size() < 2) {
    throw Error({.summary = "join needs a list", .hint = R"(the separator comes first: join(",", ["a", "b"]))"});
  }
  std::string joined;
  std::string_view before;
  for (size_t i = 1; i < call.size(); ++i) {
    for (const Value& item : call[i].items()) {
      const std::string& text = element_text(call, i, item);
      check_text_size(joined.size() + before.size() + text.size());
      joined.append(before).append(text);
      before = call.text(0);
    }
  }
  return Value::text(std::move(joined));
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
  if (!from.empty()) {
    const size_t count = count_occurrences(text, from);
    check_text_size(text.size() - count * from.size() + count * to.size());
    return Value::text(replace_all(text, from, to));
  }
  std::string result = to;
  while (!text.empty()) {
    check_text_size(result.size() + to.size());
    result.append(take_code_point(text)).append(to);
  }
  return Value::text(std::move(result));
}

formats::Regex pattern_argument(const Call& call, size_t index) {
  try {
    return formats::Regex(call.text(index));
  } catch (Error& error) {
    error.locate(call.where(index));
    throw;
  }
}

Value regex_replace(const Call& call) {
  return Value::text(pattern_argument(call, 1).replace_all(call.text(0), call.text(2)));
}

Value lower(const Call& call) { return Value::text(formats::to_lower(call.text(0))); }

Value upper(const Call& call) { return Value::text(formats::to_upper(call.text(0))); }

/// Go's rule: outside ASCII, only a space ends a word.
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
  return Value::text(trim_if(call.text(0), [&](char32_t c) { return std::binary_search(cut.begin(), cut.end(), c); }));
}

Value trim_space(const Call& call) { return Value::text(trim_if(call.text(0), &formats::is_unicode_space)); }

Value trim_prefix(const Call& call) {
  std::string_view text = call.text(0);
  if (text.starts_with(call.text(1))) text.remove_prefix(call.text(1).size());
  return Value::text(text);
}

Value trim_suffix(const Call& call) {
  std::string_view text = call.text(0);
  if (text.ends_with(call.text(1))) text.remove_suffix(call.text(1).size());
  return Value::text(text);
}

constexpr Function kStringFunctions[] = {
    {.signature = "chomp(text: string) -> string",
     .doc = "Drops every line break from the end of `text`.",
     .example = {R"(chomp("token\r\n"))", R"("token")"},
     .run = chomp},
    {.signature = "indent(spaces: number, text: string) -> string",
     .doc = "Adds spaces after each line break, so the first line stays as it is.",
     .example = {R"(indent(2, "a\nb"))", R"("a\n  b")"},
     .run = indent},
    {.signature = "join(separator: string, lists...: list(string)) -> string",
     .doc = "Joins the elements of one or more lists, with `separator` between them.",
     .example = {R"(join(",", ["a", "b"]))", R"("a,b")"},
     .run = join_lists},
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
     .run = replace},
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
     .run = trim_characters},
    {.signature = "trimprefix(text: string, prefix: string) -> string",
     .doc = "Drops `prefix` once from the start of `text`.",
     .example = {R"(trimprefix("v1.2", "v"))", R"("1.2")"},
     .run = trim_prefix},
    {.signature = "trimspace(text: string) -> string",
     .doc = "Drops white space from both ends of `text`.",
     .example = {R"(trimspace(" a b\n"))", R"("a b")"},
     .run = trim_space},
    {.signature = "trimsuffix(text: string, suffix: string) -> string",
     .doc = "Drops `suffix` once from the end of `text`.",
     .example = {R"(trimsuffix("app.conf.tpl", ".tpl"))", R"("app.conf")"},
     .run = trim_suffix},
    {.signature = "upper(text: string) -> string",
     .doc = "Turns every letter to upper case.",
     .example = {R"(upper("Web"))", R"("WEB")"},
     .run = upper},
};

}  // namespace

Group string_functions() { return {"Strings", kStringFunctions}; }

}  // namespace inlay::functions
