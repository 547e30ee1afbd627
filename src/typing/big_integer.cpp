#include "typing/big_integer.h"

#include <gmp.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/strings.h"

namespace inlay::typing {
namespace {

/// A decimal digit takes less than four bits.
constexpr size_t kBigIntegerBits = kBigIntegerDigits * 4;

[[noreturn]] void refuse_size() { refuse_past_limit("a whole number is too large", kBigIntegerDigits, "digits"); }

class Integer {
 public:
  Integer() { mpz_init(value_); }
  explicit Integer(const std::string& digits) { mpz_init_set_str(value_, digits.c_str(), 10); }
  Integer(const Integer&) = delete;
  Integer& operator=(const Integer&) = delete;
  ~Integer() { mpz_clear(value_); }

  operator mpz_ptr() { return value_; }

  std::string text(int base) {
    std::string digits(mpz_sizeinbase(value_, base) + 2, '\0');
    mpz_get_str(digits.data(), base, value_);
    digits.resize(std::strlen(digits.c_str()));
    return digits;
  }

  std::string decimal() {
    std::string digits = text(10);
    if (trim_start(digits, "-").size() > kBigIntegerDigits) refuse_size();
    return digits;
  }

 private:
  mpz_t value_;
};

void raise_to(Integer& result, Integer& base, Integer& exponent) {
  if (mpz_cmpabs_ui(base, 1) <= 0 && mpz_cmpabs_ui(exponent, 2) > 0) {
    mpz_set_ui(exponent, mpz_tstbit(exponent, 0) != 0 ? 1 : 2);
  }
  if (mpz_cmpabs_ui(exponent, kBigIntegerBits) > 0 ||
      (mpz_sizeinbase(base, 2) - 1) * mpz_get_ui(exponent) > kBigIntegerBits)
    refuse_size();
  mpz_pow_ui(result, base, mpz_get_ui(exponent));
}

}  // namespace

std::string calculate_big_integer(BigOperation operation, const std::string& a, const std::string& b) {
  Integer left(a);
  Integer right(b);
  Integer result;
  switch (operation) {
    case BigOperation::kAdd: mpz_add(result, left, right); break;
    case BigOperation::kSubtract: mpz_sub(result, left, right); break;
    case BigOperation::kMultiply: mpz_mul(result, left, right); break;
    case BigOperation::kFloorDivide: mpz_fdiv_q(result, left, right); break;
    case BigOperation::kFloorModulo: mpz_fdiv_r(result, left, right); break;
    case BigOperation::kPower: raise_to(result, left, right); break;
  }
  return result.decimal();
}

std::strong_ordering compare_big_integers(const std::string& a, const std::string& b) {
  return mpz_cmp(Integer(a), Integer(b)) <=> 0;
}

std::optional<std::string> parse_big_integer(const std::string& digits, int base) {
  if (!is_alphanumeric_or(digits, "")) return std::nullopt;
  Integer number;
  if (mpz_set_str(number, digits.c_str(), base) != 0) return std::nullopt;
  if (mpz_sizeinbase(number, 2) > kBigIntegerBits) refuse_size();
  return number.decimal();
}

std::string big_integer_in_base(const std::string& number, int base) { return Integer(number).text(base); }

}  // namespace inlay::typing
