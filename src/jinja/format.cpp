#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/strings.h"
#include "formats/unicode.h"
#include "jinja/dates.h"
#include "jinja/python.h"
#include "jinja/text.h"
#include "typing/big_integer.h"

namespace inlay::jinja {
namespace {

/// One field of either of Python's two format languages.
struct Field {
  std::string_view fill = " ";
  /// The alignment is one of `<>^=`, or 0 for the type's default.
  char align = 0;
  char sign = '-';
  bool alternate = false;
  char grouping = 0;
  int64_t width = 0;
  std::optional<int64_t> precision;
  char type = 0;
};

[[noreturn]] void throw_bad_format(std::string detail) {
  throw Error({.summary = "a format does not fit its values",
               .detail = std::move(detail),
               .hint = "give one value of the right type for each placeholder"});
}

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

/// The first character if it is in `set`, else 0.
char take_one_of(std::string_view& text, std::string_view set) {
  return !text.empty() && is_one_of(text.front(), set) ? take_front(text, 1).front() : '\0';
}

int64_t take_number(std::string_view& text) {
  int64_t number = 0;
  while (const char digit = take_one_of(text, "0123456789")) {
    number = number * 10 + (digit - '0');
    check_text_size(static_cast<double>(number));
  }
  return number;
}

std::string aligned(std::string_view text, const Field& field, char habit) {
  const char align = field.align != 0 ? field.align : habit;
  if (align != '^') return padded(text, field.width, align == '<' ? Side::kRight : Side::kLeft, field.fill);
  const int64_t missing = field.width - static_cast<int64_t>(character_count(text));
  return repeated(field.fill, missing / 2).append(text).append(repeated(field.fill, missing - missing / 2));
}

std::string grouped(std::string_view digits, char separator, size_t size) {
  const size_t whole = size == 3 ? std::min(digits.find_first_not_of("0123456789"), digits.size()) : digits.size();
  std::string result;
  for (size_t i = 0; i < digits.size(); ++i) {
    if (i > 0 && i < whole && (whole - i) % size == 0) result += separator;
    result += digits[i];
  }
  return result;
}

std::string signed_and_aligned(std::string_view number, std::string_view prefix, const Field& field) {
  const bool negative = take_one_of(number, "-") != 0;
  std::string start = negative || field.sign != '-' ? std::string(1, negative ? '-' : field.sign) : "";
  start += prefix;
  const size_t group = is_one_of(field.type, "boxX") ? 4 : 3;
  const std::string digits = field.grouping != 0 ? grouped(number, field.grouping, group) : std::string(number);
  if (field.align != '=') return aligned(start + digits, field, '>');
  return start + padded(digits, field.width - static_cast<int64_t>(start.size()), Side::kLeft, field.fill);
}

std::string format_whole(const Object& number, const Field& field) {
  int base = 10;
  if (is_one_of(field.type, "xX")) base = 16;
  if (field.type == 'o') base = 8;
  if (field.type == 'b') base = 2;
  std::string digits = base == 10 ? number.as_digits() : typing::big_integer_in_base(number.as_digits(), base);
  if (field.type == 'X') digits = ascii_upper(digits);
  if (field.precision) {
    const size_t sign = digits.starts_with('-') ? 1 : 0;
    digits.insert(sign, repeated("0", *field.precision - static_cast<int64_t>(digits.size() - sign)));
  }
  return signed_and_aligned(digits, field.alternate && base != 10 ? std::string{'0', field.type} : "", field);
}

std::string float_digits(double number, char type, int64_t precision) {
  std::chars_format style = std::chars_format::general;
  if (is_one_of(type, "fF")) style = std::chars_format::fixed;
  if (is_one_of(type, "eE")) style = std::chars_format::scientific;
  constexpr size_t kLongestWholePart = 320;
  std::string digits(kLongestWholePart + static_cast<size_t>(precision), '\0');
  const char* end =
      std::to_chars(digits.data(), digits.data() + digits.size(), number, style, static_cast<int>(precision)).ptr;
  digits.resize(static_cast<size_t>(end - digits.data()));
  return is_one_of(type, "EFG") ? ascii_upper(digits) : digits;
}

std::string format_real(double number, const Field& field) {
  const int64_t precision = field.precision.value_or(6);
  std::string digits;
  if (field.type == '%') {
    digits = float_digits(number * 100, 'f', precision) + "%";
  } else if (field.type != 0) {
    digits = float_digits(number, field.type, precision);
  } else {
    digits = field.precision ? float_digits(number, 'g', precision) : float_repr(number);
    if (digits.find_first_of(".en") == std::string::npos) digits += ".0";
  }
  return signed_and_aligned(digits, "", field);
}

std::string format_text(std::string_view text, const Field& field, char habit) {
  return aligned(field.precision ? first_characters(text, static_cast<size_t>(*field.precision)) : text, field, habit);
}

std::string character_of(const Object& value) {
  if (value.is_text()) return str(value);
  std::string character;
  formats::append_utf8(character, static_cast<char32_t>(value.as_integer()));
  return character;
}

std::string converted(const Object& value, char conversion) {
  if (conversion == 's') return str(value);
  if (conversion == 'r') return repr(value);
  std::string ascii;
  for (const char32_t c : formats::code_points(repr(value))) {
    ascii += c < 0x80 ? std::string(1, static_cast<char>(c)) : code_point_escape(c);
  }
  return ascii;
}

/// Goes on past a field whose value is not fetched yet, so that all fields are asked for in one round.
class Fields {
 public:
  std::string take(FunctionRef<std::string()> field) {
    try {
      return field();
    } catch (const Unresolved& unresolved) {
      if (!lacking_ || unresolved.value.kind() == Object::Kind::kPending) lacking_ = unresolved.value;
      return {};
    }
  }

