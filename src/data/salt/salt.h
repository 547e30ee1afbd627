#pragma once
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/data.h"
#include "data/stack.h"
#include "vars/vars.h"

/// This folder reads Salt's pillars and grains. Start at `add_pillars`, which follows the top files; `sls.h` reads the
/// files that they name.
namespace inlay::data::salt {

/// Adds what the top files and the `file_tree` folders of `layers` give the stack's host.
void add_pillars(Stack& stack, std::span<const Layer* const> layers);

/// Adds one file, such as a formula's `pillar.example`, as the pillar of every host.
void add_pillar_file(Stack& stack, const Layer& layer);

/// Gives templates the names that an SLS file holds, as the `context` of a state does. They are no part of the pillar.
void add_context(Stack& stack, const Layer& layer);

/// A YAML or JSON file, also as `salt-call --out=json grains.items` writes it. It gives nothing if it is Pending or
/// Unknown.
std::optional<vars::Data> read_grains(Stack& stack, const Layer& layer);

/// What the targets of a top file are held against.
struct Minion {
  const Host& host;
  vars::Data grains;
  /// Without `has_grains`, only the grain `id` is known.
  bool has_grains;
  vars::Data pillar;
  /// Gives a part of those two its value: see `Renderer::evaluate`.
  std::function<Value(const vars::Data&)> evaluate;
};

/// `matcher` is what `match:` names, such as `compound` or `grain`. Throws an Error with no place for an unknown one,
/// for a target that is malformed, and for one that turns on grains that nobody gave.
bool matches(std::string_view matcher, const std::string& target, const Minion& minion);

}  // namespace inlay::data::salt
