#include <algorithm>

#include "base/strings.h"
#include "formats/unicode.h"
#include "jinja/builtins/builtins.h"
#include "jinja/text.h"

namespace inlay::jinja {
namespace {

template <std::string (*kChange)(std::string_view)>
Slot changed_text(const BuiltinCall& call) {
  return Object::text(kChange(call.text(0)));
}

bool is_cased(char32_t c) { return is_upper_case(c) || is_lower_case(c); }

std::string title_cased(std::string_view text) {
  std::string result;
  bool in_word = false;
  for (const std::string_view character : characters(text)) {
    result += in_word ? lower(character) : upper(character);
    in_word = is_cased(formats::first_code_point(character).value);
  }
  return result;
}

std::string case_swapped(std::string_view text) {
  std::string result;
  for (const std::string_view character : characters(text))
    result += is_all_upper(character) ? lower(character) : upper(character);
  return result;
}

template <Side kSide>
Slot strip(const BuiltinCall& call) {
  return Object::text(call.given(1) ? stripped(call.text(0), kSide, call.text(1)) : stripped(call.text(0), kSide));
}

template <Side kSide>
Slot pad(const BuiltinCall& call) {
  if (character_count(call.text(2, " ")) != 1) throw_bad_argument("the fill is one character");
  return Object::text(padded(call.text(0), call.integer(1), kSide, call.text(2, " ")));
}

Slot zfill(const BuiltinCall& call) {
  const std::string_view text = call.text(0);
  const size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const int64_t width = std::max<int64_t>(call.integer(1), 0) - static_cast<int64_t>(sign);
  return Object::text(std::string(text.substr(0, sign)) + padded(text.substr(sign), width, Side::kLeft, "0"));
}

/// The text between the optional `start` and `end` of a search.
Object window(const BuiltinCall& call) {
  spend_on_bytes(call.text(0).size());
  return call.passed(2) || call.passed(3) ? slice(call[0], call[2], call[3], {}) : call[0];
}

template <Side kSide>
Slot has_affix(const BuiltinCall& call) {
  const Object text = window(call);
  const Items affixes = call[1].is_sequence() ? call.items(1) : Items{call.slot(1)};
  return Object::boolean(std::ranges::any_of(affixes, [&](const Slot& slot) {
    const Object affix = look(slot);
    return kSide == Side::kLeft ? text.as_text().starts_with(affix.as_text())
                                : text.as_text().ends_with(affix.as_text());
  }));
}

template <Side kSide>
Slot remove_affix(const BuiltinCall& call) {
  std::string_view text = call.text(0);
  const std::string_view affix = call.text(1);
  if (kSide == Side::kLeft && text.starts_with(affix)) text.remove_prefix(affix.size());
  if (kSide == Side::kRight && text.ends_with(affix)) text.remove_suffix(affix.size());
  return Object::text(text);
}

size_t search(std::string_view text, std::string_view wanted, Side from) {
  return from == Side::kLeft ? text.find(wanted) : text.rfind(wanted);
}

template <Side kFrom>
Slot find(const BuiltinCall& call) {
  const Object text = window(call);
  const size_t at = search(text.as_text(), call.text(1), kFrom);
  if (at == std::string::npos) return Object::integer(-1);
  const size_t skipped = call.given(2) ? length(slice(call[0], {}, call[2], {})) : 0;
  return Object::count(skipped + character_count(text.as_text().substr(0, at)));
}

template <Side kFrom>
Slot index(const BuiltinCall& call) {
  Slot position = find<kFrom>(call);
  if (look(position).as_integer() < 0) throw_bad_argument(fmt::format("{} is not in the string", excerpt(call[1])));
  return position;
}

Slot count_parts(const BuiltinCall& call) {
  const Object object = window(call);
  const std::string_view text = object.as_text();
  const std::string_view wanted = call.text(1);
  return Object::count(wanted.empty() ? character_count(text) + 1 : count_occurrences(text, wanted));
}

std::string_view separator_of(const BuiltinCall& call) {
  if (call.text(1).empty()) throw_bad_argument("the separator is empty");
  return call.text(1);
}

template <Side kFrom>
Slot partition(const BuiltinCall& call) {
  const std::string_view text = call.text(0);
  std::string_view separator = separator_of(call);
  size_t at = search(text, separator, kFrom);
  if (at == std::string::npos) {
    at = kFrom == Side::kLeft ? text.size() : 0;
    separator = {};
  }
  return Object::tuple(
      {Object::text(text.substr(0, at)), Object::text(separator), Object::text(text.substr(at + separator.size()))});
}

/// Takes the piece at one end off `text`, with what parts it from the rest. It gives nothing when only one piece is
/// left.
std::optional<std::string_view> take_piece(std::string_view& text, std::string_view separator, Side from) {
  const size_t at = search(text, separator, from);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view before = text.substr(0, at);
  const std::string_view after = text.substr(at + separator.size());
  text = from == Side::kLeft ? after : before;
  return from == Side::kLeft ? before : after;
}

std::optional<std::string_view> take_word(std::string_view& text, Side from) {
  const std::string_view whole = text;
  while (!text.empty()) {
    const formats::CodePoint next =
        from == Side::kLeft ? formats::first_code_point(text) : formats::last_code_point(text);
    if (is_python_space(next.value)) break;
    text = text.substr(from == Side::kLeft ? next.size : 0, text.size() - next.size);
  }
  const std::string_view word = whole.substr(from == Side::kLeft ? 0 : text.size(), whole.size() - text.size());
  text = stripped(text, from);
  return word.empty() ? std::nullopt : std::optional(word);
}

template <Side kFrom>
Slot split_from(const BuiltinCall& call) {
  const std::string_view separator = call.given(1) ? separator_of(call) : "";
  std::string_view text = separator.empty() ? stripped(call.text(0), kFrom) : call.text(0);
  TextParts pieces;
  for (int64_t limit = call.integer(2, -1); limit != 0; limit -= limit > 0 ? 1 : 0) {
    const auto piece = separator.empty() ? take_word(text, kFrom) : take_piece(text, separator, kFrom);
    if (!piece) break;
    check_item_count(static_cast<double>(pieces.size()));
    pieces.push_back(*piece);
  }
  if (!separator.empty() || !text.empty()) pieces.push_back(text);
  if (kFrom == Side::kRight) std::ranges::reverse(pieces);
  return text_list(pieces);
}

Slot join_method(const BuiltinCall& call) {
  const Items items = call.items(1);
  for (const Slot& item : items) {
    // The type alone is no secret, and looking at a string would cost it its runs.
    if (const Object object = force(item); !object.is_text() && !object.is_unresolved()) look(object).as_text();
  }
  return joined(items, call.slot(0));
}

Slot expand_tabs(const BuiltinCall& call) {
  const int64_t size = call.integer(1, 8);
  std::string result;
  int64_t column = 0;
  for (const std::string_view character : characters(call.text(0))) {
    const int64_t spaces = size > 0 ? size - column % size : 0;
    result += character == "\t" ? repeated(" ", spaces) : std::string(character);
    check_text_size(static_cast<double>(result.size()));
    column += character == "\t" ? spaces : 1;
    if (character == "\n" || character == "\r") column = 0;
  }
  return Object::text(std::move(result));
}

/// `consists_of` says whether there are characters, and each one's general category starts with one of `categories`.
Slot consists_of(const BuiltinCall& call, std::initializer_list<std::string_view> categories) {
  const std::u32string points = formats::code_points(call.text(0));
  spend(points.size());
  return Object::boolean(!points.empty() && std::ranges::all_of(points, [&](char32_t c) {
    return std::ranges::any_of(categories,
                               [&](std::string_view start) { return formats::general_category(c).starts_with(start); });
  }));
}

Slot is_title(const BuiltinCall& call) {
  const std::string_view text = call.text(0);
  return Object::boolean(title_cased(text) == text && lower(text) != text);
}

Slot is_identifier(const BuiltinCall& call) {
  const std::u32string points = formats::code_points(call.text(0));
  return Object::boolean(!points.empty() && (points[0] == '_' || formats::is_identifier_start(points[0])) &&
                         std::ranges::all_of(points, formats::is_identifier_continue));
}

/// Strings are UTF-8 bytes already.
Slot recode(const BuiltinCall& call) {
  const std::string encoding = replaced(lower(call.text(1, "utf-8")), "-", "");
  if (encoding != "utf8" && encoding != "ascii") throw_unserved_option("the encoding is utf-8");
  if (encoding == "ascii" && count_code_points(call.text(0)) != call.text(0).size())
    throw_bad_argument("the text is not ASCII");
  return call.slot(0);
}

constexpr Builtin kMethods[] = {
    {"capitalize(text)", changed_text<capitalized>},
    {"casefold(text)", [](const BuiltinCall& call) -> Slot { return Object::text(lower(upper(call.text(0)))); }},
    {"center(text, width, fill?)", pad<Side::kBoth>},
    {"count(text, part, start?, end?)", count_parts},
    {"decode(text, encoding?)", recode},
    {"encode(text, encoding?)", recode},
    {"endswith(text, suffix, start?, end?)", has_affix<Side::kRight>},
    {"expandtabs(text, tabsize?)", expand_tabs},
    {"find(text, part, start?, end?)", find<Side::kLeft>},
    {"format(<text>, *, **)",
     [](const BuiltinCall& call) -> Slot {
       return Object::text(brace_format(call.text(0), call.rest(), call.options()));
     }},
    {"format_map(text, dict)",
     [](const BuiltinCall& call) -> Slot { return Object::text(brace_format(call.text(0), {}, call[1].table())); }},
    {"index(text, part, start?, end?)", index<Side::kLeft>},
    {"isalnum(text)", [](const BuiltinCall& call) { return consists_of(call, {"L", "N"}); }},
    {"isalpha(text)", [](const BuiltinCall& call) { return consists_of(call, {"L"}); }},
    {"isascii(text)", [](const BuiltinCall& call) -> Slot { return Object::boolean(formats::is_ascii(call.text(0))); }},
    {"isdecimal(text)", [](const BuiltinCall& call) { return consists_of(call, {"Nd"}); }},
    {"isdigit(text)", [](const BuiltinCall& call) { return consists_of(call, {"Nd"}); }},
    {"isidentifier(text)", is_identifier},
    {"islower(text)", [](const BuiltinCall& call) -> Slot { return Object::boolean(is_all_lower(call.text(0))); }},
    {"isnumeric(text)", [](const BuiltinCall& call) { return consists_of(call, {"N"}); }},
    {"isspace(text)",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(truth(call[0]) && stripped(call.text(0)).empty()); }},
    {"istitle(text)", is_title},
    {"isupper(text)", [](const BuiltinCall& call) -> Slot { return Object::boolean(is_all_upper(call.text(0))); }},
    {"join(separator, list)", join_method},
    {"ljust(text, width, fill?)", pad<Side::kRight>},
    {"lower(text)", changed_text<lower>},
    {"lstrip(text, chars?)", strip<Side::kLeft>},
    {"partition(text, sep)", partition<Side::kLeft>},
    {"removeprefix(text, prefix)", remove_affix<Side::kLeft>},
    {"removesuffix(text, suffix)", remove_affix<Side::kRight>},
    {"replace(text, old, new, count?)",
     [](const BuiltinCall& call) -> Slot {
       return Object::text(replaced(call.text(0), call.text(1), call.text(2), call.integer(3, -1)));
     }},
    {"rfind(text, part, start?, end?)", find<Side::kRight>},
    {"rindex(text, part, start?, end?)", index<Side::kRight>},
    {"rjust(text, width, fill?)", pad<Side::kLeft>},
    {"rpartition(text, sep)", partition<Side::kRight>},
    {"rsplit(text, sep?, maxsplit?)", split_from<Side::kRight>},
    {"rstrip(text, chars?)", strip<Side::kRight>},
    {"split(text, sep?, maxsplit?)", split_from<Side::kLeft>},
    {"splitlines(text, keepends?)",
     [](const BuiltinCall& call) -> Slot {
       return text_list(split_lines(call.text(0), call.flag(1) ? LineEnds::kKept : LineEnds::kDropped));
     }},
    {"startswith(text, prefix, start?, end?)", has_affix<Side::kLeft>},
    {"strip(text, chars?)", strip<Side::kBoth>},
    {"swapcase(text)", changed_text<case_swapped>},
    {"title(text)", changed_text<title_cased>},
    {"upper(text)", changed_text<upper>},
    {"zfill(text, width)", zfill},
};

constexpr Builtin kSplitFilters[] = {
    {"split(text, sep?, maxsplit?)",
     "Cuts the text into a list at each `sep`, or else at white space. It cuts at most `maxsplit` times.",
     split_from<Side::kLeft>},
};

}  // namespace

Builtins text_methods() { return kMethods; }
Builtins split_filters() { return kSplitFilters; }

}  // namespace inlay::jinja
