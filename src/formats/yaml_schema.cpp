#include "formats/yaml_schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/strings.h"
#include "formats/yaml.h"
#include "typing/number.h"

namespace inlay::formats {
namespace {

class ValueReader {
 public:
  explicit ValueReader(const YamlSchema& schema) : schema_(schema) {}

  Value value_of(const YamlNode& node) {
    if (node.is_alias()) {
      if (!aliased_.contains(node.target.get())) aliased_.emplace(node.target.get(), value_of(*node.target));
      return aliased_.at(node.target.get());
    }
    if (node.is_scalar()) return schema_.scalar(node);
    const std::string_view tag = schema_.tag(node);
    if (!tag.empty() && tag != (node.is_mapping() ? "map" : "seq")) refuse_yaml_tag(node);
    if (node.is_mapping()) return mapping_value(node);

    return Value::seq(vector_of<Value>(node.children, [&](const YamlNode& child) { return value_of(child); }));
  }

 private:
  bool own_keys_win() const { return schema_.merge == YamlSchema::Merge::kOwnKeysWin; }

  /// The later of two entries wins, so the order of merging is all that differs.
  Value mapping_value(const YamlNode& node) {
    std::vector<Entry> below;
    std::vector<Entry> entries;
    for (size_t pair = 0; pair < node.pair_count(); ++pair) {
      if (schema_.is_merge_key(node.key(pair))) {
        merge(node.value(pair), own_keys_win() ? below : entries);
      } else {
        entries.push_back({schema_.key(node.key(pair)), value_of(node.value(pair))});
      }
    }
    entries.insert(entries.begin(), below.begin(), below.end());
    return Value::map(std::move(entries));
  }

  void merge(const YamlNode& node, std::vector<Entry>& entries) {
    const Value merged = value_of(node);
    const std::span<const Value> maps = merged.is_seq() ? merged.items() : std::span(&merged, 1);
    for (size_t i = 0; i < maps.size(); ++i) {
      const Value& map = maps[own_keys_win() ? maps.size() - 1 - i : i];
      if (!map.is_map()) {
        throw Error({.summary = "`<<` takes a mapping or a list of mappings",
                     .where = node.where,
                     .hint = "write it like `<<: *defaults`"});
      }
      entries.insert(entries.end(), map.entries().begin(), map.entries().end());
    }
  }

  const YamlSchema& schema_;
  std::map<const YamlNode*, Value> aliased_;
};

Value plain_value(const std::string& text) {
  if (text.empty() || is_yaml_word(text, {"~", "null"})) return {};
  if (is_yaml_word(text, {"true"})) return Value::boolean(true);
  if (is_yaml_word(text, {"false"})) return Value::boolean(false);
  if (const auto real = parse_yaml_infinity_or_nan(text)) return Value::real(*real);
  if (const auto number = parse_yaml_number(text)) return *number;
  return Value::text(text);
}

/// A lone `!` says only that a scalar is a string.
std::string_view core_tag(const YamlNode& node) { return node.tag == "!" ? "" : yaml_tag_name(node); }

Value scalar_value(const YamlNode& node) {
  if (node.tag.empty() && node.style == YamlNode::Style::kPlain) return plain_value(node.text);
  const std::string_view tag = core_tag(node);
  if (tag.empty() || tag == "str") return Value::text(node.text);

  Value value = plain_value(node.text);
  const bool fits = (tag == "null" && value.is_null()) || (tag == "bool" && value.is_bool()) ||
                    (tag == "float" && value.is_number()) ||
                    (tag == "int" && value.is_number() && typing::is_whole(value));
  if (!fits) refuse_yaml_tag(node);
  return value;
}

std::string key_as_written(const YamlNode& key) {
  if (key.resolved().is_scalar()) return key.resolved().text;
  throw Error(
      {.summary = "a YAML key is a collection", .where = key.where, .hint = "quote text that starts with `{` or `[`"});
}

bool is_merge_key(const YamlNode& key) {
  return key.resolved().text == "<<" && key.resolved().style == YamlNode::Style::kPlain;
}

constexpr YamlSchema kCoreSchema = {.scalar = scalar_value,
                                    .tag = core_tag,
                                    .key = key_as_written,
                                    .is_merge_key = is_merge_key,
                                    .merge = YamlSchema::Merge::kOwnKeysWin};

}  // namespace

bool is_yaml_word(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    if (text.size() != word.size()) return false;
    const std::string upper = ascii_upper(word);
    return text == word || text == upper || (text.front() == upper.front() && text.substr(1) == word.substr(1));
  });
}

std::optional<double> parse_yaml_infinity_or_nan(std::string_view text) {
  if (text == ".nan" || text == ".NaN" || text == ".NAN") return std::nan("");
  const std::string_view magnitude = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  if (!magnitude.starts_with('.') || !is_yaml_word(magnitude.substr(1), {"inf"})) return std::nullopt;
  return std::numeric_limits<double>::infinity() * (text.starts_with('-') ? -1 : 1);
}

std::optional<Value> parse_yaml_number(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0o")) {
    if (text.find_first_of("+-") != std::string_view::npos) return std::nullopt;
    return typing::parse_integer(text.substr(2), text[1] == 'x' ? 16 : 8);
  }
  const bool numeric = text.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
  return numeric ? typing::parse_number(text) : std::nullopt;
}

std::string yaml_float_text(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number < 0 ? "-.inf" : ".inf";
  std::string text = fmt::format("{}", number);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

void refuse_yaml_tag(const YamlNode& node) {
  throw Error({.summary = "this YAML tag is unknown, or does not fit its value",
               .where = node.where,
               .hint = "remove the tag, or quote text that starts with `!`"});
}

std::string_view yaml_tag_name(const YamlNode& node) {
  if (node.tag.empty()) return {};
  if (!node.tag.starts_with(kYamlTagPrefix)) refuse_yaml_tag(node);
  return std::string_view(node.tag).substr(kYamlTagPrefix.size());
}

Value read_yaml_value(const YamlNode& node, const YamlSchema& schema) { return ValueReader(schema).value_of(node); }

YamlNode yaml_node_of(const Value& value, const YamlSpelling& spelling) {
  if (value.is_text()) return spelling.text(value.as_text());
  if (!value.is_seq() && !value.is_map()) return spelling.other(value);

  YamlNode node{.kind = value.is_seq() ? YamlNode::Kind::kSequence : YamlNode::Kind::kMapping};
  if (value.is_seq()) {
    for (const Value& item : value.items()) node.children.push_back(yaml_node_of(item, spelling));
    return node;
  }
  for (size_t i = 0; i < value.entries().size(); ++i) {
    const Entry& entry = spelling.keys == YamlSpelling::Keys::kSorted ? *value.sorted_entries()[i] : value.entries()[i];
    node.children.push_back(spelling.text(entry.key));
    node.children.push_back(yaml_node_of(entry.value, spelling));
  }
  return node;
}

Value yaml_core_value(const YamlNode& node) { return read_yaml_value(node, kCoreSchema); }

Value parse_yaml_value(const SourcePtr& source) {
  std::vector<YamlNode> documents = parse_yaml(source);
  // A `---` with nothing after it starts a document that nobody meant.
  std::erase_if(documents, [](const YamlNode& root) { return root.where.begin == root.where.end; });
  if (documents.size() > 1) {
    throw Error({.summary = "this YAML has more than one document",
                 .where = documents[1].where,
                 .hint = "keep one document in each file"});
  }
  return documents.empty() ? Value() : yaml_core_value(documents.front());
}

}  // namespace inlay::formats
