#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "crypto/encoding.h"
#include "secrets/file.h"
#include "secrets/secrets.h"

namespace inlay::secrets {
namespace {

/// A service that is handed in as the clouds are. It stands in for their key service with plain base64.
SopsKeyKind service_named(std::string_view name) {
  const auto wrap = [](const Value&, std::string_view share, Keyring&) { return crypto::to_base64(share); };
  const auto unwrap = [](const Value& fields, Keyring&) { return *crypto::from_base64(fields["enc"].as_text()); };
  return {.name = name,
          .name_in_rule = name,
          .variable = "INLAY_TEST_KEYS",
          .is_recipient = [](std::string_view recipient) { return recipient.starts_with("keys/"); },
          .field = "resource_id",
          .wrap = wrap,
          .unwrap = unwrap};
}

TEST(SopsKeyKinds, ARowFromOutsideAddsAKindOrReplacesOne) {
  for (const std::string name : {"other_kms", "gcp_kms"}) {
    const auto keys = make_keyring({.sops_key_kinds = {service_named(name)}});
    const EncryptionTarget target{.recipients = {"keys/one"}};
    ASSERT_EQ(format_for(target.recipients, *keys), Format::kSops);
    const std::string file = encrypt("a: hunter2\n", Format::kSops, {"x.yaml", *keys, target});
    EXPECT_THAT(file, testing::HasSubstr(name + ":"));
    EXPECT_THAT(file, testing::HasSubstr("resource_id: keys/one"));
    EXPECT_EQ(decrypt(file, "x.yaml", *keys), "a: hunter2\n");
  }
}

}  // namespace
}  // namespace inlay::secrets
