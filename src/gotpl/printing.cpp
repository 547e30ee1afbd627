#include "gotpl/printing.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/go/go.h"
#include "formats/unicode.h"
#include "gotpl/types.h"
#include "value/budget.h"

namespace inlay::gotpl {
namespace {

/// Go's own limit on a width or a precision.
constexpr size_t kWidest = 1'000'000;

/// `%-8.2f`
struct Directive {
  char verb = 'v';
  std::string flags;
  size_t width = 0;
  std::optional<size_t> precision;
  /// That of a width or a precision which an argument gave.
  Mark mark;

  bool has(char flag) const { return flags.find(flag) != std::string::npos; }
  bool is_one_of(std::string_view verbs) const { return verbs.find(verb) != std::string_view::npos; }
  bool pads_with_zeros() const { return has('0') && !has('-'); }
};

[[noreturn]] void refuse_format(std::string detail) {
  throw Error({.summary = "a printf format does not fit its arguments",
               .detail = std::move(detail),
               .hint = "give each verb one argument; %v prints any value, and %% a percent sign"});
}

std::string padded(const std::string& text, const Directive& directive, char filler) {
  const size_t lacking = directive.width - std::min(directive.width, count_code_points(text));
  return directive.has('-') ? text + std::string(lacking, ' ') : std::string(lacking, filler) + text;
}

std::string_view sign_of(bool is_negative, const Directive& directive) {
  if (is_negative) return "-";
  if (directive.has('+') && directive.verb != 'v') return "+";
  return directive.has(' ') ? " " : "";
}

std::optional<std::string> formatted_character(uint64_t number, const Directive& directive) {
  std::string character;
  formats::append_utf8(character, static_cast<char32_t>(std::min<uint64_t>(number, 0x110000)));
  if (directive.verb == 'c') return character;
  if (directive.verb == 'q')
    return formats::go::quoted(character,
                               directive.has('+') ? formats::go::Kept::kAscii : formats::go::Kept::kPrintable, '\'');
  const bool shows =
      directive.has('#') && number <= 0x10FFFF && formats::go::is_printable(static_cast<char32_t>(number));
  return fmt::format("U+{:0{}X}{}", number, std::max<size_t>(directive.precision.value_or(4), 4),
                     shows ? " '" + character + "'" : "");
}

std::optional<std::string> formatted_integer(int64_t number, bool is_unsigned, const Directive& directive) {
  if (directive.is_one_of("cqU")) return formatted_character(static_cast<uint64_t>(number), directive);
  if (!directive.is_one_of("vdboOxX")) return std::nullopt;
  const bool is_negative = number < 0 && !is_unsigned;
  const uint64_t size = is_negative ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
  const char base = directive.verb == 'v' ? 'd' : directive.verb;
  std::string digits = base == 'd'
                           ? std::to_string(size)
                           : fmt::format(fmt::runtime(std::string("{:") + (base == 'O' ? 'o' : base) + "}"), size);
  if (directive.precision == 0 && size == 0) return std::string(directive.width, ' ');
  const std::string sign(sign_of(is_negative, directive));
  const size_t zero_padded = directive.pads_with_zeros() ? directive.width - std::min(directive.width, sign.size()) : 0;
  const size_t least = directive.precision.value_or(zero_padded);
  digits.insert(0, least - std::min(least, digits.size()), '0');
  if (base == 'O') digits.insert(0, "0o");
  if (directive.has('#') && directive.is_one_of("bxX")) digits.insert(0, {'0', base});
  if (directive.has('#') && base == 'o' && digits.front() != '0') digits.insert(0, "0");
  return padded(sign + digits, directive, ' ');
}

std::optional<std::string> formatted_float(double number, const Directive& directive) {
  if (!directive.is_one_of("veEfFgG") || directive.has('#')) return std::nullopt;
  const char verb = directive.verb == 'v' ? 'g' : ascii_lower(std::string(1, directive.verb)).front();
  std::optional<int> precision = verb == 'g' ? std::nullopt : std::optional(6);
  if (directive.precision) precision = static_cast<int>(*directive.precision);
  if (!std::isfinite(number)) return padded(formats::go::float_text(number, verb), directive, ' ');
  std::string digits = formats::go::float_text(std::abs(number), verb, precision);
  if (directive.is_one_of("EG")) digits = ascii_upper(digits);
  const std::string sign(sign_of(std::signbit(number), directive));
  if (directive.pads_with_zeros())
    digits.insert(0, directive.width - std::min(directive.width, sign.size() + digits.size()), '0');
  return sign + digits;
}

std::string hexadecimal(std::string_view bytes, const Directive& directive) {
  std::string text;
  for (const char byte : bytes.substr(0, directive.precision.value_or(bytes.size()))) {
    const bool starts_group = text.empty() || directive.has(' ');
    if (!text.empty() && starts_group) text += ' ';
    if (starts_group && directive.has('#')) text += "0x";
    text += crypto::to_hex({&byte, 1});
  }
  return directive.verb == 'X' ? ascii_upper(text) : text;
}

std::optional<std::string> formatted_string(std::string_view bytes, const Directive& directive) {
  if (directive.is_one_of("xX")) return hexadecimal(bytes, directive);
  if (!directive.is_one_of("vsq")) return std::nullopt;
  std::string_view cut = directive.precision ? bytes : "";
  for (size_t kept = 0; !cut.empty() && kept < directive.precision; ++kept)
    cut.remove_prefix(formats::first_code_point(cut).size);
  bytes.remove_suffix(cut.size());
  const bool is_go_syntax = directive.verb == 'v' && directive.has('#');
  if (directive.verb != 'q' && !is_go_syntax) return std::string(bytes);
  const auto needs_quotes = [](char c) { return c == '`' || c == 0x7F || (c >= 0 && c < ' ' && c != '\t'); };
  if (!is_go_syntax && directive.has('#') && formats::is_utf8(bytes) && std::ranges::none_of(bytes, needs_quotes))
    return fmt::format("`{}`", bytes);
  return formats::go::quoted(
      bytes, directive.has('+') && !is_go_syntax ? formats::go::Kept::kAscii : formats::go::Kept::kPrintable);
}

std::optional<std::string> formatted_scalar(const Value& value, const Directive& directive) {
  const GoType& type = type_of(value);
  if (type.is_integer())
    return formatted_integer(value.content().as_integer(), type.kind == GoType::Kind::kUint, directive);
  if (type.kind == GoType::Kind::kFloat) return formatted_float(value.as_real(), directive);
  if (type.kind == GoType::Kind::kString) return formatted_string(bytes_of(value), directive);
  if (value.is_bool() && directive.is_one_of("vt")) return value.as_bool() ? "true" : "false";
  return value.content().is_null() && directive.verb == 'v' ? std::optional("<nil>") : std::nullopt;
}

class ValuePrinter {
 public:
  ValuePrinter(const Directive& directive, TextBuilder& out) : directive_(directive), out_(out) {}