  void finish() const {
    if (lacking_) throw Unresolved{*lacking_};
  }

 private:
  std::optional<Object> lacking_;
};

class PercentFormatter {
 public:
  PercentFormatter(std::string_view pattern, const Object& values)
      : rest_(pattern),
        values_(values),
        queue_(values.kind() == Object::Kind::kTuple ? values.items() : Items{values}) {}

  std::string format() {
    std::string out;
    Fields fields;
    for (size_t at = rest_.find('%'); at != std::string_view::npos; at = rest_.find('%')) {
      out += rest_.substr(0, at);
      rest_.remove_prefix(at + 1);
      out += take_one_of(rest_, "%") != 0 ? "%" : fields.take([&] { return next_field(); });
      check_text_size(static_cast<double>(out.size()));
    }
    fields.finish();
    if (used_ < queue_.size() && !values_.is_dict() && !values_.is_list())
      throw_bad_format("there are values left over");
    return out.append(rest_);
  }

 private:
  Object next_value() {
    if (used_ == queue_.size()) throw_bad_format("there are too few values");
    return look(queue_[used_++]);
  }

  std::optional<Object> named_value() {
    if (take_one_of(rest_, "(") == 0) return std::nullopt;
    const std::string_view name = rest_.substr(0, rest_.find(')'));
    const Slot* value = values_.table().find(name);
    if (value == nullptr) throw_bad_format(fmt::format("there is no key \"{}\"", name));
    rest_.remove_prefix(std::min(name.size() + 1, rest_.size()));
    return look(*value);
  }

  int64_t next_size() {
    if (take_one_of(rest_, "*") == 0) return take_number(rest_);
    const int64_t size = next_value().as_integer();
    check_text_size(std::abs(static_cast<double>(size)));
    return size;
  }

  Field read_field() {
    std::string flags;
    while (const char flag = take_one_of(rest_, "#0- +")) flags += flag;
    Field field{.alternate = is_one_of('#', flags), .width = next_size()};
    if (take_one_of(rest_, ".") != 0) field.precision = std::max<int64_t>(next_size(), 0);
    take_one_of(rest_, "hlL");
    field.type = take_one_of(rest_, "srciudoxXeEfFgGa");
    if (field.type == 0) throw_bad_format("a % is not followed by a known letter; write %% for the sign itself");
    if (is_one_of(' ', flags)) field.sign = ' ';
    if (is_one_of('+', flags)) field.sign = '+';
    if (is_one_of('-', flags) || field.width < 0) {
      field.align = '<';
      field.width = std::abs(field.width);
    } else if (is_one_of('0', flags) && !is_one_of(field.type, "srca")) {
      field.align = '=';
      field.fill = "0";
    }
    return field;
  }

  std::string next_field() {
    const std::optional<Object> named = named_value();
    const Field field = read_field();
    const Object value = named ? *named : next_value();
    if (is_one_of(field.type, "sra")) return format_text(converted(value, field.type), field, '>');
    if (field.type == 'c') return aligned(character_of(value), field, '>');
    if (is_one_of(field.type, "diu"))
      return format_whole(value.is_float() ? whole_part(value.as_real()) : value, field);
    return is_one_of(field.type, "oxX") ? format_whole(value, field) : format_real(value.as_real(), field);
  }

