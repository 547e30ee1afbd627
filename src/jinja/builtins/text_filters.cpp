#include <algorithm>

#include "base/strings.h"
#include "formats/unicode.h"
#include "jinja/builtins/builtins.h"
#include "jinja/text.h"

namespace inlay::jinja {
namespace {

template <std::string (*kChange)(std::string_view)>
Slot changed(const BuiltinCall& call) {
  return Object::text(kChange(call.printed(0)));
}

/// Unlike the method, Jinja's filter starts a word only after a space, a hyphen or an opening bracket.
std::string titled(std::string_view text) {
  std::string result;
  bool starts_word = true;
  for (const std::string_view character : characters(text)) {
    result += starts_word ? upper(character) : lower(character);
    starts_word = stripped(character).empty() || std::string_view("-({[<").find(character) != std::string_view::npos;
  }
  return result;
}

Slot to_string(const BuiltinCall& call) {
  return force(call.slot(0)).is_text() ? call.slot(0) : Object::text(call.printed(0));
}

Slot trim_text(const BuiltinCall& call) {
  const std::string text = call.printed(0);
  return Object::text(call.given(1) ? stripped(text, Side::kBoth, call.text(1)) : stripped(text));
}

Slot replace(const BuiltinCall& call) {
  return Object::text(replaced(call.printed(0), call.printed(1), call.printed(2), call.integer(3, -1)));
}

Slot format(const BuiltinCall& call) {
  Table named = call.options();
  if (!named.empty() && !call.rest().empty())
    throw_bad_argument("format takes values by position or by name, not both");
  const Object values =
      named.empty() ? Object::tuple({call.rest().begin(), call.rest().end()}) : Object::dict(std::move(named));
  return Object::text(percent_format(call.printed(0), values));
}

Slot truncate(const BuiltinCall& call) {
  const int64_t size = call.integer(1, 255);
  const std::string_view end = call.text(3, "...");
  const auto end_size = static_cast<int64_t>(character_count(end));
  if (size < end_size || call.integer(4, 5) < 0)
    throw_bad_argument("the length is less than that of the ending, or the leeway is negative");
  if (static_cast<int64_t>(length(call[0])) - size <= call.integer(4, 5)) return call.slot(0);
  std::string_view kept = first_characters(call.text(0), static_cast<size_t>(size - end_size));
  if (!call.flag(2)) kept = kept.substr(0, kept.rfind(' '));
  return Object::text(std::string(kept).append(end));
}

Slot wordcount(const BuiltinCall& call) {
  size_t words = 0;
  bool in_word = false;
  for (const char32_t c : formats::code_points(call.printed(0))) {
    if (!std::exchange(in_word, is_word_character(c)) && in_word) ++words;
  }
  return Object::count(words);
}

Slot shell_quote(const BuiltinCall& call) {
  const std::string text = call[0].is_none() ? "" : call.printed(0);
  const auto is_safe = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view("_@%+=:,./-").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_safe)) return Object::text(text);
  return Object::text("'" + replaced(text, "'", R"('"'"')") + "'");
}

Slot xmlattr(const BuiltinCall& call) {
  const Object dict = call[0];
  for (const Pair& pair : dict.table()) force(pair.value);  // So that one round fetches them all.
  std::string text;
  for (const Pair& pair : dict.table()) {
    const Object value = look_if_defined(pair.value);
    if (value.is_none() || (value.is_undefined() && !is_absence(value))) continue;
    if (pair.key.as_text().find_first_of(" \t\n\r\f\v/>=") != std::string_view::npos) {
      throw_bad_argument(fmt::format("{} cannot name an attribute", excerpt(pair.key)));
    }
    text += fmt::format(" {}=\"{}\"", html_escaped(pair.key), html_escaped(value));
    check_text_size(static_cast<double>(text.size()));
  }
  return Object::text(call.flag(1, true) ? text : text.erase(0, 1));
}

std::string without_spans(std::string_view text, std::string_view opener, std::string_view closer) {
  std::string result;
  for (size_t at = text.find(opener); at != std::string_view::npos; at = text.find(opener)) {
    const size_t end = text.find(closer, at);
    if (end == std::string_view::npos) break;
    result += text.substr(0, at);
    text.remove_prefix(end + closer.size());
  }
  return result.append(text);
}

std::optional<char32_t> entity_named(std::string_view name) {
  if (name.starts_with('#')) {
    const bool hex = name.starts_with("#x") || name.starts_with("#X");
    const std::optional<Object> number = parse_int(name.substr(hex ? 2 : 1), hex ? 16 : 10);
    return number ? std::optional(static_cast<char32_t>(number->as_integer())) : std::nullopt;
  }
  constexpr std::pair<std::string_view, char32_t> kEntities[] = {
      {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}, {"nbsp", 0xA0}, {"copy", 0xA9}};
  const auto* entity = std::ranges::find(kEntities, name, &std::pair<std::string_view, char32_t>::first);
  return entity != std::end(kEntities) ? std::optional(entity->second) : std::nullopt;
}

std::string without_tags(std::string_view html) {
  constexpr size_t kLongestEntity = 10;
  const std::string bare = without_spans(without_spans(html, "<!--", "-->"), "<", ">");
  std::string result;
  for (std::string_view rest = trim(bare); !rest.empty();) {
    const size_t end = rest.starts_with('&') ? rest.substr(0, kLongestEntity).find(';') : std::string_view::npos;
    if (const auto entity = end != std::string_view::npos ? entity_named(rest.substr(1, end - 1)) : std::nullopt) {
      formats::append_utf8(result, *entity);
      rest.remove_prefix(end + 1);
    } else {
      result += is_space(rest[0]) ? ' ' : rest[0];
      rest = is_space(rest[0]) ? trim_start(rest) : rest.substr(1);
    }
  }
  return result;
}

constexpr Builtin kTextFilters[] = {
    {"capitalize(text)", "Puts the first character in upper case, and all others in lower case.", changed<capitalized>},
    {"center(text, width?)",
     "Puts spaces on both sides of the text until it has `width` characters, which is 80 by default.",
     [](const BuiltinCall& call) -> Slot {
       return Object::text(padded(call.printed(0), call.integer(1, 80), Side::kBoth));
     }},
    {"escape|e(text)", "Escapes `&`, `<`, `>` and quotes for HTML, unless the text has been declared safe.",
     [](const BuiltinCall& call) -> Slot { return Object::markup(html_escaped(call[0])); }},
    {"forceescape(text)", "Escapes the text for HTML, even if it has been declared safe.",
     [](const BuiltinCall& call) -> Slot { return Object::markup(html_escaped(Object::text(call.printed(0)))); }},
    {"format(<text>, *, **)", "Fills the arguments into a text with fields such as `%s` and `%05d`.", format},
    {"lower(text)", "Puts the text in lower case.", changed<lower>},
    {"quote(text)", "Quotes the text so that a shell takes it as one word.", shell_quote},
    {"replace(text, old, new, count?)", "Replaces each `old` in the text by `new`, or only the first `count` of them.",
     replace},
    {"safe(text)", "Declares the text safe for HTML, so that `escape` leaves it alone.",
     [](const BuiltinCall& call) -> Slot { return Object::markup(call.printed(0)); }},
    {"string(value)", "Turns the value into a string.", to_string},
    {"striptags(text)", "Removes HTML tags and comments, and turns each run of white space into one space.",
     changed<without_tags>},
    {"title(text)", "Starts each word with a capital letter, and puts the rest in lower case.", changed<titled>},
    {"trim(text, chars?)", "Drops white space, or the characters of `chars`, from both ends of the text.", trim_text},
    {"truncate(text, length?, killwords?, end?, leeway?)",
     "Shortens a text of more than `length` characters, which is 255 by default, and ends it with `end`. It cuts "
     "between words unless `killwords` is true.",
     truncate},
    {"upper(text)", "Puts the text in upper case.", changed<upper>},
    {"wordcount(text)", "Gives the number of words in the text.", wordcount},
    {"xmlattr(dict, autospace?)", "Writes a dict as the attributes of an XML or HTML tag.", xmlattr},
};

}  // namespace

Builtins text_filters() { return kTextFilters; }

}  // namespace inlay::jinja
