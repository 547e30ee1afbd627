#include "value/value.h"

#include <gtest/gtest.h>

#include "value/guard.h"
#include "value/text.h"

namespace inlay {
namespace {

Value secret(const char* text) { return Value::text(text).marked(Mark(Secrecy::kSecret, "a test")); }

Value url_with_password() {
  TextBuilder url;
  url.append("app:");
  url.append(secret("hunter2"));
  url.append("@db");
  return std::move(url).finish();
}

TEST(Text, ConcatenationKnowsWhichBytesAreSecret) {
  EXPECT_EQ(url_with_password().as_text(), "app:hunter2@db");
  EXPECT_EQ(redacted_text(url_with_password()), "app:(sensitive)@db");
}

TEST(Text, APublicMarkNeverUncoversASecret) {
  EXPECT_EQ(redacted_text(url_with_password().marked(Mark(Secrecy::kPublic, "consul"))), "app:(sensitive)@db");
}

TEST(Value, APartOfASecretCollectionIsSecret) {
  const Value whole = Value::map({{"a", Value::seq({Value::integer(1)})}}).marked(Mark(Secrecy::kSecret, "a test"));
  EXPECT_TRUE(whole["a"].items()[0].has_secret());
  EXPECT_EQ(redacted(whole).as_text(), kHidden);
  EXPECT_FALSE(whole.revealed().has_secret());
}

TEST(Value, ARepeatedKeyKeepsItsFirstPlaceAndLastValue) {
  const Value map = Value::map({{"b", Value::integer(1)}, {"a", Value::integer(2)}, {"b", Value::integer(3)}});
  ASSERT_EQ(map.entries().size(), 2U);
  EXPECT_EQ(map.entries()[0].key, "b");
  EXPECT_EQ(map["b"].as_integer(), 3);
  EXPECT_EQ(map.sorted_entries()[0]->key, "a");
}

TEST(Guard, WithholdsWhatAnErrorSaysOfASecret) {
  const Value inputs[] = {url_with_password()};
  try {
    guard(inputs, Reach::kDeep, {}, [&]() -> Value { throw Error({.summary = "bad", .detail = inputs[0].as_text()}); });
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.first().detail, "");
    EXPECT_TRUE(error.first().notes.at(0).ends_with("comes from a test"));
  }
}

TEST(Guard, PassesPendingOnWithoutRunningTheBody) {
  const Value inputs[] = {Value::integer(1), Value::seq({Value::pending()})};
  EXPECT_TRUE(guard(inputs, Reach::kShallow, {}, [] { return Value::integer(2); }).is_pending());
}

}  // namespace
}  // namespace inlay
