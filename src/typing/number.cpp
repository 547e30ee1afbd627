#include "typing/number.h"

#include <gmp.h>
#include <mpfr.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/strings.h"

namespace inlay::typing {
namespace {

constexpr mpfr_prec_t kBits = 512;
/// This many digits tell any two floats of that size apart.
constexpr size_t kMostDigits = 156;
/// This exponent is a power of two. Numbers print with no exponent, so this bounds their text.
constexpr mpfr_exp_t kLargestExponent = 33'000;

/// The number 0.DIGITS times ten to `exponent`. Zero has no digits.
struct Digits {
  bool negative = false;
  std::string digits;
  long exponent = 0;
};

class Float {
 public:
  explicit Float(mpfr_prec_t bits = kBits) { mpfr_init2(value_, bits); }
  explicit Float(const Value& number) : Float(number.kind() == Value::Kind::kReal ? 53 : kBits) {
    if (number.is_integer()) {
      mpfr_set_si(value_, number.as_integer(), MPFR_RNDN);
    } else if (number.kind() == Value::Kind::kReal) {
      mpfr_set_d(value_, number.as_real(), MPFR_RNDN);
    } else {
      read(number.as_decimal(), 10);
    }
  }
  Float(const Float&) = delete;
  Float& operator=(const Float&) = delete;
  ~Float() { mpfr_clear(value_); }

  mpfr_ptr get() { return value_; }
  mpfr_srcptr get() const { return value_; }

  bool read(const std::string& text, int base) {
    mpfr_clear_flags();
    if (mpfr_set_str(value_, text.c_str(), base, MPFR_RNDN) != 0) return false;
    if (mpfr_overflow_p() != 0 || mpfr_underflow_p() != 0) refuse_exponent();
    check_exponent();
    return true;
  }

  Value to_value() const {
    if (mpfr_nan_p(value_) != 0) {
      throw Error({.summary = "the result is not a number", .hint = "check for zero divided by zero, or an infinity"});
    }
    const bool negative_zero = mpfr_zero_p(value_) != 0 && mpfr_signbit(value_) != 0;
    if (mpfr_inf_p(value_) != 0 || negative_zero) return Value::real(mpfr_get_d(value_, MPFR_RNDN));
    if (const auto small = to_int64()) return Value::integer(*small);
    check_exponent();
    return Value::decimal(text_of(rounded(kMostDigits)));
  }

  std::optional<int64_t> to_int64() const {
    if (mpfr_integer_p(value_) == 0 || mpfr_fits_slong_p(value_, MPFR_RNDN) == 0) return std::nullopt;
    return mpfr_get_si(value_, MPFR_RNDN);
  }

  Digits rounded(size_t count) const {
    Digits result{.negative = mpfr_signbit(value_) != 0};
    if (mpfr_zero_p(value_) != 0) return result;
    std::string buffer(count + 8, '\0');
    const std::string_view digits = mpfr_get_str(buffer.data(), &result.exponent, 10, count, value_, MPFR_RNDN);
    result.digits = trim_end(trim_start(digits, "-"), "0");
    return result;
  }

  Digits shortest() const {
    size_t too_few = 0;
    size_t enough = kMostDigits;
    while (enough - too_few > 1) {
      const size_t count = (too_few + enough) / 2;
      (is_identified_by(rounded(count)) ? enough : too_few) = count;
    }
    return rounded(enough);
  }

 private:
  /// Go takes any digits within half a unit of the last bit, also below a power of two, where the floats lie closer.
  bool is_identified_by(const Digits& digits) const {
    const std::string text = text_of(digits);
    Float read_back(mpfr_get_prec(value_));
    mpfr_set_str(read_back.get(), text.c_str(), 10, MPFR_RNDN);
    if (mpfr_equal_p(read_back.get(), value_) != 0) return true;
    Float error(2 * kBits);
    mpfr_set_str(error.get(), text.c_str(), 10, MPFR_RNDN);
    mpfr_sub(error.get(), error.get(), value_, MPFR_RNDN);
    return mpfr_get_exp(error.get()) < mpfr_get_exp(value_) - mpfr_get_prec(value_);
  }

