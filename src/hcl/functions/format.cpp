#include <algorithm>
#include <charconv>
#include <optional>

#include "base/strings.h"
#include "formats/unicode.h"
#include "hcl/functions/functions.h"
#include "typing/number.h"
#include "typing/typing.h"
#include "value/text.h"

namespace inlay::hcl::functions {
namespace {

/// This is Go's own limit on a width or a precision.
constexpr size_t kWidest = 1'000'000;

/// `%-8.2[1]f`
struct Verb {
  std::string_view written;
  std::string_view flags;
  size_t width = 0;
  std::optional<size_t> precision;
  /// Counts from 1.
  std::optional<size_t> position;
  char letter = 0;

  bool has(char flag) const { return flags.find(flag) != std::string_view::npos; }
};

std::string_view take_any_of(std::string_view& text, std::string_view bytes) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(bytes));
  text.remove_prefix(taken.size());
  return taken;
}

bool take(std::string_view& text, char wanted) {
  const bool found = text.starts_with(wanted);
  if (found) text.remove_prefix(1);
  return found;
}

/// `take_number` gives 0 when there are no digits.
size_t take_number(std::string_view& text) {
  const std::string_view digits = take_any_of(text, "0123456789");
  size_t number = 0;
  const std::errc error = std::from_chars(digits.data(), digits.data() + digits.size(), number).ec;
  if (error == std::errc::result_out_of_range || number > kWidest) {
    refuse_past_limit("a number in a format is too large", kWidest, "characters");
  }
  return number;
}

/// `text` starts with the `%`.
Verb take_verb(std::string_view& text, const Range& where) {
  const std::string_view start = text;
  text.remove_prefix(1);
  Verb verb{.flags = take_any_of(text, "0#-+ ")};
  verb.width = take_number(text);
  if (take(text, '.')) verb.precision = take_number(text);
  bool well_formed = true;
  if (take(text, '[')) {
    verb.position = take_number(text);
    well_formed = verb.position > 0U && take(text, ']');
  }
  const std::string_view letter = formats::first_grapheme(text);
  text.remove_prefix(letter.size());
  verb.written = start.substr(0, start.size() - text.size());
  if (!well_formed || letter.size() != 1 || letter.find_first_of("vsqtdboxXeEfgG") != 0) {
    throw Error({.summary = "not a verb that format knows",
                 .where = where,
                 .detail = fmt::format("found `{}`", verb.written),
                 .hint = "write `%%` for a percent sign; 'inlay functions format' lists the verbs"});
  }
  verb.letter = letter.front();
  return verb;
}

std::string pad_text(const Verb& verb, const std::string& text) {
  const size_t length = formats::count_graphemes(formats::first_graphemes(text, verb.width));
  const std::string padding(verb.width - length, verb.has('0') ? '0' : ' ');
  return verb.has('-') ? text + padding : padding + text;
}

enum class Fill { kSpacesBefore, kZerosInside, kSpacesAfter };

std::string pad_number(const Verb& verb, Fill fill, const std::string& lead, const std::string& digits) {
  const size_t missing = verb.width - std::min(verb.width, lead.size() + digits.size());
  if (fill == Fill::kZerosInside) return lead + std::string(missing, '0') + digits;
  const std::string spaces(missing, ' ');
  return fill == Fill::kSpacesAfter ? lead + digits + spaces : spaces + lead + digits;
}

/// Removes a number's own sign, and gives the one to print.
std::string take_sign(const Verb& verb, std::string& digits) {
  const char own = digits.front();
  if (own == '-' || own == '+') digits.erase(0, 1);
  if (own == '-') return "-";
  if (own == '+') return verb.has(' ') ? " " : "+";
  if (verb.has('+')) return "+";
  return verb.has(' ') ? " " : "";
}

std::string format_integer(const Verb& verb, const Value& number) {
  if (!typing::is_whole(number)) {
    throw Error({.summary = "this verb needs a whole number",
                 .detail = fmt::format("the value is {}", typing::number_text(number)),
                 .hint = "round it with floor() or ceil(), or use `%f`"});
  }
  const int base = verb.letter == 'd' ? 10 : verb.letter == 'b' ? 2 : verb.letter == 'o' ? 8 : 16;
  std::string digits = typing::integer_text(number, base);
  if (verb.letter == 'X') digits = ascii_upper(digits);
  std::string lead = take_sign(verb, digits);
  if (verb.precision == 0U && digits == "0") return "";
  if (verb.precision > digits.size()) digits.insert(0, *verb.precision - digits.size(), '0');
  if (verb.has('#') && base != 10) lead += base == 8 ? "0" : std::string{'0', verb.letter};
  if (verb.has('-')) return pad_number(verb, Fill::kSpacesAfter, lead, digits);
  return pad_number(verb, verb.has('0') && !verb.precision ? Fill::kZerosInside : Fill::kSpacesBefore, lead, digits);
}

std::string format_float(const Verb& verb, const Value& number) {
  const bool capital = verb.letter == 'E' || verb.letter == 'G';
  const char letter = capital ? static_cast<char>(verb.letter - 'A' + 'a') : verb.letter;
  std::optional<int> precision;
  if (verb.precision || letter != 'g') precision = static_cast<int>(verb.precision.value_or(6));
  std::string digits = typing::float_text(number, letter, precision);
  if (capital) std::replace(digits.begin(), digits.end(), 'e', 'E');
  const std::string sign = take_sign(verb, digits);
  if (verb.has('0') && typing::is_finite(number)) return pad_number(verb, Fill::kZerosInside, sign, digits);
  return pad_number(verb, verb.has('-') ? Fill::kSpacesAfter : Fill::kSpacesBefore, sign, digits);
}

