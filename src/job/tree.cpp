#include "job/tree.h"

#include <fmt/core.h>

#include <algorithm>

#include "typing/convert.h"

namespace inlay::job {

std::string Block::name() const { return labels.size() == 1 && labels[0].is_text() ? labels[0].as_text() : ""; }

const Block* Block::find(std::string_view block_type) const {
  const auto found = std::ranges::find(blocks, block_type, &Block::type);
  return found != blocks.end() ? &*found : nullptr;
}

std::string Block::text(std::string_view attribute, std::string_view otherwise) const {
  const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
  if (found == attributes.end() || !is_scalar(found->value)) return std::string(otherwise);
  const Value converted = typing::convert(found->value, Type::string());
  return converted.as_text().empty() ? std::string(otherwise) : converted.as_text();
}

Identity identity_of(const Block& job) {
  return {job.text("id", job.name()), job.text("namespace"), job.text("region")};
}

std::string Task::variable_path() const {
  return fmt::format("nomad/jobs/{}/{}/{}", job.text("id", job.name()), group.name(), block.name());
}

const Block* Task::inherited(std::string_view block_type) const {
  if (const Block* own = block.find(block_type)) return own;
  if (const Block* of_group = group.find(block_type)) return of_group;
  return job.find(block_type);
}

std::vector<Task> tasks_of(Block& job) {
  std::vector<Task> tasks;
  for (Block& outer : job.blocks) {
    if (outer.type == "task") tasks.push_back({job, outer, outer});
    if (outer.type != "group") continue;
    for (Block& inner : outer.blocks) {
      if (inner.type == "task") tasks.push_back({job, outer, inner});
    }
  }
  return tasks;
}

}  // namespace inlay::job