  void print(const Value& value, bool is_inner) {
    ValueBudget::spend(1);
    refuse_missing(value);
    const GoType& type = type_of(value);
    const bool is_bare =
        directive_.flags.empty() && directive_.width == 0 && !directive_.precision && directive_.mark.empty();
    if (value.is_text() && is_bare && directive_.is_one_of("vs")) return out_.append(value);
    if (type.to_string != nullptr && directive_.is_one_of("vsqxX") && !value.content().is_null()) {
      return print(type.to_string(value).marked(value.mark()), is_inner);
    }
    const bool is_nil_pointer = type.is_pointer() && value.content().is_null();
    if (type.kind < GoType::Kind::kSlice || is_nil_pointer) return print_scalar(value);
    if (type.kind == GoType::Kind::kChannel || (type.is_pointer() && is_inner)) {
      throw Error({.summary = "Go would print a memory address here",
                   .detail = fmt::format("this is or holds a {}", type.name),
                   .hint = "go through it with range and print its fields, or use toJSON"});
    }
    if (directive_.verb == 'v' && directive_.has('#'))
      refuse_format("inlay has %#v only for strings, whole numbers and bools");
    if (type.is_pointer()) out_.append("&", value.mark());
    print_collection(value);
  }

  void print_collection(const Value& value) {
    const GoType& type = type_of(value);
    const Mark mark = value.mark();
    const bool is_struct = type.kind == GoType::Kind::kStruct;
    if (type.kind == GoType::Kind::kMap) {
      out_.append("map[", mark);
      for (const Entry* const& member : members_of(value)) {
        if (&member != members_of(value).data()) out_.append(" ", mark);
        print(key_value(member->key).marked(mark), true);
        out_.append(":", mark);
        print(member->value, true);
      }
      return out_.append("]", mark);
    }
    out_.append(is_struct ? "{" : "[", mark);
    const std::span<const Value> elements = elements_of(value);
    for (size_t i = 0; i < elements.size(); ++i) {
      if (i > 0) out_.append(" ", mark);
      if (is_struct && directive_.verb == 'v' && directive_.has('+'))
        out_.append(fmt::format("{}:", type.fields[i].name), mark);
      print(elements[i], true);
    }
    out_.append(is_struct ? "}" : "]", mark);
  }

 private:
  void print_scalar(const Value& value) {
    const std::optional<std::string> text = formatted_scalar(value, directive_);
    if (!text)
      refuse_format(fmt::format("%{}{} cannot print a {}", directive_.flags, directive_.verb, type_of(value).name));
    const bool takes_zeros = directive_.pads_with_zeros() && directive_.verb != 'U';
    out_.append(directive_.width == 0 ? *text : padded(*text, directive_, takes_zeros ? '0' : ' '),
                value.deep_mark() | directive_.mark);
  }

  const Directive& directive_;
  TextBuilder& out_;
};

void print_plainly(const Value& value, TextBuilder& out) {
  const Directive plain;
  ValuePrinter(plain, out).print(value, false);
}

class FormatReader {
 public:
  FormatReader(const Value& format, std::span<const Value> values)
      : rest_(format.as_text()), cursor_(format), values_(values) {}

