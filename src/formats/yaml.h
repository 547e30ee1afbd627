#pragma once
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.h"

namespace inlay::formats {

/// This prefix is what `!!` stands for.
inline constexpr std::string_view kYamlTagPrefix = "tag:yaml.org,2002:";

/// YAML as it was written. Scalars are untyped and `<<` is a key like any other, since dialects differ on both.
struct YamlNode {
  enum class Kind { kScalar, kSequence, kMapping, kAlias };
  enum class Style {
    kAny,  ///< For `emit_yaml`: plain or block where YAML allows it.
    kPlain,
    kSingleQuoted,
    kDoubleQuoted,
    kLiteral,
    kFolded,
    kBlock,
    kFlow,
  };

  Kind kind = Kind::kScalar;
  Style style = Style::kAny;
  /// A scalar's content, with quotes, escapes and folding undone.
  std::string text;
  /// The tag is written in full, such as `!vault` or `tag:yaml.org,2002:str`. It is empty when none is written.
  std::string tag;
  /// The name that the node defines, or the one that an alias uses.
  std::string anchor;
  /// A sequence's items, or a mapping's keys and values in turn.
  std::vector<YamlNode> children;
  /// `target` holds what an alias stands for: one object for all aliases of an anchor, and never an alias itself.
  std::shared_ptr<const YamlNode> target;
  /// The range runs from the tag or anchor, if any, to the end of the content. A `|` or `>` scalar takes in its last
  /// line break and the blank lines after it. A block collection ends with its last child. An omitted value is an empty
  /// range.
  Range where;

  bool is_scalar() const { return kind == Kind::kScalar; }
  bool is_sequence() const { return kind == Kind::kSequence; }
  bool is_mapping() const { return kind == Kind::kMapping; }
  bool is_alias() const { return kind == Kind::kAlias; }
  /// An alias's target; any other node itself.
  const YamlNode& resolved() const { return target ? *target : *this; }

  size_t pair_count() const { return children.size() / 2; }
  const YamlNode& key(size_t pair) const { return children[2 * pair]; }
  const YamlNode& value(size_t pair) const { return children[2 * pair + 1]; }
  /// The value, as written, of the last pair whose key has this text. It gives null if there is none, or this is no
  /// mapping.
  const YamlNode* find(std::string_view key_text) const;
};

/// The root of each document; none for a text of only comments. With aliases followed, the trees stay within
/// `limits::kNesting`, `kCollectionValues` and `kFileBytes`, and have no cycle. An error never quotes the text.
std::vector<YamlNode> parse_yaml(const SourcePtr& source);

/// The value under YAML 1.2's core schema, with `<<` merged. A key is its text as written. An unknown tag is an error.
Value yaml_core_value(const YamlNode& node);
/// Gives that value for a file of one document. An empty file is null.
Value parse_yaml_value(const SourcePtr& source);

struct YamlStyle {
  /// The indent is from 2 to 9.
  int indent = 2;
  /// `width` says where long scalars are folded; -1 for never.
  int width = 80;
  /// `explicit_start` says whether each document has its `---`, and its `...`.
  bool explicit_start = false;
  bool explicit_end = false;
};

/// A scalar whose style cannot hold its text is quoted. Quoting a string that would read back as a number is up to the
/// caller, who knows the dialect. Throws for text that is not UTF-8.
std::string emit_yaml(std::span<const YamlNode> documents, const YamlStyle& style = {});

}  // namespace inlay::formats