std::string format_text(const Verb& verb, std::string_view text) {
  if (verb.precision > 0U) text = formats::first_graphemes(text, *verb.precision);
  return pad_text(verb, verb.letter == 'q' ? go_json(Value::text(text)) : std::string(text));
}

std::string format_any(const Verb& verb, const Value& value) {
  if (!verb.has('#') && value.is_text()) return pad_text(verb, value.as_text());
  if (!verb.has('#') && value.is_number()) return pad_text(verb, typing::float_text(value, 'g', std::nullopt));
  return pad_text(verb, go_json(value));
}

std::string format_value(const Verb& verb, const Value& value) {
  if (verb.letter == 'v') return format_any(verb, value);
  if (value.is_null()) throw Error({.summary = "this verb cannot format null", .hint = "only `%v` takes null"});
  switch (verb.letter) {
    case 't': return typing::convert(value, Type::boolean()).as_bool() ? "true" : "false";
    case 's':
    case 'q': return format_text(verb, typing::convert(value, Type::string()).as_text());
    case 'b':
    case 'd':
    case 'o':
    case 'x':
    case 'X': return format_integer(verb, typing::convert(value, Type::number()));
    default: return format_float(verb, typing::convert(value, Type::number()));
  }
}

/// `formatted` works as `format_value`, with the value's marks.
Value formatted(const Verb& verb, const Value& value) {
  if (value.is_text() && (verb.written == "%s" || verb.written == "%v")) return value;
  if ((value.is_text() && verb.written == "%q") || verb.written == "%#v") return marked_go_json(value);
  return computed_from(Value::text(format_value(verb, value)), {&value, 1});
}

/// `values` stand for the call's arguments after the first.
Value apply_format(const Call& call, std::span<const Value> values) {
  std::string_view rest = call.text(0);
  TextCursor cursor(call[0]);
  TextBuilder result;
  size_t position = 0;
  size_t highest = 0;
  for (size_t percent = rest.find('%'); percent != std::string_view::npos; percent = rest.find('%')) {
    cursor.copy(percent, result);
    rest.remove_prefix(percent);
    if (rest.starts_with("%%")) {
      cursor.copy(1, result);
      cursor.skip(1);
      rest.remove_prefix(2);
      continue;
    }
    const Verb verb = take_verb(rest, call.where(0));
    const Mark of_verb = cursor.skip(verb.written.size());
    position = verb.position.value_or(position + 1);
    highest = std::max(highest, position);
    if (position > values.size()) {
      throw Error({.summary = "the format needs more values",
                   .where = call.where(0),
                   .detail = fmt::format("`{}` uses value {} of {}", verb.written, position, values.size()),
                   .hint = "add the value, or write `%%` for a percent sign"});
    }
    try {
      result.append(chosen_by(formatted(verb, values[position - 1]), of_verb));
    } catch (Error& error) {
      error.locate(call.where(position));
      error.note(fmt::format("the verb is `{}`", verb.written));
      throw;
    }
  }
  if (highest < values.size()) {
    throw Error({.summary = "the format has no verb for this value",
                 .where = call.where(highest + 1),
                 .hint = "add a verb such as `%s`, or remove the value"});
  }
  cursor.copy(rest.size(), result);
  return std::move(result).finish();
}

Value format(const Call& call) { return apply_format(call, call.arguments().subspan(1)); }

size_t common_length(const Call& call) {
  std::optional<size_t> length;
  for (size_t i = 1; i < call.size(); ++i) {
    if (!call[i].is_seq()) continue;
    const size_t own = call[i].items().size();
    if (length.value_or(own) != own) {
      throw Error({.summary = "the lists differ in length",
                   .where = call.where(i),
                   .detail = fmt::format("this one has {} elements, and an earlier one {}", own, *length),
                   .hint = "give lists of one length"});
    }
    length = own;
  }
  return length.value_or(1);
}

Value format_list(const Call& call) {
  const size_t length = common_length(call);
  std::vector<Value> texts;
  texts.reserve(length);
  std::vector<Value> values(call.size() - 1);
  size_t bytes = 0;
  for (size_t row = 0; row < length; ++row) {
    for (size_t i = 1; i < call.size(); ++i) values[i - 1] = call[i].is_seq() ? call[i].items()[row] : call[i];
    texts.push_back(apply_format(call, values));
    bytes += texts.back().as_text().size();
    check_text_size(bytes);
  }
  return string_list(std::move(texts));
}

constexpr Function kFormatFunctions[] = {
    {.signature = "format(format: string, values...: any | null) -> string",
     .doc = "Formats as printf does. The verbs are `%s` and `%q` for strings; `%d`, `%b`, `%o`, `%x` and `%X` for "
            "whole numbers; `%f`, `%e`, `%E`, `%g` and `%G` for numbers; `%t` for bools; `%v` for anything; `%#v` for "
            "JSON; and `%%`. Flags, a width, a precision and a position go between: `%-8.2[1]f`.",
     .example = {R"(format("%s-%03d", "web", 7))", R"("web-007")"},
     .run = format,
     .marking = Marking::kCopied},
    {.signature = "formatlist(format: string, values...: any | null) -> list(string)",
     .doc = "Calls `format` for each element of the lists among `values`, which have one length. Other values repeat.",
     .example = {R"(formatlist("%s:%d", ["a", "b"], 80))", R"(["a:80", "b:80"])"},
     .run = format_list,
     .marking = Marking::kCopied},
};

}  // namespace

Group format_functions() { return {"Formatting", kFormatFunctions}; }

}  // namespace inlay::hcl::functions
