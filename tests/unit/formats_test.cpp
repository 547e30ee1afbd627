#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "formats/go/duration.h"
#include "formats/json.h"
#include "formats/yaml.h"

namespace inlay::formats {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

YamlNode only_document(const std::string& text) { return parse_yaml(make_source("test.yaml", text)).at(0); }

TEST(Yaml, RangesCountBytesAfterAByteOrderMarkCrlfAndWideCharacters) {
  const YamlNode root = only_document(
      "\xEF\xBB\xBF"
      "é: '😀'  # ü\r\n"
      "list:\r\n  - &a [1, ä]\r\n  - *a\r\n# after\r\n"
      "block: !vault |\r\n  x\r\n"
      "empty:\r\n");

  EXPECT_EQ(root.key(0).where.text(), "é");
  EXPECT_EQ(root.find("é")->where.text(), "'😀'");
  EXPECT_EQ(root.find("list")->where.text(), "- &a [1, ä]\r\n  - *a");
  EXPECT_EQ(root.find("list")->children.at(1).resolved().where.text(), "&a [1, ä]");
  EXPECT_EQ(root.find("block")->where.text(), "!vault |\r\n  x\r\n");
  EXPECT_EQ(root.find("empty")->where.text(), "");
}

TEST(Yaml, AnErrorHasAPlaceAndQuotesNothing) {
  for (const char* text :
       {"é: 1\nb: *hunter2", "é: 1\nb: \"hunter2\\q\"", "é: 1\nb: hunter2: x", "é: 1\nb: hunter2\x01"}) {
    try {
      only_document(text);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_THAT(error.first().where.place(), HasSubstr("test.yaml:2:"));
      EXPECT_THAT(error.first().detail, Not(HasSubstr("hunter")));
    }
  }
}

TEST(Yaml, AliasesCountTowardsTheNestingLimit) {
  const std::string open(200, '[');
  const std::string close(200, ']');
  EXPECT_NO_THROW(only_document("- &a " + open + close + "\n- *a"));
  EXPECT_THROW(only_document("- &a " + open + close + "\n- " + open + "*a" + close), Error);
}

TEST(Yaml, TheCoreSchemaTypesScalarsAndMerges) {
  const Value value = parse_yaml_value(make_source(
      "test.yaml",
      "a: &a {x: 1, y: 1}\nb: {y: 2, <<: [*a, {x: 3}]}\nc: [yes, True, ~, 0x1f, 0o7, 1e2, '1', 1_0]\n---\n"));

  EXPECT_EQ(to_json(value), R"({"a":{"x":1,"y":1},"b":{"x":1,"y":2},"c":["yes",true,null,31,7,100,"1","1_0"]})");
}

TEST(Duration, PrintsAsGoDoesAndReadsBack) {
  for (const char* text : {"0s", "1ns", "1.5µs", "100ms", "10s", "1m0s", "-1h30m0.25s", "-2562047h47m16.854775808s"}) {
    EXPECT_EQ(duration_text(parse_duration(text).value()), text);
  }
  EXPECT_FALSE(parse_duration("2562047h47m16.854775808s"));
}

}  // namespace
}  // namespace inlay::formats
