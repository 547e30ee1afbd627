#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "jinja/dates.h"
#include "jinja/python.h"
#include "jinja/text.h"
#include "typing/big_integer.h"

namespace inlay::jinja {
namespace {

[[noreturn]] void throw_zero_division() {
  throw Error({.summary = "division by zero", .hint = "check the divisor first, with an if"});
}

/// `calculate_small` gives nothing when the result needs more than 64 bits.
std::optional<int64_t> calculate_small(Arithmetic operation, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (operation) {
    case Arithmetic::kAdd: return __builtin_add_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case Arithmetic::kSubtract: return __builtin_sub_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case Arithmetic::kMultiply: return __builtin_mul_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case Arithmetic::kFloorDivide:
    case Arithmetic::kModulo: {
      if (b == -1) return std::nullopt;
      const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
      if (operation == Arithmetic::kModulo) return rounded_up ? a % b + b : a % b;
      return rounded_up ? a / b - 1 : a / b;
    }
    default: return std::nullopt;
  }
}

typing::BigOperation big_operation(Arithmetic operation) {
  switch (operation) {
    case Arithmetic::kAdd: return typing::BigOperation::kAdd;
    case Arithmetic::kSubtract: return typing::BigOperation::kSubtract;
    case Arithmetic::kMultiply: return typing::BigOperation::kMultiply;
    case Arithmetic::kFloorDivide: return typing::BigOperation::kFloorDivide;
    case Arithmetic::kModulo: return typing::BigOperation::kFloorModulo;
    default: return typing::BigOperation::kPower;
  }
}

double floored_modulo(double a, double b) {
  const double remainder = std::fmod(a, b);
  if (remainder == 0) return std::copysign(0.0, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

double real_power(double a, double b) {
  if (a == 0 && b < 0) throw_zero_division();
  const double result = std::pow(a, b);
  if (!std::isfinite(result) && std::isfinite(a) && std::isfinite(b)) {
    throw Error(
        {.summary = "this power is too large, or is no real number", .hint = "check the base and the exponent"});
  }
  return result;
}

double calculate_real(Arithmetic operation, double a, double b) {
  switch (operation) {
    case Arithmetic::kAdd: return a + b;
    case Arithmetic::kSubtract: return a - b;
    case Arithmetic::kMultiply: return a * b;
    case Arithmetic::kDivide: return a / b;
    case Arithmetic::kFloorDivide: return std::round((a - floored_modulo(a, b)) / b);
    case Arithmetic::kModulo: return floored_modulo(a, b);
    default: return real_power(a, b);
  }
}

Object calculate_numbers(Arithmetic operation, const Object& a, const Object& b) {
  const bool divides =
      operation == Arithmetic::kDivide || operation == Arithmetic::kFloorDivide || operation == Arithmetic::kModulo;
  if (divides && !truth(b)) throw_zero_division();
  const bool fraction = operation == Arithmetic::kDivide || (operation == Arithmetic::kPower && b.as_real() < 0);
  if (fraction || a.is_float() || b.is_float())
    return Object::real(calculate_real(operation, a.as_real(), b.as_real()));
  if (a.is_small_whole() && b.is_small_whole()) {
    if (const auto result = calculate_small(operation, a.as_integer(), b.as_integer())) return Object::integer(*result);
  }
  std::string digits = typing::calculate_big_integer(big_operation(operation), a.as_digits(), b.as_digits());
  spend(digits.size());
  return Object::whole(std::move(digits));
}

Object like(const Object& sequence, Items items) {
  return sequence.is_list() ? Object::list(std::move(items)) : Object::tuple(std::move(items));
}

Object repeat(const Object& sequence, int64_t count) {
  if (sequence.is_text()) return Object::text(repeated(sequence.as_text(), count));
  const Items& once = sequence.items();
  check_item_count(static_cast<double>(once.size()) * static_cast<double>(count));
  Items items;
  for (; count > 0 && !once.empty(); --count) items.insert(items.end(), once.begin(), once.end());
  return like(sequence, std::move(items));
}

std::optional<Object> calculate_others(Arithmetic operation, const Object& a, const Object& b) {
  if (operation == Arithmetic::kAdd && a.is_text() && b.is_text()) {
    if (a.is_markup() || b.is_markup()) return Object::markup(html_escaped(a) + html_escaped(b));
    return Object::text(str(a) + str(b));
  }
  if (operation == Arithmetic::kAdd && a.is_sequence() && a.kind() == b.kind()) {
    Items items = a.items();
    items.insert(items.end(), b.items().begin(), b.items().end());
    return like(a, std::move(items));
  }
  if (operation == Arithmetic::kMultiply) {
    if ((a.is_text() || a.is_sequence()) && b.is_whole()) return repeat(a, b.as_integer());
    if ((b.is_text() || b.is_sequence()) && a.is_whole()) return repeat(b, a.as_integer());
  }
  if (operation == Arithmetic::kModulo && a.is_text()) return Object::text(percent_format(a.as_text(), b));
  return calculate_times(operation, a, b);
}

}  // namespace

Slot calculate(Arithmetic operation, const Slot& left, const Slot& right) {
  if (operation == Arithmetic::kAdd) {
    const Object a = force(left);
    const Object b = force(right);
    if (a.is_text() && b.is_text() && !a.is_markup() && !b.is_markup()) {
      Concatenation sum;
      sum.append(a);
      sum.append(b);
      return std::move(sum).finish();
    }
  }
  const Object a = look(left);
  const Object b = look(right);
  if (a.is_number() && b.is_number()) return calculate_numbers(operation, a, b);
  if (std::optional<Object> result = calculate_others(operation, a, b)) return *std::move(result);
  constexpr std::string_view kSigns[] = {"+", "-", "*", "/", "//", "%", "**"};
  throw Error(
      {.summary = "an operator does not take these types",
       .detail = fmt::format("this is {} {} {}", type_name(a), kSigns[static_cast<int>(operation)], type_name(b)),
       .hint = "join text with `~`, and make a number with `| int`"});
}

Object negated(const Object& number) {
  if (!number.is_whole()) return Object::real(-number.as_real());
  return calculate_numbers(Arithmetic::kSubtract, Object::integer(0), number);
}

Object whole_part(double number) {
  if (!std::isfinite(number))
    throw Error({.summary = "an infinity or NaN is no whole number", .hint = "check the number that is converted"});
  if (std::abs(number) < 0x1p63) return Object::integer(static_cast<int64_t>(number));
  return Object::whole(fmt::format("{:.0f}", number));
}

std::optional<Object> parse_int(std::string_view text, int base) {
  const std::optional<std::string> digits = vars::parse_python_int(stripped(text), base);
  return digits ? std::optional(Object::whole(*digits)) : std::nullopt;
}

std::optional<double> parse_float(std::string_view text) { return vars::parse_python_float(stripped(text)); }

}  // namespace inlay::jinja
