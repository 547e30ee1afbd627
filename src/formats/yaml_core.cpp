#include <optional>

#include "base/error.h"
#include "formats/yaml.h"
#include "formats/yaml_schema.h"
#include "typing/number.h"

namespace inlay::formats {
namespace {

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