  static std::string text_of(const Digits& number) {
    return fmt::format("{}0.{}0e{}", number.negative ? "-" : "", number.digits, number.exponent);
  }

  [[noreturn]] static void refuse_exponent() {
    refuse_past_limit("a number is too large or too small", kLargestExponent, "as a power of two");
  }

  void check_exponent() const {
    if (mpfr_regular_p(value_) != 0 && std::abs(mpfr_get_exp(value_)) > kLargestExponent) refuse_exponent();
  }

  mpfr_t value_;
};

std::string positional(const Digits& number) {
  const auto count = static_cast<long>(number.digits.size());
  std::string text = number.digits;
  if (count == 0) {
    text = "0";
  } else if (number.exponent <= 0) {
    text.insert(0, "0." + std::string(static_cast<size_t>(-number.exponent), '0'));
  } else if (number.exponent >= count) {
    text.append(static_cast<size_t>(number.exponent - count), '0');
  } else {
    text.insert(static_cast<size_t>(number.exponent), ".");
  }
  return number.negative ? "-" + text : text;
}

std::string scientific(const Digits& number) {
  std::string mantissa = number.digits.empty() ? "0" : number.digits;
  if (mantissa.size() > 1) mantissa.insert(1, ".");
  return fmt::format("{}{}e{:+03}", number.negative ? "-" : "", mantissa,
                     number.digits.empty() ? 0 : number.exponent - 1);
}

std::optional<int64_t> small_integer(std::string_view text, int base) {
  const std::optional<int64_t> value = number_from<int64_t>(text, base);
  return value == 0 && text.starts_with('-') ? std::nullopt : value;
}

Value compute(int (*operation)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t), const Value& a, const Value& b) {
  const Float left(a);
  const Float right(b);
  const bool both_doubles = a.kind() == Value::Kind::kReal && b.kind() == Value::Kind::kReal;
  Float result(both_doubles ? 53 : kBits);
  operation(result.get(), left.get(), right.get(), MPFR_RNDN);
  if (both_doubles && mpfr_nan_p(result.get()) == 0) return Value::real(mpfr_get_d(result.get(), MPFR_RNDN));
  return result.to_value();
}

Value round_to_whole(const Value& number, mpfr_rnd_t direction) {
  if (number.is_integer()) return number;
  Float result;
  mpfr_rint(result.get(), Float(number).get(), direction);
  const auto small = result.to_int64();
  return small ? Value::integer(*small) : result.to_value();
}

bool both_integers(const Value& a, const Value& b) { return a.is_integer() && b.is_integer(); }

}  // namespace

std::optional<Value> parse_number(std::string_view text) {
  if (const auto small = small_integer(text, 10)) return Value::integer(*small);
  const std::string_view magnitude = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const bool infinity = magnitude == "Inf" || magnitude == "inf";
  if (!infinity && text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return std::nullopt;
  Float number;
  if (text.empty() || !number.read(std::string(text), 10)) return std::nullopt;
  return number.to_value();
}

std::optional<Value> parse_integer(std::string_view text, int base) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  Float number;
  mpfr_set_si(number.get(), 0, MPFR_RNDN);
  for (const char c : text) {
    // Past base 36 Go puts the lower case first, and MPFR the upper.
    static constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const size_t digit = kDigits.find(base <= 36 && is_letter(c) ? static_cast<char>(c | 0x20) : c);
    if (digit >= static_cast<size_t>(base)) return std::nullopt;
    mpfr_mul_si(number.get(), number.get(), base, MPFR_RNDN);
    mpfr_add_ui(number.get(), number.get(), digit, MPFR_RNDN);
  }
  return negative ? subtract(Value::integer(0), number.to_value()) : number.to_value();
}

