#pragma once
#include <optional>
#include <span>

#include "data/stack.h"

namespace inlay::data {

/// Adds what the top files and the `file_tree` folders of `layers` give the stack's host.
void add_pillars(Stack& stack, std::span<const Layer* const> layers);

/// A YAML or JSON file, also as `salt-call --out=json grains.items` writes it. Nothing if it is Pending or Unknown.
std::optional<vars::Data> read_grains(Stack& stack, const Layer& layer);

}  // namespace inlay::data
