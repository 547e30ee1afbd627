#pragma once
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/functional.h"
#include "layers/schema.h"
#include "value/reader.h"

namespace inlay::hcl {
class Evaluator;
struct Scope;
}  // namespace inlay::hcl

/// All that the layers say, before any of it is merged: a tree shaped like the schema, with a history at each leaf.
namespace inlay::layers {

enum class LayerKind { kDefault, kEnvironment, kFile, kFlag };

struct Origin {
  LayerKind layer = LayerKind::kDefault;
  /// Only a file gives a place.
  Range where;
  /// The variable or the flag.
  std::string name;
  /// Counts up in the order of reading, from 1: once for each file, flag, and labelled or named block. Nomad decodes
  /// what has one turn into one structure, and applies its merge rules between turns.
  size_t turn = 0;

  /// `inlay.hcl:3`, `VAULT_ADDR`, `-address` or `default`.
  std::string describe() const;
};

/// One way in which Nomad departs from "the last explicit value wins".
struct Fault {
  Literal why;
  Literal remedy;
};

/// An expression that reads a source or a file, and so waits until its value is needed.
struct Deferred {
  std::function<Value(hcl::Evaluator&, const hcl::Scope*)> evaluate;
  /// `evaluate_alone` is for a caller that has no Evaluator of its own.
  std::function<Value(Reader&)> evaluate_alone;
  Range where;
  /// `entry` is set when the expression is that of one entry of a map. `evaluate` still gives a map.
  std::optional<std::string> entry;
  /// If the expression waits because it uses a variable that has no value, this is the error that evaluating it would
  /// throw.
  std::optional<Error> unset_variable;
};

/// What one layer does to one key. For a map, it may give just some entries.
struct Step {
  enum class Role {
    kSets,
    kDropped,  ///< A file sets it, and Nomad never sees it.
    kForces,   ///< No file sets it, and Nomad acts as if one did. A null value clears the key.
  };

  Origin origin;
  /// `value` is Pending when `deferred` gives it.
  Value value;
  Role role = Role::kSets;
  const Fault* fault = nullptr;
  std::optional<Deferred> deferred;
};

/// An attribute, a block, or the set of the blocks of one labelled, named or repeated kind.
class Node {
 public:
  enum class Kind { kAttribute, kBlock, kInstances };

  /// A block starts with its defaults.
  Node(const Key& key, Kind kind, std::string name, const Node* parent);

  const Key& key() const { return *key_; }
  Kind kind() const { return kind_; }
  const std::string& name() const { return name_; }
  const Node* parent() const { return parent_; }
  /// `path` gives a dotted path, such as `vault.default.address`.
  std::string path() const;

  /// The children are in the order in which they were made.
  const std::vector<std::unique_ptr<Node>>& children() const { return children_; }
  /// `find` gives null when no layer has touched it.
  Node* find(std::string_view name) const;
  /// `descend` works as `find`, along a dotted path of names that hold no dots.
  Node* descend(std::string_view path) const;
  const Node* follow(std::span<const std::string> names) const;
  /// The child for `key`, made if need be. `name` is for a key that takes any name.
  Node& child(const Key& key, std::string_view name = {});
  /// The child of that name, which the schema has.
  Node& child(std::string_view name);
  /// In a set of blocks, `instance` gives the one with that label, and makes it if need be.
  Node& instance(std::string_view label);

  /// An attribute's history, lowest layer first.
  const std::vector<Step>& steps() const { return steps_; }
  /// Puts a step in its turn, and marks what is secret in its value. A step that forces comes first in its turn.
  const Step& add(Step step);
  void drop(size_t step, const Fault& fault);

  /// Each place where a file has this block.
  const std::vector<Origin>& openings() const { return openings_; }
  void open(Origin origin) { openings_.push_back(std::move(origin)); }

  /// Calls `visit` for this node and each one inside it.
  void walk(FunctionRef<void(Node&)> visit);

 private:
  Node& adopt(const Key& key, Kind kind, std::string_view name);

  const Key* key_;
  Kind kind_;
  std::string name_;
  const Node* parent_;
  std::vector<std::unique_ptr<Node>> children_;
  std::map<std::string_view, Node*> by_name_;
  std::vector<Step> steps_;
  std::vector<Origin> openings_;
};

/// A dotted key as a user writes it, taken apart by the schema.
struct Address {
  /// The name of each node on the way, with `default` put in where a cluster's name was left out.
  std::vector<std::string> names;
  const Key* key;
  /// `inside` is the rest of the dotted key, after a map or an open block.
  std::string inside;
};

/// Labels may hold dots: those in `root` are tried first. Throws for a key that the schema lacks.
Address parse_address(const Node& root, std::string_view dotted);

/// Nests `value` under each of `keys`, outermost first.
Value nested(std::span<const std::string> keys, Value value);

}  // namespace inlay::layers