  Value run() && {
    while (!rest_.empty()) {
      const size_t literal = std::min(rest_.find('%'), rest_.size());
      cursor_.copy(literal, out_);
      rest_.remove_prefix(literal);
      if (!rest_.empty()) print_directive();
    }
    cursor_.copy(0, out_);  // An empty secret at the end keeps its mark.
    if (!is_reordered_ && next_ < values_.size())
      refuse_format(fmt::format("it takes {} of the {} arguments", next_, values_.size()));
    return std::move(out_).finish();
  }

 private:
  std::string_view take_any(std::string_view bytes) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(bytes));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take(char sign) {
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void take_index() {
    if (!take('[')) return;
    const size_t index = number_from<size_t>(take_any("0123456789")).value_or(0);
    if (!take(']') || index == 0) refuse_format("an argument's number is written like %[1]s");
    next_ = index - 1;
    is_reordered_ = true;
  }

  const Value& next_value() {
    if (next_ >= values_.size()) refuse_format(fmt::format("there is no argument {}", next_ + 1));
    return values_[next_++];
  }

  int64_t take_size(Directive& directive) {
    take_index();
    int64_t size = 0;
    if (take('*')) {
      const Value& given = next_value();
      if (!type_of(given).is_integer()) refuse_type("a whole number for *", given);
      directive.mark |= given.deep_mark();
      size = given.content().as_integer();
    } else if (const std::string_view digits = take_any("0123456789"); !digits.empty()) {
      size = number_from<int64_t>(digits).value_or(INT64_MAX);
    }
    if (size < -int64_t{kWidest} || size > int64_t{kWidest})
      refuse_past_limit("a string is too long", kWidest, "characters for one verb");
    return size;
  }

  void print_directive() {
    const size_t before = rest_.size();
    rest_.remove_prefix(1);
    Directive directive{.flags = std::string(take_any("+-# 0"))};
    const int64_t width = take_size(directive);
    directive.width = static_cast<size_t>(std::abs(width));
    if (width < 0) directive.flags += '-';
    if (take('.')) directive.precision = static_cast<size_t>(std::max<int64_t>(take_size(directive), 0));
    take_index();
    if (rest_.empty()) refuse_format("it ends in a % with no verb");
    directive.verb = rest_.front();
    rest_.remove_prefix(1);
    directive.mark |= cursor_.skip(before - rest_.size());
    ValueBudget::spend_on_bytes(directive.width + directive.precision.value_or(0));
    if (directive.verb == '%') return out_.append("%", directive.mark);
    const Value& value = next_value();
    if (directive.verb != 'T') return ValuePrinter(directive, out_).print(value, false);
    out_.append(padded(std::string(type_of(value).name), directive, ' '), outer_mark(value) | directive.mark);
  }

  std::string_view rest_;
  TextCursor cursor_;
  std::span<const Value> values_;
  size_t next_ = 0;
  bool is_reordered_ = false;
  TextBuilder out_;
};

}  // namespace

void print_result(const Value& value, TextBuilder& out) {
  if (value.is_text()) return out.append(value);
  refuse_missing(value);
  const GoType& type = type_of(value);
  if (type.kind == GoType::Kind::kNil) {
    throw Error({.summary = "a template prints a value that is nil, for which Go writes <no value>",
                 .hint = "test for it with if, or give it a default with or"});
  }
  const bool is_followed = type.is_pointer() && type.to_string == nullptr && !value.content().is_null();
  const Directive plain;
  if (is_followed) return ValuePrinter(plain, out).print_collection(value);
  print_plainly(value, out);
}

Value printed(const Value& value) { return value.is_text() ? value : sprint({&value, 1}); }

Value sprint(std::span<const Value> values) {
  const auto is_string = [](const Value& value) { return type_of(value).kind == GoType::Kind::kString; };
  TextBuilder out;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i > 0 && !is_string(values[i - 1]) && !is_string(values[i]))
      out.append(" ", outer_mark(values[i - 1]) | outer_mark(values[i]));
    print_plainly(values[i], out);
  }
  return std::move(out).finish();
}

Value sprintln(std::span<const Value> values) {
  TextBuilder out;
  for (const Value& value : values) {
    if (&value != values.data()) out.append(" ");
    print_plainly(value, out);
  }
  out.append("\n");
  return std::move(out).finish();
}

Value sprintf(const Value& format, std::span<const Value> values) {
  // A secret in the format may hold verbs, which decide what becomes of every other part.
  const std::vector<Segment> parts = segments(format);
  const auto may_direct = [&](const Segment& part) {
    return part.mark.secret() && part.bytes.find('%') != std::string_view::npos;
  };
  const auto directing = std::ranges::find_if(parts, may_direct);
  return FormatReader(format, values).run().marked(directing != parts.end() ? directing->mark : Mark());
}

}  // namespace inlay::gotpl
