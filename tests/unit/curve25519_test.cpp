#include <gtest/gtest.h>

#include "crypto/encoding.h"
#include "crypto/public_key.h"
#include "crypto/random.h"

namespace inlay::crypto {
namespace {

TEST(X25519, GivesNoSecretForAPointOfLowOrder) {
  const std::string scalar = random_bytes(32);
  for (const std::string& point :
       {std::string(64, '0'), "01" + std::string(62, '0'), "ec" + std::string(60, 'f') + "7f",
        "ed" + std::string(60, 'f') + "7f", "ee" + std::string(60, 'f') + "7f",
        std::string("e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800")}) {
    EXPECT_FALSE(x25519(scalar, from_hex(point).value_or(""))) << point;
  }
}

TEST(X25519, IgnoresThePointsHighestBit) {
  const std::string ours = random_bytes(32);
  const std::string theirs = random_bytes(32);
  std::string point = x25519_public(theirs);
  point.back() = static_cast<char>(point.back() | 0x80);
  const std::optional<std::string> shared = x25519(ours, point);
  EXPECT_TRUE(shared);
  EXPECT_EQ(shared, x25519(theirs, x25519_public(ours)));
}

TEST(Ed25519, DoesNotSignWithTheSeedOfAnotherKey) {
  EXPECT_FALSE(ed25519_sign({random_bytes(32), random_bytes(32)}, "message"));
}

}  // namespace
}  // namespace inlay::crypto
