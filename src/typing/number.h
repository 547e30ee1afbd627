#pragma once
#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "value/value.h"

/// HCL's numbers: `int64_t` that overflows into 512-bit floats. Results carry no marks; `guard` adds them.
namespace inlay::typing {

/// Takes what Nomad converts from a string: a sign, digits, a fraction, an exponent.
std::optional<Value> parse_number(std::string_view text);
/// A sign and digits in a base from 2 to 62.
std::optional<Value> parse_integer(std::string_view text, int base);

/// The shortest digits that read back the same, with no exponent; `+Inf` and `-Inf`.
std::string number_text(const Value& number);
/// A whole number's digits in a base from 2 to 36, in lower case.
std::string integer_text(const Value& whole, int base);
/// printf's `e`, `f` or `g`. With no precision, the shortest digits, as Go prints them.
std::string float_text(const Value& number, char verb, std::optional<int> precision);

/// `to_int64` gives nothing unless the number is whole and fits.
std::optional<int64_t> to_int64(const Value& number);
double to_double(const Value& number);
bool is_whole(const Value& number);
bool is_finite(const Value& number);

std::weak_ordering compare_numbers(const Value& a, const Value& b);

Value add(const Value& a, const Value& b);
Value subtract(const Value& a, const Value& b);
Value multiply(const Value& a, const Value& b);
Value divide(const Value& a, const Value& b);
/// The remainder has the sign of `a`.
Value modulo(const Value& a, const Value& b);
Value negate(const Value& number);
Value round_down(const Value& number);
Value round_up(const Value& number);

}  // namespace inlay::typing
