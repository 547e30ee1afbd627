#include "job/needs.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "job/job.h"
#include "value/plain.h"
#include "value/unknown.h"

namespace inlay::job {
namespace {

bool is_stored(const Value& value, Delivery delivery) {
  if (!value.has_secret()) return false;
  const auto stored = [&](const Value& part) { return is_stored(part, delivery); };
  if (value.is_seq()) return std::ranges::any_of(value.items(), stored);
  if (value.is_map()) return std::ranges::any_of(value.entries(), stored, &Entry::value);
  if (!value.is_unknown()) return true;
  return std::ranges::any_of(outline_of(value), [&](const std::variant<Value, Placeholder>& piece) {
    const Placeholder* placeholder = std::get_if<Placeholder>(&piece);
    if (placeholder == nullptr) return stored(std::get<Value>(piece));
    return placeholder->mark.secret() && !cluster_reads(placeholder->reference, delivery);
  });
}

bool stores(const JobBlock& block, Delivery delivery) {
  return std::ranges::any_of(block.attributes,
                             [&](const JobAttribute& own) { return is_stored(own.value, delivery); }) ||
         std::ranges::any_of(block.blocks, [&](const JobBlock& inner) { return stores(inner, delivery); });
}

/// Covers the tasks of earlier versions too, whose items a run removes.
std::string variable_pattern(const JobBlock& job) {
  const std::string id = identity_of(job).id;
  return fmt::format("nomad/jobs/{}/*/*", id.empty() ? "*" : id);
}

/// To Nomad, a mount that propagates back to the host writes to its volume.
bool propagates(const Task& task, const JobBlock& volume) {
  return std::ranges::any_of(task.block.blocks, [&](const JobBlock& mount) {
    return mount.type == "volume_mount" && mount.text("volume") == volume.name() &&
           mount.text("propagation_mode") == "bidirectional";
  });
}

void add_volumes(const Task& task, sources::JobNeeds& needs) {
  for (const JobBlock& volume : task.group.blocks) {
    if (volume.type != "volume") continue;
    if (volume.text("type") == "csi") {
      needs.mounts_csi_volumes = true;
      continue;
    }
    const bool only_read = volume.text("read_only") == "true" && !propagates(task, volume);
    (only_read ? needs.read_host_volumes : needs.written_host_volumes).insert(volume.text("source", "*"));
  }
}

struct JsonNeeds {
  sources::JobNeeds needs;
  bool propagates = false;
};

/// Nomad's own JSON and HCL's nest a job differently, so this looks for volumes and plugins at any depth.
void add_json_needs(const Value& value, bool in_volumes, JsonNeeds& found) {
  sources::JobNeeds& needs = found.needs;
  if (value.is_seq()) {
    for (const Value& item : value.items()) add_json_needs(item, in_volumes, found);
  }
  if (!value.is_map()) return;
  if (const Value& source = json_member(value, "source"); in_volumes && source.is_text()) {
    const Value& read_only = json_member(value, "readonly");
    if (text_or_empty(json_member(value, "type")) == "csi") {
      needs.mounts_csi_volumes = true;
    } else {
      (read_only.is_bool() && read_only.as_bool() ? needs.read_host_volumes : needs.written_host_volumes)
          .insert(source.as_text());
    }
  }
  if (text_or_empty(json_member(value, "propagationmode")) == "bidirectional") found.propagates = true;
  for (const auto& [key, inner] : value.entries()) {
    const std::string name = json_key(key);
    if ((name == "csiplugin" || name == "csipluginconfig") && !inner.is_null()) needs.registers_csi_plugins = true;
    if (name != "config") add_json_needs(inner, in_volumes || name == "volume" || name == "volumes", found);
  }
}

}  // namespace

sources::JobNeeds needs_of_json(const Value& job) {
  JsonNeeds found;
  add_json_needs(job, false, found);
  if (found.propagates) found.needs.written_host_volumes.merge(found.needs.read_host_volumes);
  return found.needs;
}

sources::JobNeeds needs_of(StaticJob& job, Delivery delivery) {
  sources::JobNeeds needs;
  const JobBlock* last_group = nullptr;
  for (const Task& task : tasks_of(job.root)) {
    if (delivery != Delivery::kInline && stores(task.block, delivery)) {
      needs.variables = variable_pattern(job.root);
      needs.task_variables.insert(task.variable_path());
    }
    if (task.block.find("csi_plugin") != nullptr) needs.registers_csi_plugins = true;
    if (std::exchange(last_group, &task.group) != &task.group || task.block.find("volume_mount") != nullptr) {
      add_volumes(task, needs);
    }
  }
  return needs;
}

}  // namespace inlay::job
