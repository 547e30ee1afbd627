#include "job/tree.h"

#include <fmt/core.h>

#include <algorithm>

#include "typing/typing.h"

namespace inlay::job {

std::string JobBlock::name() const { return labels.size() == 1 && labels[0].is_text() ? labels[0].as_text() : ""; }

const JobBlock* JobBlock::find(std::string_view block_type) const {
  const auto found = std::ranges::find(blocks, block_type, &JobBlock::type);
  return found != blocks.end() ? &*found : nullptr;
}

const JobAttribute* JobBlock::attribute_named(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &JobAttribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::string JobBlock::text(std::string_view attribute, std::string_view otherwise) const {
  const JobAttribute* found = attribute_named(attribute);
  if (found == nullptr || !is_scalar(found->value)) return std::string(otherwise);
  const Value converted = typing::convert(found->value, Type::string());
  return converted.as_text().empty() ? std::string(otherwise) : converted.as_text();
}

void JobBlock::set(std::string_view attribute, Value value) {
  const auto found = std::ranges::find(attributes, attribute, &JobAttribute::name);
  if (found != attributes.end()) {
    found->value = std::move(value);
  } else {
    attributes.insert(std::ranges::find(attributes, "data", &JobAttribute::name), {attribute, std::move(value)});
  }
}

Identity identity_of(const JobBlock& job) {
  return {job.text("id", job.name()), job.text("namespace"), job.text("region")};
}

std::string Task::variable_path() const {
  return fmt::format("nomad/jobs/{}/{}/{}", job.text("id", job.name()), group.name(), block.name());
}

Inherited Inherited::within(const JobBlock& inner) const {
  const JobBlock* own_vault = inner.find("vault");
  const JobBlock* own_consul = inner.find("consul");
  return {own_vault != nullptr ? own_vault : vault, own_consul != nullptr ? own_consul : consul};
}

std::vector<Task> tasks_of(JobBlock& job) {
  const Inherited from_job = Inherited().within(job);
  std::vector<Task> tasks;
  for (JobBlock& outer : job.blocks) {
    if (outer.type == "task") tasks.push_back({job, outer, outer, from_job});
    if (outer.type != "group") continue;
    const Inherited from_group = from_job.within(outer);
    for (JobBlock& inner : outer.blocks) {
      if (inner.type == "task") tasks.push_back({job, outer, inner, from_group});
    }
  }
  return tasks;
}

}  // namespace inlay::job
