#include "formats/yaml_schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/error.h"
#include "base/strings.h"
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

    std::vector<Value> items;
    items.reserve(node.children.size());
    for (const YamlNode& child : node.children) items.push_back(value_of(child));
    return Value::seq(std::move(items));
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

}  // namespace inlay::formats
