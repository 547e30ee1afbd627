#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "formats/yaml.h"

/// What YAML's dialects share, and the places where each says how it differs.
namespace inlay::formats {

/// `is_yaml_word` says whether `text` is one of `words` in one of YAML's three spellings: `true`, `True` or `TRUE`.
bool is_yaml_word(std::string_view text, std::initializer_list<std::string_view> words);
/// `.inf`, `-.inf` and `.nan`.
std::optional<double> parse_yaml_infinity_or_nan(std::string_view text);
/// `parse_yaml_number` reads the other numbers of YAML 1.2: decimal, `0x` or `0o`.
std::optional<Value> parse_yaml_number(std::string_view text);
/// The shortest digits, with the point that YAML 1.1 needs in every float.
std::string yaml_float_text(double number);

[[noreturn]] void refuse_yaml_tag(const YamlNode& node);
/// Gives `int` for `!!int`, and an empty name for no tag. Throws for a tag that is not YAML's own.
std::string_view yaml_tag_name(const YamlNode& node);

/// What one tool makes of YAML as it was written.
struct YamlSchema {
  enum class Merge {
    kOwnKeysWin,  ///< As YAML says: a mapping's own keys, then the first of the mappings under `<<`.
    kLastWins,
  };

  Value (*scalar)(const YamlNode& node);
  /// `tag` gives the tag of a collection, as `yaml_tag_name` gives it.
  std::string_view (*tag)(const YamlNode& node);
  /// These two get the key as written, which may be an alias.
  std::string (*key)(const YamlNode& key);
  bool (*is_merge_key)(const YamlNode& key);
  Merge merge;
};

/// All aliases of an anchor share one value.
Value read_yaml_value(const YamlNode& node, const YamlSchema& schema);

/// How one tool writes a Value as YAML.
struct YamlSpelling {
  enum class Keys { kAsInserted, kSorted };

  /// `text` spells strings and keys.
  YamlNode (*text)(const std::string& text);
  /// Writes null, a bool or a number.
  YamlNode (*other)(const Value& scalar);
  Keys keys;
};

YamlNode yaml_node_of(const Value& value, const YamlSpelling& spelling);

}  // namespace inlay::formats
