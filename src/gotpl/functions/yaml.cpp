#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/go/go.h"
#include "formats/go/literals.h"
#include "formats/regex.h"
#include "formats/unicode.h"
#include "formats/yaml_schema.h"
#include "gotpl/functions/support.h"
#include "value/budget.h"

// YAML as version 2 of Go's library has it, which follows YAML 1.1.
namespace inlay::gotpl::functions {
namespace {

using formats::YamlNode;

/// What a scalar without quotes means. Nothing for a string.
std::optional<Value> plain_value(const std::string& text) {
  if (text.empty() || formats::is_yaml_word(text, {"~", "null"})) return Value();
  if (formats::is_yaml_word(text, {"y", "yes", "true", "on"})) return Value::boolean(true);
  if (formats::is_yaml_word(text, {"n", "no", "false", "off"})) return Value::boolean(false);
  if (const std::optional<double> special = formats::parse_yaml_infinity_or_nan(text)) return Value::real(*special);
  if (!is_digit(text.front()) && text.find_first_of("+-.") != 0) return std::nullopt;
  const std::string digits = replace_all(text, "_", "");
  if (const std::optional<int64_t> whole = formats::parse_go_integer(digits)) return Value::integer(*whole);
  if (const std::optional<uint64_t> large = number_from<uint64_t>(digits); large && digits.front() != '0') {
    return typed(kUint64Type, Value::integer(static_cast<int64_t>(*large)));
  }
  static const formats::Regex float_shape(R"([-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?)");
  const std::optional<double> real = float_shape.matches(digits) ? formats::go::parse_float(digits) : std::nullopt;
  return real ? std::optional(Value::real(*real)) : std::nullopt;
}

Value scalar_value(const YamlNode& node) {
  const std::string_view tag = formats::yaml_tag_name(node);
  if (tag == "binary") {
    const std::optional<std::string> bytes = crypto::from_base64(node.text);
    if (!bytes) formats::refuse_yaml_tag(node);
    return Value::text(*bytes);
  }
  const bool is_string = tag == "str" || (tag.empty() && node.style != YamlNode::Style::kPlain);
  const Value value = (is_string ? std::nullopt : plain_value(node.text)).value_or(Value::text(node.text));
  return tag == "float" && value.is_integer() ? Value::real(static_cast<double>(value.as_integer())) : value;
}

std::string key_text(const YamlNode& node) {
  const Value key = node.resolved().is_scalar() ? scalar_value(node.resolved()) : Value::seq({});
  const std::optional<std::string> text = map_key(key);
  if (!text) refuse_type("a string, a whole number or a bool as a key", key);
  return *text;
}

constexpr formats::YamlSchema kGoSchema = {
    .scalar = scalar_value,
    .tag = formats::yaml_tag_name,
    .key = key_text,
    .is_merge_key = [](const YamlNode& key) { return key.text == "<<" && key.style == YamlNode::Style::kPlain; },
    .merge = formats::YamlSchema::Merge::kLastWins};

Value with_yaml_maps(const Value& value) {
  if (value.is_seq()) {
    std::vector<Value> items;
    for (const Value& item : value.items()) items.push_back(with_yaml_maps(item));
    return Value::seq(std::move(items));
  }
  if (!value.is_map()) return value;
  std::vector<Entry> entries;
  for (const Entry& entry : value.entries()) entries.push_back({entry.key, with_yaml_maps(entry.value)});
  return typed(kYamlMapType, Value::map(std::move(entries)));
}

/// The library's order: runs of digits count as numbers, and a letter comes after any other character.
bool sorts_before(std::string_view a, std::string_view b) {
  const auto at = static_cast<size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  if (at == a.size() || at == b.size()) return a.size() < b.size();
  const auto is_wordlike = [](char c) { return is_letter(c) || c < 0; };
  if (is_wordlike(a[at]) || is_wordlike(b[at]))
    return is_wordlike(a[at]) && is_wordlike(b[at]) ? a < b : is_wordlike(b[at]);
  const size_t start = a.substr(0, at).find_last_not_of("0123456789") + 1;
  const auto rank = [&](std::string_view key) {
    const std::string_view run = key.substr(start, key.find_first_not_of("0123456789", at) - start);
    return std::tuple(trim_start(run, "0").size(), trim_start(run, "0"), run.size(), key[at]);
  };
  return rank(a) < rank(b);
}

YamlNode text_node(const std::string& text) {
  if (!formats::is_utf8(text)) refuse_text(text, "UTF-8 text; base64Encode makes that of any bytes");
  static const formats::Regex time_or_base60(
      R"(\d{4}-\d\d?-\d\d?([Tt]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[-+]\d\d:\d\d)| \d\d?:\d\d?:\d\d?(\.\d+)?)?|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?)");
  if (text.find('\n') != std::string::npos) return {.style = YamlNode::Style::kLiteral, .text = text};
  const bool needs_quotes = plain_value(text) || time_or_base60.matches(text);
  return {.style = needs_quotes ? YamlNode::Style::kDoubleQuoted : YamlNode::Style::kAny, .text = text};
}

std::string yaml_float(double number) {
  if (std::isfinite(number)) return formats::go::float_text(number, 'g');
  if (std::isnan(number)) return ".nan";
  return number > 0 ? ".inf" : "-.inf";
}

YamlNode node_of(const Value& value) {
  ValueBudget::spend(1);
  const GoType& type = type_of(value);
  if (type.kind != GoType::Kind::kNil) refuse_missing(value);
  const auto plain = [](std::string text) {
    return YamlNode{.style = YamlNode::Style::kPlain, .text = std::move(text)};
  };
  if (value.content().is_text()) return text_node(bytes_of(value));
  if (value.content().is_null() && (type.is_pointer() || is_nil(value))) return plain("null");
  if (type.kind == GoType::Kind::kFloat) return plain(yaml_float(value.as_real()));
  if (type.kind == GoType::Kind::kString && !number_from<int64_t>(bytes_of(value)))
    return plain(yaml_float(formats::go::parse_float(bytes_of(value)).value_or(0)));
  if (type.kind < GoType::Kind::kSlice)
    return plain(printed(type.kind == GoType::Kind::kInt ? value.content() : value).as_text());
  if (type.kind == GoType::Kind::kChannel || type.methods == "time") refuse_type("a value that YAML can hold", value);

  YamlNode node{.kind = type.kind == GoType::Kind::kSlice ? YamlNode::Kind::kSequence : YamlNode::Kind::kMapping};
  if (type.kind == GoType::Kind::kMap) {
    std::vector<const Entry*> members(members_of(value).begin(), members_of(value).end());
    const auto texts =
        std::ranges::stable_partition(members, [](const Entry* member) { return !key_value(member->key).is_text(); });
    std::ranges::stable_sort(texts, sorts_before, &Entry::key);
    for (const Entry* member : members) {
      node.children.push_back(node_of(key_value(member->key)));
      node.children.push_back(node_of(member->value));
    }
    return node;
  }
  for (size_t i = 0; i < elements_of(value).size(); ++i) {
    if (type.kind == GoType::Kind::kStruct) node.children.push_back(text_node(ascii_lower(type.fields[i].name)));
    node.children.push_back(node_of(elements_of(value)[i]));
  }
  return node;
}

}  // namespace

Value parse_go_yaml(const std::string& text) {
  const std::vector<YamlNode> documents = formats::parse_yaml(make_source("the argument of parseYAML", text));
  return documents.empty() ? Value() : with_yaml_maps(formats::read_yaml_value(documents.front(), kGoSchema));
}

std::string to_go_yaml(const Value& value) {
  const YamlNode root = node_of(value);
  std::string text = formats::emit_yaml({&root, 1});
  // libyaml ends the document after a `|+` scalar, and Go's copy of it does not.
  if (text.ends_with("\n...\n")) text.resize(text.size() - std::string_view("...\n").size());
  return text;
}

}  // namespace inlay::gotpl::functions
