#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/strings.h"
#include "formats/go/duration.h"
#include "formats/go/go.h"
#include "formats/go/literals.h"
#include "gotpl/functions/support.h"
#include "typing/number.h"

namespace inlay::gotpl::functions {
namespace {

enum class GoArithmetic { kAdd, kSubtract, kMultiply, kDivide, kModulo };

[[noreturn]] void refuse_zero_divisor() {
  throw Error({.summary = "division by zero", .hint = "test the divisor first"});
}

/// Whole numbers wrap around, as in Go.
int64_t calculated(GoArithmetic operation, int64_t a, int64_t b, bool is_unsigned = false) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if (operation == GoArithmetic::kAdd) return static_cast<int64_t>(x + y);
  if (operation == GoArithmetic::kSubtract) return static_cast<int64_t>(x - y);
  if (operation == GoArithmetic::kMultiply) return static_cast<int64_t>(x * y);
  if (b == 0) refuse_zero_divisor();
  if (is_unsigned) return static_cast<int64_t>(operation == GoArithmetic::kDivide ? x / y : x % y);
  if (b == -1) return operation == GoArithmetic::kDivide ? static_cast<int64_t>(0 - x) : 0;
  return operation == GoArithmetic::kDivide ? a / b : a % b;
}

double float_of(const Value& number) {
  const GoType& type = type_of(number);
  if (type.kind == GoType::Kind::kFloat) return number.as_real();
  if (!type.is_integer()) refuse_type("a number", number);
  const int64_t bits = number.content().as_integer();
  return type.kind == GoType::Kind::kUint ? static_cast<double>(static_cast<uint64_t>(bits))
                                          : static_cast<double>(bits);
}

/// The piped argument, which comes last, is the left operand.
template <GoArithmetic kOperation>
Value calculate(const Call& call) {
  const GoType& left = type_of(call[1]);
  const GoType& right = type_of(call[0]);
  if (left.is_integer() && right.is_integer()) {
    const bool is_unsigned = left.kind == GoType::Kind::kUint && right.kind == GoType::Kind::kUint;
    return typed(is_unsigned ? kUint64Type : kInt64Type,
                 Value::integer(calculated(kOperation, call[1].content().as_integer(), call[0].content().as_integer(),
                                           is_unsigned)));
  }
  if (kOperation == GoArithmetic::kModulo) refuse_type("a whole number", call[left.is_integer() ? 0 : 1]);
  const double a = float_of(call[1]);
  const double b = float_of(call[0]);
  if (kOperation == GoArithmetic::kDivide && b == 0) refuse_zero_divisor();
  if (kOperation == GoArithmetic::kAdd || kOperation == GoArithmetic::kSubtract)
    return Value::real(kOperation == GoArithmetic::kAdd ? a + b : a - b);
  return Value::real(kOperation == GoArithmetic::kMultiply ? a * b : a / b);
}

bool is_below(const Value& a, const Value& b) {
  const bool are_signed = type_of(a).kind == GoType::Kind::kInt && type_of(b).kind == GoType::Kind::kInt;
  return are_signed ? a.content().as_integer() < b.content().as_integer() : float_of(a) < float_of(b);
}

Value widened(const Value& number) { return number.is_integer() ? typed(kInt64Type, number) : number; }

int64_t parse_decimal(const std::string& text) {
  const std::optional<int64_t> number =
      number_from<int64_t>(text.starts_with('+') && is_digits(text.substr(1)) ? text.substr(1) : text);
  if (!number && !text.empty()) refuse_text(text, "a whole number");
  return number.value_or(0);
}

Value parse_unsigned(const Call& call) {
  const std::optional<uint64_t> number = number_from<uint64_t>(call.text(0));
  if (!number && !call.text(0).empty()) refuse_text(call.text(0), "a whole number from 0 up");
  return typed(kUint64Type, Value::integer(static_cast<int64_t>(number.value_or(0))));
}

double parse_real(const std::string& text) {
  const std::optional<double> number = formats::go::parse_float(text);
  if (!number && !text.empty()) refuse_text(text, "a number");
  return number.value_or(0);
}

Value parse_bool(const Call& call) {
  const std::optional<bool> truth = formats::parse_go_bool(call.text(0));
  if (!truth && !call.text(0).empty()) refuse_text(call.text(0), "true or false");
  return Value::boolean(truth.value_or(false));
}

/// Sprig's conversions, which give 0 for nil and for an empty string. Other text that is no number is an error here.
double lenient_float(const Value& value) {
  refuse_missing(value);
  const Value plain = type_of(value).to_string != nullptr ? printed(value) : value;
  if (type_of(plain).kind == GoType::Kind::kString) return parse_real(bytes_of(plain));
  if (plain.is_null() || plain.is_bool()) return is_true(plain) ? 1 : 0;
  return float_of(plain);
}

int64_t lenient_integer(const Value& value) {
  if (type_of(value).is_integer()) return value.content().as_integer();
  if (type_of(value).kind == GoType::Kind::kString && is_true(value)) {
    const std::string& text = bytes_of(value);
    const size_t point = text.find('.');
    const bool has_zero_fraction =
        point != std::string::npos && text.size() > point + 1 && trim_end(text.substr(point + 1), "0").empty();
    const std::optional<int64_t> whole = formats::parse_go_integer(has_zero_fraction ? text.substr(0, point) : text);
    if (!whole) refuse_text(text, "a whole number");
    return *whole;
  }
  if (type_of(value).to_string != nullptr) refuse_type("a number or a string", value);
  const double number = lenient_float(value);
  if (std::isnan(number) || std::abs(number) >= 9e18)
    refuse_text(formats::go::float_text(number, 'g'), "a number that fits in 64 bits");
  return static_cast<int64_t>(number);
}

template <GoArithmetic kOperation>
Value fold_integers(const Call& call) {
  if (call.size() == 0) return int64_value(0);
  int64_t result = lenient_integer(call[0]);
  for (const Value& next : call.arguments().subspan(1)) result = calculated(kOperation, result, lenient_integer(next));
  return int64_value(result);
}

/// Sprig computes on the decimal digits of its floats, so that 0.1 and 0.2 make 0.3.
Value as_decimal(const Value& value) {
  const std::optional<Value> number = typing::parse_number(formats::go::float_text(lenient_float(value), 'e'));
  if (!number) refuse_type("a finite number", value);
  return *number;
}

Value divide_to_16_places(const Value& a, const Value& b) {
  if (typing::to_double(b) == 0) refuse_zero_divisor();
  return *typing::parse_number(typing::float_text(typing::divide(a, b), 'f', 16));
}

template <Value (*kOperation)(const Value&, const Value&)>
Value fold_decimals(const Call& call) {
  Value result = call.size() > 0 ? as_decimal(call[0]) : Value::integer(0);
  for (size_t i = 1; i < call.size(); ++i) result = kOperation(result, as_decimal(call[i]));
  return Value::real(typing::to_double(result));
}

template <typename Number>
std::vector<Number> each_as(const Call& call, Number (*convert)(const Value&)) {
  std::vector<Number> numbers(call.size());
  std::ranges::transform(call.arguments(), numbers.begin(), convert);
  return numbers;
}

Value round_to_places(const Call& call) {
  const double scale = std::pow(10.0, static_cast<double>(call.integer(1)));
  const double scaled = scale * lenient_float(call[0]);
  const bool goes_up = scaled - std::trunc(scaled) >= (call.size() > 2 ? call[2].as_real() : 0.5);
  return Value::real((goes_up ? std::ceil(scaled) : std::floor(scaled)) / scale);
}

constexpr GoType kIntsType{{}, GoType::Kind::kSlice, "[]int", &kIntType};

Value steps(int64_t start, int64_t stop, int64_t step) {
  std::vector<Value> numbers;
  for (int64_t next = start; step != 0 && (step > 0 ? next < stop : next > stop);) {
    if (numbers.size() == limits::kLoopTurns)
      refuse_past_limit("a collection is too large", limits::kLoopTurns, "values");
    numbers.push_back(Value::integer(next));
    if (__builtin_add_overflow(next, step, &next)) break;
  }
  return typed(kIntsType, Value::seq(std::move(numbers)));
}

Value sequence(const Call& call) {
  if (call.size() == 0) return Value::text("");
  const int64_t start = call.size() > 1 ? call.integer(0) : 1;
  const int64_t end = call.integer(call.size() - 1);
  const int64_t direction = end < start ? -1 : 1;
  const Value numbers =
      steps(start, calculated(GoArithmetic::kAdd, end, direction), call.size() > 2 ? call.integer(1) : direction);
  return Value::text(trim(printed(numbers).as_text(), "[]"));
}

Value loop(const Call& call) {
  const auto bound = [](const Value& value) {
    if (type_of(value).is_integer()) return value.content();
    if (type_of(value).kind != GoType::Kind::kString) refuse_type("a whole number or a string", value);
    refuse_missing(value);
    return Value::integer(parse_decimal(bytes_of(value)));
  };
  return typed(kChannelType,
               Value::seq({call.size() > 1 ? bound(call[0]) : Value::integer(0), bound(call[call.size() - 1])}));
}

Value from_octal(const Call& call) {
  const std::string text = printed(call[0]).as_text();
  const std::optional<int64_t> number = number_from<int64_t>(text, 8);
  if (!number) refuse_text(text, "octal digits");
  return int64_value(*number);
}

Value duration(const Call& call) {
  if (type_of(call[0]).name != kInt64Type.name && !call[0].is_text()) refuse_type("a string or an int64", call[0]);
  const int64_t seconds = call[0].is_text() ? parse_decimal(call.text(0)) : call[0].content().as_integer();
  return Value::text(
      formats::duration_text(std::chrono::nanoseconds(calculated(GoArithmetic::kMultiply, seconds, 1'000'000'000))));
}

constexpr Function kNumberRows[] = {
    {.signature = "add(b: any, a: any) -> number",
     .doc = "`a` plus `b`. Whole numbers give an `int64`.",
     .example = {"1 | add 2", "3"},
     .run = calculate<GoArithmetic::kAdd>},
    {.signature = "subtract(b: any, a: any) -> number",
     .doc = "`a` minus `b`: the piped number comes first.",
     .example = {"10 | subtract 3", "7"},
     .run = calculate<GoArithmetic::kSubtract>},
    {.signature = "multiply(b: any, a: any) -> number",
     .doc = "`a` times `b`.",
     .example = {"3 | multiply 1.5", "4.5"},
     .run = calculate<GoArithmetic::kMultiply>},
    {.signature = "divide(b: any, a: any) -> number",
     .doc = "`a` divided by `b`. Whole numbers drop the fraction.",
     .example = {"7 | divide 2", "3"},
     .run = calculate<GoArithmetic::kDivide>},
    {.signature = "modulo(b: any, a: any) -> number",
     .doc = "What remains of `a` divided by `b`.",
     .example = {"7 | modulo 4", "3"},
     .run = calculate<GoArithmetic::kModulo>},
    {.signature = "minimum(b: any, a: any) -> number",
     .doc = "The smaller number.",
     .example = {"minimum 2 5", "2"},
     .run = [](const Call& call) { return widened(call[is_below(call[1], call[0]) ? 1 : 0]); }},
    {.signature = "maximum(b: any, a: any) -> number",
     .doc = "The larger number.",
     .example = {"maximum 2 5", "5"},
     .run = [](const Call& call) { return widened(call[is_below(call[0], call[1]) ? 1 : 0]); }},
    {.signature = "loop(first: any, stop?: any) -> channel",
     .doc = "For `range`: the numbers from `first` up to `stop`, or from 0 up to one argument.",
     .example = {"range loop 1 4 }}{{ . }}{{ end", "123"},
     .run = loop},
    {.signature = "parseInt(text: string) -> int64",
     .doc = "Reads decimal digits. An empty string is 0.",
     .example = {R"(parseInt "42" | add 1)", "43"},
     .run = [](const Call& call) { return int64_value(parse_decimal(call.text(0))); }},
    {.signature = "parseUint(text: string) -> uint64",
     .doc = "As `parseInt`, with no sign.",
     .example = {R"(parseUint "010")", "10"},
     .run = parse_unsigned},
    {.signature = "parseFloat(text: string) -> float64",
     .doc = "Reads a number. An empty string is 0.",
     .example = {R"(parseFloat "1e2")", "100"},
     .run = [](const Call& call) { return Value::real(parse_real(call.text(0))); }},
    {.signature = "parseBool(text: string) -> bool",
     .doc = "Reads `true`, `t` or `1`, or their opposites. An empty string is false.",
     .example = {R"(parseBool "1")", "true"},
     .run = parse_bool},
    {.signature = "number.Int64(number: any) -> int64",
     .doc = "One of Vault's numbers as a whole number.",
     .example = {R"((secret "secret/db").Data.data.port.Int64)"},
     .run = [](const Call& call) { return int64_value(parse_decimal(bytes_of(call[0]))); }},
    {.signature = "number.Float64(number: any) -> float64",
     .doc = "One of Vault's numbers as a float.",
     .example = {R"((secret "secret/db").Data.data.ratio.Float64)"},
     .run = [](const Call& call) { return Value::real(parse_real(bytes_of(call[0]))); }},
    {.signature = "number.String(number: any) -> string",
     .doc = "One of Vault's numbers as it was written.",
     .example = {R"((secret "secret/db").Data.data.port.String)"},
     .run = [](const Call& call) { return Value::text(bytes_of(call[0])); }},
    {.signature = "sprig_int(value: any) -> int",
     .doc = "A number, a bool or a string as an `int`.",
     .example = {"sprig_int 2.9", "2"},
     .run = [](const Call& call) { return Value::integer(lenient_integer(call[0])); }},
    {.signature = "sprig_int64(value: any) -> int64",
     .doc = "The same as an `int64`.",
     .example = {R"(sprig_int64 "12")", "12"},
     .run = [](const Call& call) { return int64_value(lenient_integer(call[0])); }},
    {.signature = "sprig_float64(value: any) -> float64",
     .doc = "The same as a float.",
     .example = {R"(sprig_float64 "1.5")", "1.5"},
     .run = [](const Call& call) { return Value::real(lenient_float(call[0])); }},
    {.signature = "sprig_atoi(text: string) -> int",
     .doc = "Reads decimal digits. Any other text gives 0.",
     .example = {R"(sprig_atoi "12")", "12"},
     .run =
         [](const Call& call) {
           return Value::integer(number_from<int64_t>(trim_start(call.text(0), "+")).value_or(0));
         }},
    {.signature = "sprig_toDecimal(octal: any) -> int64",
     .doc = "Reads octal digits.",
     .example = {R"(sprig_toDecimal "0755")", "493"},
     .run = from_octal},
    {.signature = "sprig_add(values...: any) -> int64",
     .doc = "The sum, each value taken as by `sprig_int64`.",
     .example = {R"(sprig_add 1 "2")", "3"},
     .run = fold_integers<GoArithmetic::kAdd>},
    {.signature = "sprig_add1(value: any) -> int64",
     .doc = "One more.",
     .example = {"sprig_add1 1", "2"},
     .run = [](const Call& call) { return int64_value(calculated(GoArithmetic::kAdd, lenient_integer(call[0]), 1)); }},
    {.signature = "sprig_sub(a: any, b: any) -> int64",
     .doc = "`a` minus `b`.",
     .example = {"sprig_sub 5 3", "2"},
     .run = fold_integers<GoArithmetic::kSubtract>},
    {.signature = "sprig_mul(first: any, rest...: any) -> int64",
     .doc = "The product.",
     .example = {"sprig_mul 2 3", "6"},
     .run = fold_integers<GoArithmetic::kMultiply>},
    {.signature = "sprig_div(a: any, b: any) -> int64",
     .doc = "`a` divided by `b`, without the fraction.",
     .example = {"sprig_div 7 2", "3"},
     .run = fold_integers<GoArithmetic::kDivide>},
    {.signature = "sprig_mod(a: any, b: any) -> int64",
     .doc = "What remains of `a` divided by `b`.",
     .example = {"sprig_mod 7 4", "3"},
     .run = fold_integers<GoArithmetic::kModulo>},
    {.signature = "sprig_max(first: any, rest...: any) -> int64",
     .doc = "The largest whole number.",
     .example = {"sprig_max 1 5", "5"},
     .run = [](const Call& call) { return int64_value(std::ranges::max(each_as(call, lenient_integer))); }},
    {.signature = "sprig_min(first: any, rest...: any) -> int64",
     .doc = "The smallest whole number.",
     .example = {"sprig_min 1 5", "1"},
     .run = [](const Call& call) { return int64_value(std::ranges::min(each_as(call, lenient_integer))); }},
    {.signature = "sprig_addf(values...: any) -> float64",
     .doc = "The sum of decimal fractions.",
     .example = {"sprig_addf 0.1 0.2", "0.3"},
     .run = fold_decimals<typing::add>},
    {.signature = "sprig_add1f(value: any) -> float64",
     .doc = "One more.",
     .example = {"sprig_add1f 1.5", "2.5"},
     .run =
         [](const Call& call) {
           return Value::real(typing::to_double(typing::add(as_decimal(call[0]), Value::integer(1))));
         }},
    {.signature = "sprig_subf(first: any, rest...: any) -> float64",
     .doc = "The first, less the others.",
     .example = {"sprig_subf 0.3 0.1", "0.2"},
     .run = fold_decimals<typing::subtract>},
    {.signature = "sprig_mulf(first: any, rest...: any) -> float64",
     .doc = "The product of decimal fractions.",
     .example = {"sprig_mulf 1.1 3", "3.3"},
     .run = fold_decimals<typing::multiply>},
    {.signature = "sprig_divf(first: any, rest...: any) -> float64",
     .doc = "The first, divided by the others, to 16 places.",
     .example = {"sprig_divf 7 2", "3.5"},
     .run = fold_decimals<divide_to_16_places>},
    {.signature = "sprig_maxf(first: any, rest...: any) -> float64",
     .doc = "The largest float.",
     .example = {"sprig_maxf 1 2.5", "2.5"},
     .run = [](const Call& call) { return Value::real(std::ranges::max(each_as(call, lenient_float))); }},
    {.signature = "sprig_minf(first: any, rest...: any) -> float64",
     .doc = "The smallest float.",
     .example = {"sprig_minf 1.5 2", "1.5"},
     .run = [](const Call& call) { return Value::real(std::ranges::min(each_as(call, lenient_float))); }},
    {.signature = "sprig_floor(value: any) -> float64",
     .doc = "Rounds down.",
     .example = {"sprig_floor 1.9", "1"},
     .run = [](const Call& call) { return Value::real(std::floor(lenient_float(call[0]))); }},
    {.signature = "sprig_ceil(value: any) -> float64",
     .doc = "Rounds up.",
     .example = {"sprig_ceil 1.1", "2"},
     .run = [](const Call& call) { return Value::real(std::ceil(lenient_float(call[0]))); }},
    {.signature = "sprig_round(value: any, places: int, threshold?: float64) -> float64",
     .doc = "Rounds to that many decimal places.",
     .example = {"sprig_round 1.256 2", "1.26"},
     .run = round_to_places},
    {.signature = "sprig_until(count: int) -> []int",
     .doc = "The numbers from 0 up to `count`.",
     .example = {"sprig_until 3", "[0 1 2]"},
     .run = [](const Call& call) { return steps(0, call.integer(0), call.integer(0) < 0 ? -1 : 1); }},
    {.signature = "sprig_untilStep(start: int, stop: int, step: int) -> []int",
     .doc = "The numbers from `start` up to `stop`, `step` apart.",
     .example = {"sprig_untilStep 0 6 2", "[0 2 4]"},
     .run = [](const Call& call) { return steps(call.integer(0), call.integer(1), call.integer(2)); }},
    {.signature = "sprig_seq(first?: int, step?: int, last?: int) -> string",
     .doc = "Numbers joined by spaces, as from the `seq` program.",
     .example = {"sprig_seq 2 4", "2 3 4"},
     .run = sequence},
    {.signature = "sprig_duration(seconds: any) -> string",
     .doc = "A number of seconds as a duration.",
     .example = {R"(sprig_duration "95")", "1m35s"},
     .run = duration},
};

}  // namespace

Rows number_rows() { return kNumberRows; }

}  // namespace inlay::gotpl::functions
