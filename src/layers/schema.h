#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "value/value.h"

namespace inlay::layers {

/// What a key holds.
enum class Shape {
  kString,
  kPath,  ///< A string that starts at the folder of the file that holds it.
  kBool,
  kInteger,
  kFloat,
  kDuration,      ///< Held as text, the way Go prints it.
  kLateDuration,  ///< Nomad keeps it as text, and first parses it when the agent starts.
  kList,          ///< Of strings.
  kOneOrMore,     ///< A kList that may be written as one string.
  kPathList,      ///< May be written as one path.
  kMap,           ///< Of strings. Maps merge key by key.
  kAny,
  kOpenBlock,  ///< Any keys at any depth, held as one value. It merges key by key.
  kBlock,
  kLabelledBlock,  ///< `key "prod" { }`: blocks of one label merge.
  kNamedBlock,     ///< `vault { name = "pki" }`: blocks of one name merge.
  kRepeatedBlock,  ///< `data { }`: every block is kept, in order.
};

/// What a later value does to an earlier one.
enum class Merge {
  kReplace,
  kAppend,
  kAppendUnique,
  // The rest are Nomad's departures. In the intended result they are all kReplace.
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
  /// The path is dotted, with `*` for each label, name or position: `vault.*.address`. A last `*` takes any key.
  std::string_view path;
  Shape shape;
  /// The default, as `-set` would give it. It is empty for none.
  std::string_view preset;
  Merge merge = Merge::kReplace;
  Secrecy secrecy = Secrecy::kPublic;
  /// Names that the command binds for expressions in this key or block, joined by spaces: `each host data`. An
  /// expression that uses one waits until it is needed.
  std::string_view names;
  /// What the key means, in a sentence or two for the reference. Code stands in backticks.
  std::string_view doc;
  /// For the reference: the value that the code takes if the key has no `preset` and is not set.
  std::string_view fallback;
  /// For the reference: the environment variables that set the key, joined by spaces.
  std::string_view variables;
};

constexpr Row secret(Row row) {
  row.secrecy = Secrecy::kSecret;
  return row;
}

/// A row in its place in the tree.
struct Key {
  const Row* row;
  /// The last word of the path.
  std::string_view name;
  std::vector<Key> children;

  Shape shape() const { return row->shape; }
  Merge merge() const { return row->merge; }
  bool secret() const { return row->secrecy == Secrecy::kSecret; }
  bool is_list() const { return shape() >= Shape::kList && shape() <= Shape::kPathList; }
  bool is_keyed() const { return shape() == Shape::kMap || shape() == Shape::kOpenBlock; }
  bool is_block() const { return shape() >= Shape::kBlock; }
  /// `has_instances` says whether a label, name or position comes between the block and its keys.
  bool has_instances() const { return shape() >= Shape::kLabelledBlock; }
  /// `find` gives null when the block has no such key.
  const Key* find(std::string_view child) const;
  /// The closest name inside the block, if one is close.
  std::string suggest(std::string_view typed) const;
};

/// The root block of a schema. The rows must outlive it.
Key make_schema(std::span<const std::span<const Row>> tables);

/// The value that a default, a variable of the environment or a flag spells. A list's items are joined by commas.
/// Throws an Error with no place.
Value parse_setting(Shape shape, std::string_view text);

/// "duration", "list(string)", "labelled block".
std::string_view describe(Shape shape);
/// "true-wins".
std::string_view describe(Merge merge);

}  // namespace inlay::layers
