#include "job/needs.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "value/unknown.h"

namespace inlay::job {
namespace {

bool is_stored(const Value& value, Delivery delivery) {
  if (!value.has_secret()) return false;
  const auto stored = [&](const Value& part) { return is_stored(part, delivery); };
  if (value.is_seq()) return std::ranges::any_of(value.items(), stored);
  if (value.is_map()) return std::ranges::any_of(value.entries(), stored, &Entry::value);
  if (!value.is_unknown()) return true;
  return std::ranges::any_of(outline_of(value), [&](const std::variant<Value, Hole>& piece) {
    const Hole* hole = std::get_if<Hole>(&piece);
    if (hole == nullptr) return stored(std::get<Value>(piece));
    return hole->mark.secret() && !cluster_reads(hole->reference, delivery);
  });
}

bool stores(const Block& block, Delivery delivery) {
  return std::ranges::any_of(block.attributes, [&](const Attribute& own) { return is_stored(own.value, delivery); }) ||
         std::ranges::any_of(block.blocks, [&](const Block& inner) { return stores(inner, delivery); });
}

std::string variable_pattern(const Task& task) {
  const std::string path = task.variable_path();
  std::vector<std::string_view> parts = split(path, "/");
  std::ranges::replace(parts, std::string_view(), "*");
  return join(parts, "/");
}

/// To Nomad, a mount that propagates back to the host writes to its volume.
bool propagates(const Task& task, const Block& volume) {
  return std::ranges::any_of(task.block.blocks, [&](const Block& mount) {
    return mount.type == "volume_mount" && mount.text("volume") == volume.name() &&
           mount.text("propagation_mode") == "bidirectional";
  });
}

void add_volumes(const Task& task, sources::JobNeeds& needs) {
  for (const Block& volume : task.group.blocks) {
    if (volume.type != "volume") continue;
    if (volume.text("type") == "csi") {
      needs.mounts_csi_volumes = true;
      continue;
    }
    const bool only_read = volume.text("read_only") == "true" && !propagates(task, volume);
    (only_read ? needs.read_host_volumes : needs.written_host_volumes).insert(volume.text("source", "*"));
  }
}

}  // namespace

sources::JobNeeds needs_of(StaticJob& job, Delivery delivery) {
  sources::JobNeeds needs;
  const Block* last_group = nullptr;
  for (const Task& task : tasks_of(job.root)) {
    if (delivery != Delivery::kInline && stores(task.block, delivery)) needs.variables.insert(variable_pattern(task));
    if (task.block.find("csi_plugin") != nullptr) needs.registers_csi_plugins = true;
    if (std::exchange(last_group, &task.group) != &task.group || task.block.find("volume_mount") != nullptr) {
      add_volumes(task, needs);
    }
  }
  return needs;
}

}  // namespace inlay::job
