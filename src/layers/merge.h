#pragma once
#include <span>
#include <vector>

#include "layers/tree.h"

/// These functions work out a key's value from its history.
namespace inlay::layers {

enum class View {
  kIntended,  ///< What the layers say: the last explicit value wins, and lists that append are joined.
  kNomad,     ///< What a Nomad agent makes of them.
};

/// What became of one step.
struct StepEffect {
  enum class Status { kUsed, kReplaced, kIgnored };

  const Step* step;
  Status status = Status::kUsed;
  /// The step that replaced it.
  const Step* by = nullptr;
  /// `fault` says why the step was ignored or replaced, where the intended result would not do so.
  const Fault* fault = nullptr;
};

/// `effects_of` gives the effect of each step of an attribute that counts in `view`, in order.
std::vector<StepEffect> effects_of(const Node& attribute, View view);
/// The steps that make up the value.
std::vector<const Step*> steps_used(const Node& attribute, View view);

/// The value of `key` from those of its used steps. It gives null for none.
Value combine(const Key& key, std::span<const Value> values);

/// Key by key at every depth; the later wins. `maps` is not empty.
Value merge_maps(std::span<const Value> maps);

/// `value_of` gives null for an attribute that is not set, and Pending for one that reads a source.
Value value_of(const Node& attribute, View view);

/// `is_zero` says whether Go would take it for unset: null, false, 0, "", "0s", [] or {}.
bool is_zero(Shape shape, const Value& value);
bool same_value(const Value& a, const Value& b);

}  // namespace inlay::layers
