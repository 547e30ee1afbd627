#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/regex.h"
#include "formats/time.h"
#include "formats/yaml_schema.h"
#include "hcl/functions/functions.h"
#include "typing/number.h"
#include "typing/typing.h"

namespace inlay::hcl::functions {
namespace {

using formats::YamlNode;
using Style = YamlNode::Style;

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

std::optional<Value> word_value(const YamlNode& node) {
  if (node.text.empty() || formats::is_yaml_word(node.text, {"~", "null"})) return Value();
  if (formats::is_yaml_word(node.text, {"y", "yes", "true", "on"})) return Value::boolean(true);
  if (formats::is_yaml_word(node.text, {"n", "no", "false", "off"})) return Value::boolean(false);
  const std::optional<double> real = formats::parse_yaml_infinity_or_nan(node.text);
  if (real && std::isnan(*real)) {
    throw Error({.summary = "HCL has no NaN", .where = node.where, .hint = "quote it to make it a string"});
  }
  return real ? std::optional(Value::real(*real)) : std::nullopt;
}

std::optional<Value> timestamp_value(std::string_view text) {
  if (text.size() < 8 || text[4] != '-') return std::nullopt;
  static const formats::Regex shape(
      R"(^(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,]\d+)?(Z|([-+])(\d\d):(\d\d))?)?$)");
  const auto groups = shape.find(text);
  if (!groups) return std::nullopt;
  const auto number = [&](size_t group) { return std::stoi("0" + std::string((*groups)[group])); };
  const bool needs_zone = is_one_of((*groups)[4], {"T", "t"});
  if (needs_zone == (*groups)[8].empty() || number(10) > 24 || number(11) > 60) return std::nullopt;
  const int offset = (number(10) * 60 + number(11)) * ((*groups)[9] == "-" ? -1 : 1);
  const auto time = formats::to_timestamp({number(1), number(2), number(3), number(5), number(6), number(7)}, offset);
  return time ? std::optional(Value::text(formats::rfc3339_text(*time))) : std::nullopt;
}

/// After `!!int` or `!!float`, Go's spellings count too.
std::optional<Value> tagged_number(std::string_view written) {
  const std::string text = ascii_lower(replace_all(written, "_", ""));
  const size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  for (const auto& [prefix, base] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if (text.substr(sign, 2) == prefix)
      return typing::parse_integer(text.substr(0, sign) + text.substr(sign + 2), base);
  }
  return formats::parse_yaml_number(text);
}

/// `apparent_value` gives what the text looks like, which Nomad asks before it looks at the tag. It gives nothing for a
/// mere string.
std::optional<Value> apparent_value(const YamlNode& node, std::string_view tag) {
  static constexpr std::string_view kFirstBytes = "0123456789+-.~yYnNtTfFoO";
  if (!node.text.empty() && kFirstBytes.find(node.text.front()) == std::string_view::npos) return std::nullopt;
  if (node.style == Style::kSingleQuoted || node.style == Style::kDoubleQuoted) return Value::text(node.text);
  if (auto word = word_value(node)) return word;
  if (tag.empty() || tag == "timestamp") {
    if (auto time = timestamp_value(node.text)) return time;
  }
  return formats::parse_yaml_number(node.text);
}

Value scalar_value(const YamlNode& node) {
  const std::string_view tag = formats::yaml_tag_name(node);
  if (tag == "str" || (tag == "binary" && crypto::from_go_base64(node.text))) return Value::text(node.text);
  if (!is_one_of(tag, {"", "bool", "int", "float", "null", "timestamp"})) formats::refuse_yaml_tag(node);
  if (const auto value = apparent_value(node, tag)) {
    // Nomad types a `|` or `>` scalar too, and then makes a string of it again: `yes` becomes "true".
    return tag.empty() && node.style != Style::kPlain ? typing::convert(*value, Type::string()) : *value;
  }
  if (tag.empty()) return Value::text(node.text);
  if (tag == "null") return {};
  const auto number = tag == "int" || tag == "float" ? tagged_number(node.text) : std::nullopt;
  if (!number) formats::refuse_yaml_tag(node);
  return *number;
}

std::string key_text(const YamlNode& key) {
  const Value value = key.resolved().is_scalar() ? scalar_value(key.resolved()) : Value();
  if (value.is_null()) {
    throw Error({.summary = "a YAML key is null or a collection", .where = key.where, .hint = "put the key in quotes"});
  }
  return typing::convert(value, Type::string()).as_text();
}

/// Whatever comes later wins, though YAML says that a mapping's own keys do.
constexpr formats::YamlSchema kNomadSchema = {.scalar = scalar_value,
                                              .tag = formats::yaml_tag_name,
                                              .key = key_text,
                                              .is_merge_key = [](const YamlNode& key) { return key.text == "<<"; },
                                              .merge = formats::YamlSchema::Merge::kLastWins};

YamlNode text_node(const std::string& text) {
  return {.style = text.find('\n') == std::string::npos ? Style::kDoubleQuoted : Style::kLiteral, .text = text};
}

YamlNode plain_node(const Value& scalar) {
  return {.style = Style::kPlain,
          .text = scalar.is_null() ? "null" : typing::convert(scalar, Type::string()).as_text()};
}

}  // namespace

Value decode_nomad_yaml(const SourcePtr& source) {
  const std::vector<YamlNode> documents = formats::parse_yaml(source);
  if (documents.empty()) {
    throw Error({.summary = "the YAML is empty", .hint = "write `{}` for an empty mapping, or `null`"});
  }
  if (documents.size() > 1) {
    throw Error({.summary = "the YAML has more than one document",
                 .where = documents[1].where,
                 .hint = "split() it at `---`, and decode each part"});
  }
  return formats::read_yaml_value(documents.front(), kNomadSchema);
}

std::string encode_nomad_yaml(const Value& value) {
  static constexpr std::string_view kDocumentEnd = "...\n";
  const YamlNode root = formats::yaml_node_of(value, {text_node, plain_node, formats::YamlSpelling::Keys::kSorted});
  std::string text = formats::emit_yaml({&root, 1});
  // libyaml ends the document after a `|+` scalar. Nomad's older copy of it does so after a lone plain scalar.
  if (text.ends_with("\n...\n")) text.resize(text.size() - kDocumentEnd.size());
  if (root.style == Style::kPlain) text += kDocumentEnd;
  return text;
}

}  // namespace inlay::hcl::functions
