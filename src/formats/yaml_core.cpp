#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <ranges>

#include "base/error.h"
#include "base/strings.h"
#include "formats/yaml.h"
#include "typing/number.h"

namespace inlay::formats {
namespace {

/// YAML's words come in three spellings: `true`, `True` and `TRUE`.
bool is_word(std::string_view text, std::string_view word) {
  if (text.size() != word.size()) return false;
  const std::string upper = ascii_upper(word);
  return text == word || text == upper || (text.front() == upper.front() && text.substr(1) == word.substr(1));
}

std::optional<Value> core_number(std::string_view text) {
  if (text == ".nan" || text == ".NaN" || text == ".NAN") return Value::real(std::nan(""));
  if (text.starts_with("0x") || text.starts_with("0o")) {
    if (text.find_first_of("+-") != std::string_view::npos) return std::nullopt;
    return typing::parse_integer(text.substr(2), text[1] == 'x' ? 16 : 8);
  }
  const std::string_view magnitude = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  if (magnitude.starts_with('.') && is_word(magnitude.substr(1), "inf")) {
    return Value::real(std::numeric_limits<double>::infinity() * (text.starts_with('-') ? -1 : 1));
  }
  if (!magnitude.starts_with('.') && (magnitude.empty() || !is_digit(magnitude.front()))) return std::nullopt;
  return typing::parse_number(text);
}

Value plain_value(const std::string& text) {
  if (text.empty() || text == "~" || is_word(text, "null")) return {};
  if (is_word(text, "true")) return Value::boolean(true);
  if (is_word(text, "false")) return Value::boolean(false);
  if (const auto number = core_number(text)) return *number;
  return Value::text(text);
}

[[noreturn]] void refuse_tag(const YamlNode& node) {
  throw Error({.summary = "this YAML tag is unknown here, or does not fit its value",
               .where = node.where,
               .hint = "remove the tag, or quote text that starts with `!`"});
}

bool has_tag(const YamlNode& node, std::string_view name) {
  return node.tag.starts_with(kYamlTagPrefix) && std::string_view(node.tag).substr(kYamlTagPrefix.size()) == name;
}

Value scalar_value(const YamlNode& node) {
  if (node.tag.empty() && node.style == YamlNode::Style::kPlain) return plain_value(node.text);
  if (node.tag.empty() || node.tag == "!" || has_tag(node, "str")) return Value::text(node.text);
  Value value = plain_value(node.text);
  const bool fits = (has_tag(node, "null") && value.is_null()) || (has_tag(node, "bool") && value.is_bool()) ||
                    (has_tag(node, "float") && value.is_number()) ||
                    (has_tag(node, "int") && value.is_number() && typing::is_whole(value));
  if (!fits) refuse_tag(node);
  return value;
}

class CoreTyping {
 public:
  Value value_of(const YamlNode& node) {
    if (node.is_alias()) {
      if (!aliased_.contains(node.target.get())) aliased_.emplace(node.target.get(), value_of(*node.target));
      return aliased_.at(node.target.get());
    }
    if (node.is_scalar()) return scalar_value(node);
    if (!node.tag.empty() && node.tag != "!" && !has_tag(node, node.is_mapping() ? "map" : "seq")) refuse_tag(node);
    if (node.is_mapping()) return mapping_value(node);
    std::vector<Value> items;
    items.reserve(node.children.size());
    for (const YamlNode& child : node.children) items.push_back(value_of(child));
    return Value::seq(std::move(items));
  }

 private:
  Value mapping_value(const YamlNode& node) {
    std::vector<Entry> merged;
    std::vector<Entry> own;
    for (size_t pair = 0; pair < node.pair_count(); ++pair) {
      const YamlNode& key = node.key(pair).resolved();
      if (!key.is_scalar()) {
        throw Error({.summary = "a YAML key is a collection",
                     .where = node.key(pair).where,
                     .hint = "quote text that starts with `{` or `[`"});
      }
      if (key.text == "<<" && key.style == YamlNode::Style::kPlain) {
        merge(value_of(node.value(pair)), node.value(pair).where, merged);
      } else {
        own.push_back({key.text, value_of(node.value(pair))});
      }
    }
    merged.insert(merged.end(), std::make_move_iterator(own.begin()), std::make_move_iterator(own.end()));
    return Value::map(std::move(merged));
  }

  /// Of several mappings, the first wins.
  static void merge(const Value& from, const Range& where, std::vector<Entry>& entries) {
    const std::span<const Value> maps = from.is_seq() ? from.items() : std::span(&from, 1);
    for (const Value& map : std::views::reverse(maps)) {
      if (!map.is_map()) throw Error({.summary = "`<<` takes a mapping or a list of mappings", .where = where});
      entries.insert(entries.end(), map.entries().begin(), map.entries().end());
    }
  }

  std::map<const YamlNode*, Value> aliased_;
};

}  // namespace

Value yaml_core_value(const YamlNode& node) { return CoreTyping().value_of(node); }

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
