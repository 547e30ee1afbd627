#pragma once
#include <span>
#include <vector>

#include "layers/tree.h"

/// From the history of a key to its value.
namespace inlay::layers {

enum class View {
  kIntended,  ///< What the layers say: the last explicit value wins, and lists that append are joined.
  kNomad,     ///< What a Nomad agent makes of them.
};

/// What became of one step.
struct Verdict {
  enum class Fate { kUsed, kReplaced, kIgnored };

  const Step* step;
  Fate fate = Fate::kUsed;
  /// The step that replaced it.
  const Step* by = nullptr;
  /// Why it was ignored or replaced, where the intended result would not do so.
  const Fault* fault = nullptr;
};

/// A verdict for each step of an attribute that counts in `view`, in order.
std::vector<Verdict> judge(const Node& attribute, View view);
/// The steps that make up the value.
std::vector<const Step*> steps_used(const Node& attribute, View view);

/// The value of `key` from those of its used steps. Null for none.
Value combine(const Key& key, std::span<const Value> values);

/// Key by key at every depth; the later wins. `maps` is not empty.
Value merge_maps(std::span<const Value> maps);

/// Null for an attribute that is not set, and Pending for one that reads a source.
Value value_of(const Node& attribute, View view);

/// Whether Go would take it for unset: null, false, 0, "", "0s", [] or {}.
bool is_zero(Shape shape, const Value& value);
bool same_value(const Value& a, const Value& b);

}  // namespace inlay::layers
