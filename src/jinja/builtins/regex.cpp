#include <algorithm>

#include "base/strings.h"
#include "formats/pcre.h"
#include "jinja/builtins/builtins.h"
#include "jinja/lexer.h"

namespace inlay::jinja {
namespace {

using formats::Pcre;

Object group_value(std::string_view group) { return group.data() == nullptr ? Object() : Object::text(group); }

size_t group_number(const Pcre& regex, std::string_view name) {
  const std::optional<Object> number = !name.empty() && is_digit(name[0]) ? parse_int(name, 10) : std::nullopt;
  const std::optional<size_t> group = number ? static_cast<size_t>(number->as_integer()) : regex.group_named(name);
  if (!group || *group > regex.group_count()) throw_bad_argument(fmt::format("the pattern has no group {}", name));
  return *group;
}

/// Takes a `\1` or a `\g<name>` off `text`, if it starts with one.
std::optional<size_t> take_group(const Pcre& regex, std::string_view& text) {
  std::string_view name;
  if (text.starts_with("\\g<") && text.find('>') != std::string_view::npos) {
    name = text.substr(3, text.find('>') - 3);
    text.remove_prefix(name.size() + 4);
  } else if (text.size() > 1 && text[0] == '\\' && is_digit(text[1]) && text[1] != '0') {
    if (text.size() > 3 && text.substr(1, 3).find_first_not_of("01234567") == std::string_view::npos)
      return std::nullopt;
    name = text.substr(1, text.size() > 2 && is_digit(text[2]) ? 2 : 1);
    text.remove_prefix(name.size() + 1);
  } else {
    return std::nullopt;
  }
  return group_number(regex, name);
}

/// Takes one character, or one escape that names no group, off a replacement.
std::string take_literal(std::string_view& text) {
  size_t size = 1;
  if (text[0] == '\\') {
    const char letter = text.size() > 1 ? text[1] : 'g';
    if (is_letter(letter) && std::string_view("abfnrtv").find(letter) == std::string_view::npos) {
      throw_bad_argument("the replacement has an unknown escape; write \\\\ for a backslash");
    }
    size = is_digit(letter) ? std::min({text.find_first_not_of("01234567", 1), text.size(), size_t{4}}) : 2;
  }
  const std::string_view taken = std::exchange(text, text.substr(size)).substr(0, size);
  return taken == "\\'" || taken == "\\\"" ? std::string(taken) : unescaped(taken);
}

/// A replacement: each part is text, then perhaps a group.
struct SubstitutionPart {
  std::string text;
  std::optional<size_t> group;
};

std::vector<SubstitutionPart> parse_replacement(const Pcre& regex, std::string_view text) {
  std::vector<SubstitutionPart> parts(1);
  while (!text.empty()) {
    parts.back().group = take_group(regex, text);
    if (parts.back().group) {
      parts.emplace_back();
    } else {
      parts.back().text += take_literal(text);
    }
  }
  return parts;
}

Slot regex_replace(const BuiltinCall& call) {
  const std::string text = call.printed(0);
  Pcre regex(call.text(1, ""), {call.flag(3), call.flag(4)});
  const std::vector<SubstitutionPart> parts = parse_replacement(regex, call.text(2, ""));
  const int64_t limit = call.integer(5, 0);
  std::string result;
  size_t done = 0;
  int64_t count = 0;
  regex.find_each(text, [&](const Pcre::Groups& groups) {
    const size_t at = text.empty() ? 0 : static_cast<size_t>(groups[0].data() - text.data());
    result.append(text, done, at - done);
    for (const SubstitutionPart& part : parts) {
      result.append(part.text).append(part.group ? groups[*part.group] : "");
      check_text_size(static_cast<double>(result.size()));
    }
    spend(parts.size());
    done = at + groups[0].size();
    return ++count != limit;
  });
  spend(regex.steps());
  if (const int64_t wanted = call.integer(6, 0); wanted != 0 && wanted != count) {
    throw_bad_argument(fmt::format("the pattern should match {} times, and matches {}", wanted, count));
  }
  return Object::text(result.append(text, done));
}

std::optional<Pcre::Groups> first_match(Pcre& regex, std::string_view text, Pcre::Anchor anchor) {
  std::optional<Pcre::Groups> groups = regex.find(text, anchor);
  spend(regex.steps());
  return groups;
}

Slot regex_search(const BuiltinCall& call) {
  const std::string text = call.printed(0);
  const Table options = call.options();
  check_options(options, {"ignorecase", "multiline"});
  Pcre regex(call.text(1), {truth(option(options, "ignorecase")), truth(option(options, "multiline"))});
  const std::optional<Pcre::Groups> groups = first_match(regex, text, Pcre::Anchor::kAnywhere);
  if (!groups) return {};
  if (call.rest().empty()) return Object::text(groups->front());
  Items wanted;
  for (const Object& reference : look_at_all(call.rest())) {
    std::string_view name = reference.as_text();
    const std::optional<size_t> group = name == "\\0" ? 0 : take_group(regex, name);
    if (!group) throw_bad_argument(R"(a group is named like '\\1' or '\\g<name>')");
    wanted.emplace_back(group_value((*groups)[*group]));
  }
  return Object::list(std::move(wanted));
}

Slot regex_findall(const BuiltinCall& call) {
  const std::string text = call.printed(0);
  Pcre regex(call.text(1), {call.flag(3), call.flag(2)});
  Items found;
  regex.find_each(text, [&](const Pcre::Groups& groups) {
    check_item_count(static_cast<double>(found.size() * groups.size()));
    found.emplace_back(groups.size() <= 2 ? Object::text(groups.back())
                                          : Object::tuple(text_list(std::span(groups).subspan(1)).items()));
    return true;
  });
  spend(regex.steps());
  return Object::list(std::move(found));
}

Slot regex_escape(const BuiltinCall& call) {
  const std::string_view syntax = call.text(1, "python");
  if (syntax != "python" && syntax != "posix_basic") throw_bad_argument("the type is python or posix_basic");
  const std::string_view special = syntax == "python" ? "()[]{}?*+-|^$\\.&~# \t\n\r\v\f" : "[].^$*\\";
  std::string result;
  for (const char c : call.printed(0)) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return Object::text(std::move(result));
}

Slot matches(const BuiltinCall& call, Pcre::Anchor anchor) {
  Pcre regex(call.text(1, ""), {call.flag(2), call.flag(3)});
  return Object::boolean(first_match(regex, call.printed(0), anchor).has_value());
}

Slot is_regex(const BuiltinCall& call) {
  const std::string_view type = call.text(4, "search");
  if (type == "search") return matches(call, Pcre::Anchor::kAnywhere);
  if (type != "match" && type != "fullmatch") throw_bad_argument("match_type is search, match or fullmatch");
  return matches(call, type == "match" ? Pcre::Anchor::kStart : Pcre::Anchor::kWhole);
}

/// Salt's filters give the groups as a tuple, or None.
template <Pcre::Anchor kAnchor>
Slot salt_groups(const BuiltinCall& call) {
  Pcre regex(call.text(1), {call.flag(2), call.flag(3)});
  const std::optional<Pcre::Groups> groups = first_match(regex, call.text(0), kAnchor);
  if (!groups) return {};
  Items values;
  for (const std::string_view group : std::span(*groups).subspan(1)) values.emplace_back(group_value(group));
  return Object::tuple(std::move(values));
}

constexpr Builtin kRegexFilters[] = {
    {"regex_escape(text, re_type?)",
     "Escapes the characters that are special in a regular expression. `re_type` is `python` or `posix_basic`.",
     regex_escape},
    {"regex_findall(text, regex, multiline?, ignorecase?)",
     "Gives a list of all matches or, if the pattern has groups, of what those matched.", regex_findall},
    {"regex_replace(text, pattern?, replacement?, ignorecase?, multiline?, count?, mandatory_count?)",
     "Replaces each match, or only the first `count`. The replacement may name a group, as `\\\\1` or `\\\\g<name>`.",
     regex_replace},
    {"regex_search(text, regex, *, **)",
     "Gives the first match, or none. Further arguments such as `'\\\\1'` ask for a list of those groups. It takes "
     "`ignorecase` and `multiline`.",
     regex_search},
};

constexpr Builtin kSaltRegexFilters[] = {
    {"regex_match(text, rgx, ignorecase?, multiline?)",
     "Gives the groups of a match at the start of the text, or none.", salt_groups<Pcre::Anchor::kStart>},
    {"regex_search(text, rgx, ignorecase?, multiline?)", "Gives the groups of the first match, or none.",
     salt_groups<Pcre::Anchor::kAnywhere>},
};

constexpr Builtin kRegexTests[] = {
    {"match(text, pattern?, ignorecase?, multiline?)",
     "Is true if the regular expression matches at the start of the text.",
     [](const BuiltinCall& call) { return matches(call, Pcre::Anchor::kStart); }},
    {"regex(text, pattern?, ignorecase?, multiline?, match_type?)",
     "Is true if the regular expression matches. `match_type` is `search`, which is the default, `match` or "
     "`fullmatch`.",
     is_regex},
    {"search(text, pattern?, ignorecase?, multiline?)",
     "Is true if the regular expression matches anywhere in the text.", is_regex},
};

}  // namespace

Builtins regex_filters() { return kRegexFilters; }
Builtins salt_regex_filters() { return kSaltRegexFilters; }
Builtins regex_tests() { return kRegexTests; }

}  // namespace inlay::jinja
