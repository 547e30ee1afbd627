#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"

namespace inlay::config {

/// What a key holds.
enum class Shape {
  kString,
  kPath,  ///< A string that starts at the folder of the file that holds it.
  kBool,
  kInteger,
  kFloat,
  kDuration,  ///< Held as text, the way Go prints it.
  kList,      ///< Of strings.
  kPathList,
  kMap,  ///< Of strings.
  kAny,
  kBlock,
  kOpenBlock,      ///< Any keys, at any depth.
  kLabelledBlock,  ///< `key "prod" { }`: blocks of one label merge.
  kNamedBlock,     ///< `vault { name = "pki" }`: blocks of one name merge.
  kRepeatedBlock,  ///< `data { }`: every block is kept, in order.
};

/// What a later value does to an earlier one.
enum class Merge {
  kReplace,
  kAppend,
  kAppendUnique,
  kByKey,  ///< For maps.
  // The rest are Nomad's, and depart from "the last explicit value wins".
  kTrueWins,
  kNonzeroWins,
  kPositiveWins,
  kBlockResets,   ///< A later block that leaves the key out clears it.
  kBlockAppends,  ///< A later block of the same label is kept beside the first.
  kFirstWins,
  kIgnored,
};

/// One key of a schema. A block's row comes before the rows inside it.
struct Row {
  /// Dotted, with `*` for each label, name or position: `vault.*.address`.
  std::string_view path;
  Shape shape;
  /// The default, as a flag would give it; a list's items are joined by commas. Empty for none.
  std::string_view preset;
  Merge merge = Merge::kReplace;
  Secrecy secrecy = Secrecy::kPublic;
  /// The variables that set it, joined by spaces: the later wins.
  std::string_view environment;
  std::string_view doc;
};

/// A row in its place in the tree.
struct Key {
  const Row* row;
  /// The last word of the path.
  std::string_view name;
  std::vector<Key> children;

  Shape shape() const { return row->shape; }
  Merge merge() const { return row->merge; }
  bool secret() const { return row->secrecy == Secrecy::kSecret; }
  bool is_block() const { return shape() >= Shape::kBlock; }
  /// Whether a label, name or position comes between the block and its keys.
  bool has_instances() const { return shape() >= Shape::kLabelledBlock; }
  /// Null when the block has no such key.
  const Key* find(std::string_view child) const;
  /// The closest name inside the block, if one is close.
  std::string suggest(std::string_view typed) const;
};

/// The root block of a schema. The rows must outlive it.
Key make_schema(std::span<const std::span<const Row>> tables);

/// "duration", "list(string)", "labelled block".
std::string_view describe(Shape shape);
/// "true-wins".
std::string_view describe(Merge merge);

}  // namespace inlay::config
