#include "layers/flatten.h"

#include <algorithm>

#include "layers/explain.h"

namespace inlay::layers {

bool is_explicit(const Node& attribute) {
  return std::ranges::any_of(steps_used(attribute, View::kIntended), [](const Step* s) { return s->origin.turn > 0; });
}

std::string Flattener::body(const Node& block, const std::string& indent) {
  std::string attributes;
  std::string blocks;
  const auto add_block = [&](const Node& inner) {
    const std::string text = whole_block(inner, indent);
    blocks += (text.empty() || blocks.empty() ? "" : "\n") + text;
  };
  for (const Node* child : in_schema_order(block)) {
    if (child->kind() == Node::Kind::kBlock) add_block(*child);
    if (child->kind() == Node::Kind::kInstances) {
      for (const auto& instance : child->children()) add_block(*instance);
    }
    if (child->kind() != Node::Kind::kAttribute || child->steps().empty()) continue;
    const bool is_cluster_name = block.key().shape() == Shape::kNamedBlock && child->name() == "name";
    if (is_cluster_name ? block.name() != kDefaultCluster : wants(*child)) attributes += attribute(*child, indent);
  }
  return attributes + (attributes.empty() || blocks.empty() ? "" : "\n") + blocks;
}

std::string Flattener::whole_block(const Node& block, const std::string& indent) {
  const std::string inner = body(block, indent + "  ");
  if (inner.empty() && block.openings().empty()) return "";
  const std::string labels = block.key().shape() == Shape::kLabelledBlock ? " " + label(block) : "";
  return fmt::format("{0}{1}{2} {{\n{3}{0}}}\n", indent, block.key().name, labels, inner);
}

}  // namespace inlay::layers