std::string number_text(const Value& number) {
  return number.is_integer() ? std::to_string(number.as_integer()) : float_text(number, 'f', std::nullopt);
}

std::string integer_text(const Value& whole, int base) {
  if (whole.is_integer() && base == 10) return std::to_string(whole.as_integer());
  const Float number(whole);
  mpz_t integer;
  mpz_init(integer);
  mpfr_get_z(integer, number.get(), MPFR_RNDZ);
  std::string buffer(mpz_sizeinbase(integer, base) + 2, '\0');
  std::string digits = mpz_get_str(buffer.data(), base, integer);
  mpz_clear(integer);
  return digits;
}

std::string float_text(const Value& number, char verb, std::optional<int> precision) {
  if (!is_finite(number)) return number.as_real() < 0 ? "-Inf" : "+Inf";
  const Float value(number);
  if (precision) {
    const std::string pattern = fmt::format("%.*RN{}", verb);
    std::string text(static_cast<size_t>(mpfr_snprintf(nullptr, 0, pattern.c_str(), *precision, value.get())), '\0');
    mpfr_snprintf(text.data(), text.size() + 1, pattern.c_str(), *precision, value.get());
    return text;
  }
  const Digits digits = value.shortest();
  const long exponent = digits.exponent - 1;
  const bool far_from_one = !digits.digits.empty() && (exponent < -4 || exponent >= 6);
  return verb == 'e' || (verb == 'g' && far_from_one) ? scientific(digits) : positional(digits);
}

std::optional<int64_t> to_int64(const Value& number) {
  return number.is_integer() ? number.as_integer() : Float(number).to_int64();
}

double to_double(const Value& number) { return mpfr_get_d(Float(number).get(), MPFR_RNDN); }

bool is_whole(const Value& number) { return number.is_integer() || mpfr_integer_p(Float(number).get()) != 0; }

bool is_finite(const Value& number) { return number.kind() != Value::Kind::kReal || std::isfinite(number.as_real()); }

std::weak_ordering compare_numbers(const Value& a, const Value& b) {
  if (both_integers(a, b)) return a.as_integer() <=> b.as_integer();
  return mpfr_cmp(Float(a).get(), Float(b).get()) <=> 0;
}

Value add(const Value& a, const Value& b) {
  int64_t sum = 0;
  if (both_integers(a, b) && !__builtin_add_overflow(a.as_integer(), b.as_integer(), &sum)) return Value::integer(sum);
  return compute(mpfr_add, a, b);
}

Value subtract(const Value& a, const Value& b) {
  int64_t rest = 0;
  if (both_integers(a, b) && !__builtin_sub_overflow(a.as_integer(), b.as_integer(), &rest))
    return Value::integer(rest);
  return compute(mpfr_sub, a, b);
}

Value multiply(const Value& a, const Value& b) {
  int64_t product = 0;
  const bool fits = both_integers(a, b) && !__builtin_mul_overflow(a.as_integer(), b.as_integer(), &product);
  return fits && product != 0 ? Value::integer(product) : compute(mpfr_mul, a, b);
}

Value divide(const Value& a, const Value& b) { return compute(mpfr_div, a, b); }

Value modulo(const Value& a, const Value& b) {
  if (both_integers(a, b) && b.as_integer() > 0) return Value::integer(a.as_integer() % b.as_integer());
  if (!is_finite(a) || !is_finite(b)) return multiply(a, b);
  if (std::is_eq(compare_numbers(b, Value::integer(0)))) return a;
  return subtract(a, multiply(b, round_to_whole(divide(a, b), MPFR_RNDZ)));
}

Value negate(const Value& number) {
  return number.kind() == Value::Kind::kReal ? Value::real(-number.as_real()) : multiply(number, Value::integer(-1));
}

Value round_down(const Value& number) { return round_to_whole(number, MPFR_RNDD); }

Value round_up(const Value& number) { return round_to_whole(number, MPFR_RNDU); }

}  // namespace inlay::typing
