#pragma once
#include <compare>
#include <optional>
#include <string>

/// Python's whole numbers are held as decimal digits with an optional minus sign.
namespace inlay::typing {

/// This is the most digits that Python itself converts to or from text.
inline constexpr size_t kBigIntegerDigits = 4300;

enum class BigOperation { kAdd, kSubtract, kMultiply, kFloorDivide, kFloorModulo, kPower };

/// A divisor is not zero, and an exponent is not negative.
std::string calculate_big_integer(BigOperation operation, const std::string& a, const std::string& b);
std::strong_ordering compare_big_integers(const std::string& a, const std::string& b);

/// `parse_big_integer` reads bare digits in a base from 2 to 36.
std::optional<std::string> parse_big_integer(const std::string& digits, int base);
/// `big_integer_in_base` writes its digits in lower case.
std::string big_integer_in_base(const std::string& number, int base);

}  // namespace inlay::typing
