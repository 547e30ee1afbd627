#include "crypto/shamir.h"

#include <cstdint>

#include "crypto/random.h"

// Neither OpenSSL nor nettle has Shamir's secret sharing. No branch and no table look-up here depends on a secret.
namespace inlay::crypto {
namespace {

uint8_t multiply(unsigned a, unsigned b) {
  unsigned product = 0;
  for (int bit = 0; bit < 8; ++bit) {
    product ^= a * ((b >> bit) & 1U);
    a = (a << 1) ^ (0x11BU * (a >> 7));
  }
  return static_cast<uint8_t>(product);
}

/// The inverse is the power 254, since the field's nonzero elements form a group of 255.
uint8_t inverse(uint8_t value) {
  uint8_t power = 1;
  for (int i = 0; i < 254; ++i) power = multiply(power, value);
  return power;
}

void add_scaled(std::string& sum, std::string_view addend, uint8_t factor) {
  for (size_t i = 0; i < sum.size(); ++i) {
    sum[i] = static_cast<char>(static_cast<uint8_t>(sum[i]) ^ multiply(static_cast<uint8_t>(addend[i]), factor));
  }
}

uint8_t x_of(const std::string& share) { return static_cast<uint8_t>(share.back()); }

}  // namespace

std::vector<std::string> split_secret(std::string_view secret, size_t count, size_t threshold) {
  std::vector<std::string> coefficients(threshold - 1);
  for (std::string& coefficient : coefficients) coefficient = random_bytes(secret.size());
  std::vector<std::string> shares(count, std::string(secret));
  uint8_t x = 0;
  for (std::string& share : shares) {
    uint8_t power = ++x;
    for (const std::string& coefficient : coefficients) {
      add_scaled(share, coefficient, power);
      power = multiply(power, x);
    }
    share += static_cast<char>(x);
  }
  return shares;
}

std::optional<std::string> combine_shares(std::span<const std::string> shares) {
  if (shares.empty() || shares[0].empty()) return std::nullopt;
  std::string secret(shares[0].size() - 1, '\0');
  for (const std::string& share : shares) {
    uint8_t numerator = 1;
    uint8_t denominator = 1;
    for (const std::string& other : shares) {
      if (&other == &share) continue;
      if (other.size() != share.size() || x_of(other) == x_of(share)) return std::nullopt;
      numerator = multiply(numerator, x_of(other));
      denominator = multiply(denominator, x_of(other) ^ x_of(share));
    }
    add_scaled(secret, share, multiply(numerator, inverse(denominator)));
  }
  return secret;
}

}  // namespace inlay::crypto
