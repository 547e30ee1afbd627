#include <algorithm>
#include <array>
#include <cmath>

#include "hcl/functions/functions.h"
#include "typing/number.h"

namespace inlay::hcl::functions {
namespace {

bool is_less(const Value& a, const Value& b) { return std::is_lt(typing::compare_numbers(a, b)); }

double double_argument(const Call& call, size_t index) {
  const double number = typing::to_double(call[index]);
  if (std::isinf(number) && typing::is_finite(call[index])) {
    throw Error({.summary = "this number is too large", .where = call.where(index), .hint = "the most is about 1e308"});
  }
  return number;
}

Value real_result(double number, Literal hint) {
  if (std::isnan(number)) throw Error({.summary = "the result is not a number", .hint = hint});
  return Value::real(number);
}

Value absolute(const Call& call) {
  return std::signbit(typing::to_double(call[0])) ? typing::negate(call[0]) : call[0];
}

Value ceiling(const Call& call) { return typing::round_up(call[0]); }

Value floor(const Call& call) { return typing::round_down(call[0]); }

/// Go sums the series of fdlibm, and these are its coefficients. std::log differs in the last bit, even for 3, and
/// that bit decides `floor(log(243, 3))`.
double log_as_go(double number) {
  constexpr double kLn2High = 6.93147180369123816490e-01;
  constexpr double kLn2Low = 1.90821492927058770002e-10;
  constexpr std::array kOdd = {1.479819860511658591e-01, 1.818357216161805012e-01, 2.857142874366239149e-01,
                               6.666666666666735130e-01};
  constexpr std::array kEven = {1.531383769920937332e-01, 2.222219843214978396e-01, 3.999999999940941908e-01};
  if (number <= 0 || !std::isfinite(number)) return std::log(number);

  int twos = 0;
  double near_one = std::frexp(number, &twos);
  if (near_one < std::sqrt(0.5)) {
    near_one *= 2;
    --twos;
  }
  const double excess = near_one - 1;
  const double ratio = excess / (2 + excess);
  const double squared = ratio * ratio;
  const double fourth = squared * squared;
  const auto polynomial = [&](std::span<const double> highest_first) {
    double sum = 0;
    for (const double coefficient : highest_first) sum = sum * fourth + coefficient;
    return sum;
  };
  const double series = squared * polynomial(kOdd) + fourth * polynomial(kEven);
  const double half_square = 0.5 * excess * excess;
  return twos * kLn2High - ((half_square - (ratio * (half_square + series) + twos * kLn2Low)) - excess);
}

Value logarithm(const Call& call) {
  return real_result(log_as_go(double_argument(call, 0)) / log_as_go(double_argument(call, 1)),
                     "the number and the base must be positive, and the base not 1");
}

/// The power is computed by repeated squaring, which rounds at each step as Go does: std::pow is more exact, and so
/// differs from Nomad.
double power_as_go(double base, double exponent) {
  const double exact = std::pow(base, exponent);
  if (!std::isnormal(exact) || std::abs(exponent) == 0.5 || !(std::abs(exponent) < 0x1p62)) return exact;
  double whole = 0;
  double fraction = std::modf(std::abs(exponent), &whole);
  if (fraction > 0.5) {
    fraction -= 1;
    whole += 1;
  }
  double result = fraction == 0 ? 1 : std::exp(fraction * log_as_go(base));
  for (auto bits = static_cast<uint64_t>(whole); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result *= base;
    base *= base;
  }
  if (!std::isnormal(result)) return exact;
  return exponent < 0 ? 1 / result : result;
}

Value power(const Call& call) {
  return real_result(power_as_go(double_argument(call, 0), double_argument(call, 1)),
                     "a negative base needs a whole exponent");
}

Value largest(const Call& call) { return *std::max_element(call.arguments().begin(), call.arguments().end(), is_less); }

Value smallest(const Call& call) {
  return *std::min_element(call.arguments().begin(), call.arguments().end(), is_less);
}

Value parse_int(const Call& call) {
  if (!call[0].is_text()) refuse_type(call, 0, "a string", "put the digits in quotes");
  const int64_t base = call.integer(1);
  if (base < 2 || base > 62)
    throw Error({.summary = "the base must be from 2 to 62",
                 .where = call.where(1),
                 .hint = "use 10 for decimal digits, or 16 for hexadecimal ones"});
  if (const auto number = typing::parse_integer(call.text(0), static_cast<int>(base))) return *number;
  throw Error({.summary = "not a whole number in this base",
               .where = call.where(0),
               .detail = fmt::format("\"{}\" in base {}", call.text(0), base),
               .hint = "give only a sign and digits: no spaces, and no prefix such as 0x"});
}

Value signum(const Call& call) { return Value::integer(std::clamp<int64_t>(call.integer(0), -1, 1)); }

constexpr Function kNumberFunctions[] = {
    {.signature = "abs(number: number) -> number",
     .doc = "The number without its sign.",
     .example = {"abs(-2.5)", "2.5"},
     .run = absolute},
    {.signature = "ceil(number: number) -> number",
     .doc = "Rounds up to a whole number.",
     .example = {"ceil(2.1)", "3"},
     .run = ceiling},
    {.signature = "floor(number: number) -> number",
     .doc = "Rounds down to a whole number.",
     .example = {"floor(2.9)", "2"},
     .run = floor},
    {.signature = "log(number: number, base: number) -> number",
     .doc = "The logarithm of `number` to `base`, in double precision.",
     .example = {"log(1024, 2)", "10"},
     .run = logarithm},
    {.signature = "max(first: number, rest...: number) -> number",
     .doc = "The largest argument. For a list, write `max(list...)`.",
     .example = {"max(3, 12, 5)", "12"},
     .run = largest},
    {.signature = "min(first: number, rest...: number) -> number",
     .doc = "The smallest argument. For a list, write `min(list...)`.",
     .example = {"min(3, 12, 5)", "3"},
     .run = smallest},
    {.signature = "parseint(digits: any, base: number) -> number",
     .doc = "Reads a string as a whole number in a base from 2 to 62. Past base 36, lower case comes before upper.",
     .example = {R"(parseint("ff", 16))", "255"},
     .run = parse_int},
    {.signature = "pow(base: number, exponent: number) -> number",
     .doc = "`base` to the power of `exponent`, in double precision.",
     .example = {"pow(2, 10)", "1024"},
     .run = power},
    {.signature = "signum(number: number) -> number",
     .doc = "-1, 0 or 1, by the sign of a whole number.",
     .example = {"signum(-12)", "-1"},
     .run = signum},
};

}  // namespace

Group number_functions() { return {"Numbers", kNumberFunctions}; }

}  // namespace inlay::hcl::functions