  std::string_view rest_;
  const Object& values_;
  Items queue_;
  size_t used_ = 0;
};

Field read_specification(std::string_view text, const Object& value) {
  Field field;
  const std::string_view first = first_characters(text, 1);
  const bool has_fill = text.size() > first.size() && is_one_of(text[first.size()], "<>=^");
  if (has_fill) {
    field.fill = first;
    text.remove_prefix(first.size());
  }
  field.align = take_one_of(text, "<>=^");
  if (const char sign = take_one_of(text, "+- ")) field.sign = sign;
  field.alternate = take_one_of(text, "#") != 0;
  if (take_one_of(text, "0") != 0) {
    if (!has_fill) field.fill = "0";
    if (field.align == 0 && value.is_number()) field.align = '=';
  }
  field.width = take_number(text);
  field.grouping = take_one_of(text, ",_");
  if (take_one_of(text, ".") != 0) field.precision = take_number(text);
  field.type = take_one_of(text, value.is_text() ? "s" : "bcdeEfFgGnoxX%");
  if (!text.empty())
    throw_bad_format(fmt::format("\"{}\" does not apply to a value of type {}", text, type_name(value)));
  return field;
}

std::string format_value(const Object& value, std::string_view specification) {
  if (specification.empty()) return str(value);
  if (const Date* date = value.special<Date>()) return format_time(date->moment, specification);
  const Field field = read_specification(specification, value);
  if (value.is_text()) return format_text(value.as_text(), field, '<');
  if (field.type == 'c') return aligned(character_of(value), field, '>');
  const bool own_type = field.type == 0 || field.type == 'n';
  if ((own_type && value.is_whole()) || is_one_of(field.type, "bdoxX")) return format_whole(value, field);
  return format_real(value.as_real(), field);
}

class BraceFormatter {
 public:
  BraceFormatter(std::span<const Slot> positional, const Table& named) : positional_(positional), named_(named) {}

  std::string format(std::string_view rest) {
    const Descent descent;
    std::string out;
    Fields fields;
    for (size_t at = rest.find_first_of("{}"); at != std::string_view::npos; at = rest.find_first_of("{}")) {
      out += rest.substr(0, at);
      const char brace = rest[at];
      rest.remove_prefix(at + 1);
      if (take_one_of(rest, {&brace, 1}) != 0) {
        out += brace;
      } else if (brace == '{') {
        out += fields.take([&] { return field(take_field(rest)); });
      } else {
        throw_bad_format("a } closes nothing; write }} for the brace itself");
      }
      check_text_size(static_cast<double>(out.size()));
    }
    fields.finish();
    return out.append(rest);
  }

 private:
  static std::string_view take_field(std::string_view& rest) {
    size_t open = 1;
    for (size_t at = 0; at < rest.size(); ++at) {
      if (rest[at] == '{') ++open;
      if (rest[at] == '}' && --open == 0) return std::exchange(rest, rest.substr(at + 1)).substr(0, at);
    }
    throw_bad_format("a { is not closed; write {{ for the brace itself");
  }

  static std::string_view take_until(std::string_view& text, std::string_view ends) {
    return take_front(text, text.find_first_of(ends));
  }

  static Object key_of(std::string_view name) {
    return is_digits(name) ? Object::integer(take_number(name)) : Object::text(name);
  }

  Object argument(std::string_view name) {
    const Object key = name.empty() ? Object::count(next_++) : key_of(name);
    if (key.is_text()) {
      if (const Slot* value = named_.find(name)) return look(*value);
    } else if (const auto index = static_cast<size_t>(key.as_integer()); index < positional_.size()) {
      return look(positional_[index]);
    }
    throw_bad_format(fmt::format("there is no argument {}", excerpt(key)));
  }

  std::string field(std::string_view text) {
    Object value = argument(take_until(text, ".[!:"));
    while (const char step = take_one_of(text, ".[")) {
      value = look(get_item(value, key_of(take_until(text, step == '[' ? "]" : ".[!:"))));
      take_one_of(text, "]");
    }
    if (take_one_of(text, "!") != 0) value = Object::text(converted(value, take_one_of(text, "sra")));
    if (!text.empty() && take_one_of(text, ":") == 0) throw_bad_format("a field is malformed");
    return format_value(value, format(text));
  }

  std::span<const Slot> positional_;
  const Table& named_;
  size_t next_ = 0;
};

}  // namespace

std::string percent_format(std::string_view pattern, const Object& values) {
  return PercentFormatter(pattern, values).format();
}

std::string brace_format(std::string_view pattern, std::span<const Slot> positional, const Table& named) {
  return BraceFormatter(positional, named).format(pattern);
}

}  // namespace inlay::jinja
