#include "formats/regex.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "formats/unicode.h"

namespace inlay::formats {
namespace {

constexpr size_t kCachedPatterns = 64;
constexpr size_t kLongestRegex = size_t{1} << 20;
/// A search takes memory as the square of this.
constexpr size_t kMostRegexGroups = 1000;

/// RE2 tells a group that took no part by a null pointer, so an empty text needs one that is not.
/// A match lies inside `text` even if that is empty, so callers may compare their addresses.
re2::StringPiece piece_of(std::string_view text) { return {text.data() == nullptr ? "" : text.data(), text.size()}; }

/// Go also takes `(?<name>...)`, which RE2 learned only in 2023.
std::string with_python_group_names(std::string_view pattern) {
  std::string rewritten;
  bool in_class = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    rewritten += pattern[i];
    if (pattern[i] == '\\' && i + 1 < pattern.size()) {
      rewritten += pattern[++i];
    } else if (pattern[i] == '[' || pattern[i] == ']') {
      in_class = pattern[i] == '[';
    } else if (!in_class && pattern.substr(i).starts_with("(?<")) {
      rewritten += "?P";
      ++i;
    }
  }
  return rewritten;
}

/// Literal text, then a group if there is one.
struct ReplacementPart {
  std::string literal;
  std::optional<size_t> group;
};

std::optional<size_t> group_named(const RE2& re, std::string_view name) {
  if (is_digits(name) && (name.size() == 1 || name.front() != '0')) {
    const std::optional<size_t> number = number_from<size_t>(name);
    return number <= static_cast<size_t>(re.NumberOfCapturingGroups()) ? number : std::nullopt;
  }
  const auto found = re.NamedCapturingGroups().find(std::string(name));
  return found != re.NamedCapturingGroups().end() ? std::optional<size_t>(found->second) : std::nullopt;
}

std::string_view leading_name(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    const CodePoint next = first_code_point(text.substr(size));
    const std::string_view category = general_category(next.value);
    if (next.value != '_' && !category.starts_with('L') && category != "Nd") break;
    size += next.size;
  }
  return text.substr(0, size);
}

/// A `$` that starts no name is literal, and a name that is no group stands for nothing.
std::vector<ReplacementPart> parse_replacement(const RE2& re, std::string_view text) {
  std::vector<ReplacementPart> parts(1);
  for (size_t dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
    parts.back().literal += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    const bool braced = text.starts_with('{');
    const std::string_view name = leading_name(text.substr(braced ? 1 : 0));
    if (name.empty() || (braced && !text.substr(1 + name.size()).starts_with('}'))) {
      parts.back().literal += '$';
      if (text.starts_with('$')) text.remove_prefix(1);
      continue;
    }
    text.remove_prefix(name.size() + (braced ? 2 : 0));
    parts.back().group = group_named(re, name);
    if (parts.back().group) parts.emplace_back();
  }
  parts.back().literal += text;
  return parts;
}

}  // namespace

struct Regex::Compiled {
  explicit Compiled(std::string_view pattern) : re(with_python_group_names(pattern), RE2::Quiet) {}
  RE2 re;
};

Regex::Regex(std::string_view pattern) {
  thread_local std::map<std::string, std::shared_ptr<const Compiled>, std::less<>> cache;
  if (const auto found = cache.find(pattern); found != cache.end()) {
    compiled_ = found->second;
    return;
  }
  if (pattern.size() > kLongestRegex) refuse_past_limit("a regular expression is too long", kLongestRegex, "bytes");
  compiled_ = std::make_shared<const Compiled>(pattern);
  if (!compiled_->re.ok()) {
    throw Error({.summary = "not a valid regular expression",
                 .detail = compiled_->re.error(),
                 .hint = "the syntax is RE2's, which has no look-around and no back-references"});
  }
  if (static_cast<size_t>(compiled_->re.NumberOfCapturingGroups()) > kMostRegexGroups) {
    refuse_past_limit("a regular expression has too many groups", kMostRegexGroups, "groups");
  }
  if (cache.size() >= kCachedPatterns) cache.clear();
  cache.emplace(pattern, compiled_);
}

bool Regex::search(std::string_view text) const { return RE2::PartialMatch(piece_of(text), compiled_->re); }

bool Regex::matches(std::string_view text) const { return RE2::FullMatch(piece_of(text), compiled_->re); }

std::optional<Regex::Groups> Regex::find(std::string_view text, size_t from) const {
  const int count = 1 + compiled_->re.NumberOfCapturingGroups();
  std::vector<re2::StringPiece> pieces(static_cast<size_t>(count));
  if (!compiled_->re.Match(piece_of(text), from, text.size(), RE2::UNANCHORED, pieces.data(), count)) {
    return std::nullopt;
  }
  Groups groups;
  groups.reserve(pieces.size());
  for (const re2::StringPiece& piece : pieces) groups.emplace_back(piece.data(), piece.size());
  return groups;
}

std::string Regex::replace_all(std::string_view text, std::string_view replacement) const {
  const std::vector<ReplacementPart> parts = parse_replacement(compiled_->re, replacement);
  std::string result;
  const auto append = [&](std::string_view bytes) {
    if (result.size() + bytes.size() > limits::kTextBytes) {
      refuse_past_limit("the text with its replacements is too long", limits::kTextBytes, "bytes");
    }
    result += bytes;
  };
  size_t copied = 0;
  for (size_t from = 0; from <= text.size();) {
    const auto groups = find(text, from);
    if (!groups) break;
    const auto begin = static_cast<size_t>(groups->front().data() - piece_of(text).data());
    const size_t end = begin + groups->front().size();
    append(text.substr(copied, begin - copied));
    // An empty match right after another match does not count.
    if (end > copied || begin == 0) {
      for (const ReplacementPart& part : parts) {
        append(part.literal);
        if (part.group) append((*groups)[*part.group]);
      }
    }
    copied = end;
    from = std::max(end, from + (from < text.size() ? first_code_point(text.substr(from)).size : 1));
  }
  append(text.substr(copied));
  return result;
}

}  // namespace inlay::formats
