#include "layers/masking.h"

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace inlay::layers {
namespace {

constexpr std::string_view kEndOfWord = " \t\r,(){}[]\"=";

/// `end_of_string` says where the string that opens at `quote` closes, or the line's end.
size_t end_of_string(std::string_view line, size_t quote) {
  size_t at = quote + 1;
  while (at < line.size() && line[at] != '"') at += line[at] == '\\' ? 2 : 1;
  return std::min(at, line.size());
}

bool is_code(std::string_view word, std::string_view after) {
  return word == "true" || word == "false" || word == "null" || word.starts_with("var.") ||
         word.starts_with("local.") || after.starts_with('(');
}

bool is_key(std::string_view before, std::string_view after) {
  return !before.ends_with('=') && (after.starts_with('=') || after.starts_with(':') || after.starts_with('{'));
}

/// Fills `masked`, a copy of `line`. What comes before `=`, `:` or `{` is a key or a label, and stays.
/// So does a word that starts an item.
void mask_line(std::string_view line, std::span<char> masked) {
  const auto hide = [&](size_t begin, size_t end) { std::ranges::fill(masked.subspan(begin, end - begin), '*'); };
  const size_t last_brace = line.rfind('{');
  bool in_value = false;
  for (size_t at = 0; at < line.size();) {
    const char c = line[at];
    if (c == '#' || line.substr(at).starts_with("//")) return hide(at + 1, trim_end(line).size());
    if (c == ':' || kEndOfWord.find(c) != std::string_view::npos) {
      if (c == '=' || c == ':' || c == '{') in_value = c != '{';
      if (c != '"') {
        ++at;
        continue;
      }
    }
    const bool quoted = c == '"';
    const size_t end = quoted ? end_of_string(line, at) : std::min(line.find_first_of(kEndOfWord, at), line.size());
    const size_t next = std::min(end + (quoted ? 1 : 0), line.size());
    const std::string_view after = trim_start(line.substr(next));
    const std::string_view before = trim_end(line.substr(0, at));
    const bool is_label = !in_value && last_brace != std::string_view::npos && last_brace > end;
    const bool starts_item = !in_value && !after.empty() && (before.empty() || before.ends_with('{'));
    if (!is_key(before, after) && !is_label &&
        (quoted || (!starts_item && !is_code(line.substr(at, end - at), after)))) {
      hide(at + (quoted ? 1 : 0), end);
    }
    at = next;
  }
}

constexpr size_t kNone = std::string_view::npos;

struct Stretch {
  size_t begin;
  size_t end;
};

bool names_a_secret(std::string_view name) {
  static constexpr std::array kWords = {"token",  "password",   "passphrase",  "secret",       "api_key",
                                        "apikey", "access_key", "private_key", "authorization"};
  const std::string plain = replace_all(ascii_lower(name), "-", "_");
  return std::ranges::any_of(kWords, [&](const char* word) { return plain.find(word) != kNone; });
}

std::vector<Stretch> login_in_url(std::string_view text) {
  const size_t scheme = text.find("://");
  if (scheme == kNone) return {};
  const size_t begin = scheme + 3;
  const size_t length = text.substr(begin, text.find('/', begin) - begin).rfind('@');
  if (length == kNone) return {};
  return {{begin, begin + length}};
}

/// A value runs to the next space. One in quotes may hold spaces and escapes, so it takes all the rest.
std::vector<Stretch> secret_assignments(std::string_view text) {
  std::vector<Stretch> found;
  for (const std::string_view word : split(text, " ")) {
    const size_t equals = word.find('=');
    if (equals == kNone || equals + 1 == word.size() || !names_a_secret(word.substr(0, equals))) continue;
    const auto start = static_cast<size_t>(word.data() - text.data());
    const bool quoted = word[equals + 1] == '"' || word[equals + 1] == '\'';
    found.push_back({start + equals + 1, quoted ? text.size() : start + word.size()});
    if (quoted) break;
  }
  return found;
}

Value marked_in(const Value& text, const std::vector<Stretch>& stretches, FunctionRef<Mark()> mark) {
  if (stretches.empty() || text.has_secret()) return text;
  std::vector<Run> runs;
  runs.reserve(stretches.size());
  for (const auto& [begin, end] : stretches) runs.push_back({begin, end, mark()});
  return Value::text(text.as_text(), std::move(runs));
}

Value protect_item(const Value& item, FunctionRef<Mark()> mark) {
  if (!item.is_text()) return protect_credentials(item, mark);
  const std::vector<Stretch> login = login_in_url(item.as_text());
  const std::vector<Stretch> assigned = secret_assignments(item.as_text());
  if (!login.empty() && !assigned.empty()) return item.marked(mark());
  return marked_in(item, login.empty() ? assigned : login, mark);
}

/// `protect_all` marks what stands under a secret's name. Keys and switches, such as `allow_token = true`, stay
/// readable.
Value protect_all(const Value& value, FunctionRef<Mark()> mark) {
  if (value.is_text() || value.is_number()) return value.marked(mark());
  return value.with_parts([&](const Value& part) { return protect_all(part, mark); });
}

}  // namespace

SourcePtr mask_values(const SourceFile& file, std::span<const Range> quotable) {
  const std::string_view text = file.text();
  std::string masked(text);
  for (const std::string_view line : split(text, "\n")) {
    mask_line(line, std::span(masked).subspan(static_cast<size_t>(line.data() - text.data()), line.size()));
  }
  for (const Range& range : quotable) masked.replace(range.begin, range.end - range.begin, range.text());
  return make_source(file.name(), std::move(masked), file.secret() ? Secrecy::kSecret : Secrecy::kPublic);
}

Value protect_credentials(const Value& value, FunctionRef<Mark()> mark) {
  if (value.mark().secret()) return value;
  if (value.is_text()) return marked_in(value, login_in_url(value.as_text()), mark);
  return value.with_keyed_parts([&](std::string_view name, const Value& part) {
    if (value.is_seq()) return protect_item(part, mark);
    return names_a_secret(name) ? protect_all(part, mark) : protect_credentials(part, mark);
  });
}

bool may_hold_credentials(std::string_view text) {
  return text.find('@') != kNone || !secret_assignments(text).empty();
}

}  // namespace inlay::layers
