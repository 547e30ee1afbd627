#include "functions/yaml_dialect.h"

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <map>

#include "base/strings.h"
#include "formats/regex.h"
#include "formats/time.h"
#include "formats/yaml.h"
#include "functions/base64.h"
#include "typing/convert.h"
#include "typing/number.h"

namespace inlay::functions {
namespace {

using formats::YamlNode;
using Style = YamlNode::Style;

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

[[noreturn]] void refuse_tag(const YamlNode& node) {
  throw Error({.summary = "this YAML tag is unknown, or does not fit its value",
               .where = node.where,
               .hint = "remove the tag, or quote text that starts with `!`"});
}

/// `int` for `!!int`; empty for no tag.
std::string_view tag_name(const YamlNode& node) {
  if (node.tag.empty()) return {};
  if (!node.tag.starts_with(formats::kYamlTagPrefix)) refuse_tag(node);
  return std::string_view(node.tag).substr(formats::kYamlTagPrefix.size());
}

std::optional<Value> word_value(const YamlNode& node) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::string& text = node.text;
  if (is_one_of(text, {"", "~", "null", "Null", "NULL"})) return Value();
  if (is_one_of(text, {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"})) {
    return Value::boolean(true);
  }
  if (is_one_of(text, {"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"})) {
    return Value::boolean(false);
  }
  if (is_one_of(text, {".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"})) return Value::real(kInfinity);
  if (is_one_of(text, {"-.inf", "-.Inf", "-.INF"})) return Value::real(-kInfinity);
  if (is_one_of(text, {".nan", ".NaN", ".NAN"})) {
    throw Error({.summary = "HCL has no NaN", .where = node.where, .hint = "quote it to make it a string"});
  }
  return std::nullopt;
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

std::optional<Value> untagged_number(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0o")) {
    if (text.find_first_of("+-") != std::string_view::npos) return std::nullopt;
    return typing::parse_integer(text.substr(2), text[1] == 'x' ? 16 : 8);
  }
  const bool numeric = text.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
  return numeric ? typing::parse_number(text) : std::nullopt;
}

/// After `!!int` or `!!float`, Go's spellings count too.
std::optional<Value> tagged_number(std::string_view written) {
  const std::string text = ascii_lower(replace_all(written, "_", ""));
  const size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  for (const auto& [prefix, base] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if (text.substr(sign, 2) == prefix)
      return typing::parse_integer(text.substr(0, sign) + text.substr(sign + 2), base);
  }
  return untagged_number(text);
}

/// What the text looks like, which Nomad asks before it looks at the tag. Nothing for a mere string.
std::optional<Value> apparent_value(const YamlNode& node, std::string_view tag) {
  static constexpr std::string_view kFirstBytes = "0123456789+-.~yYnNtTfFoO";
  if (!node.text.empty() && kFirstBytes.find(node.text.front()) == std::string_view::npos) return std::nullopt;
  if (node.style == Style::kSingleQuoted || node.style == Style::kDoubleQuoted) return Value::text(node.text);
  if (auto word = word_value(node)) return word;
  if (tag.empty() || tag == "timestamp") {
    if (auto time = timestamp_value(node.text)) return time;
  }
  return untagged_number(node.text);
}

Value scalar_value(const YamlNode& node) {
  const std::string_view tag = tag_name(node);
  if (tag == "str" || (tag == "binary" && decode_go_base64(node.text))) return Value::text(node.text);
  if (!is_one_of(tag, {"", "bool", "int", "float", "null", "timestamp"})) refuse_tag(node);
  if (const auto value = apparent_value(node, tag)) {
    // Nomad types a `|` or `>` scalar too, and then makes a string of it again: `yes` becomes "true".
    return tag.empty() && node.style != Style::kPlain ? typing::convert(*value, Type::string()) : *value;
  }
  if (tag.empty()) return Value::text(node.text);
  if (tag == "null") return {};
  const auto number = tag == "int" || tag == "float" ? tagged_number(node.text) : std::nullopt;
  if (!number) refuse_tag(node);
  return *number;
}

std::string key_text(const YamlNode& key) {
  const Value value = key.resolved().is_scalar() ? scalar_value(key.resolved()) : Value();
  if (value.is_null()) {
    throw Error({.summary = "a YAML key is null or a collection", .where = key.where, .hint = "put the key in quotes"});
  }
  return typing::convert(value, Type::string()).as_text();
}

class Decoder {
 public:
  Value value_of(const YamlNode& node) {
    if (node.is_alias()) {
      if (!aliased_.contains(node.target.get())) aliased_.emplace(node.target.get(), value_of(*node.target));
      return aliased_.at(node.target.get());
    }
    if (node.is_scalar()) return scalar_value(node);
    if (!is_one_of(tag_name(node), {"", node.is_mapping() ? "map" : "seq"})) refuse_tag(node);
    if (node.is_mapping()) return mapping_value(node);
    std::vector<Value> items;
    items.reserve(node.children.size());
    for (const YamlNode& child : node.children) items.push_back(value_of(child));
    return Value::seq(std::move(items));
  }

 private:
  Value mapping_value(const YamlNode& node) {
    std::vector<Entry> entries;
    for (size_t pair = 0; pair < node.pair_count(); ++pair) {
      if (node.key(pair).text == "<<") {
        merge(node.value(pair), entries);
      } else {
        entries.push_back({key_text(node.key(pair)), value_of(node.value(pair))});
      }
    }
    return Value::map(std::move(entries));
  }

  /// In Nomad whatever comes later wins, though YAML says that a mapping's own keys do.
  void merge(const YamlNode& node, std::vector<Entry>& entries) {
    const Value merged = value_of(node);
    for (const Value& map : merged.is_seq() ? merged.items() : std::span(&merged, 1)) {
      if (!map.is_map()) throw Error({.summary = "`<<` takes a mapping or a list of mappings", .where = node.where});
      entries.insert(entries.end(), map.entries().begin(), map.entries().end());
    }
  }

  std::map<const YamlNode*, Value> aliased_;
};

YamlNode text_node(const std::string& text) {
  return {.style = text.find('\n') == std::string::npos ? Style::kDoubleQuoted : Style::kLiteral, .text = text};
}

YamlNode node_of(const Value& value) {
  if (value.is_text()) return text_node(value.as_text());
  YamlNode node;
  if (value.is_seq()) {
    node.kind = YamlNode::Kind::kSequence;
    for (const Value& item : value.items()) node.children.push_back(node_of(item));
  } else if (value.is_map()) {
    node.kind = YamlNode::Kind::kMapping;
    for (const Entry* entry : value.sorted_entries()) {
      node.children.push_back(text_node(entry->key));
      node.children.push_back(node_of(entry->value));
    }
  } else {
    node.style = Style::kPlain;
    node.text = value.is_null() ? "null" : typing::convert(value, Type::string()).as_text();
  }
  return node;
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
  return Decoder().value_of(documents.front());
}

std::string encode_nomad_yaml(const Value& value) {
  static constexpr std::string_view kDocumentEnd = "...\n";
  const YamlNode root = node_of(value);
  std::string text = formats::emit_yaml({&root, 1});
  // libyaml ends the document after a `|+` scalar. Nomad's older copy of it does so after a lone plain scalar.
  if (text.ends_with("\n...\n")) text.resize(text.size() - kDocumentEnd.size());
  if (root.style == Style::kPlain) text += kDocumentEnd;
  return text;
}

}  // namespace inlay::functions
