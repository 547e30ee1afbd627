#include "job/needs.h"

#include <algorithm>

#include "base/strings.h"
#include "value/unknown.h"

namespace inlay::job {
namespace {

bool is_stored(const Value& value, Delivery delivery) {
  if (!value.has_secret()) return false;
  const auto stored = [&](const Value& part) { return is_stored(part, delivery); };
  if (value.is_seq()) return std::ranges::any_of(value.items(), stored);
  if (value.is_map()) return std::ranges::any_of(value.entries(), stored, &Entry::value);
  if (!value.is_unknown() || value.as_unknown().opaque()) return true;
  return std::ranges::any_of(pieces_of(value), [&](const std::variant<Value, Hole>& piece) {
    const Hole* hole = std::get_if<Hole>(&piece);
    if (hole == nullptr) return stored(std::get<Value>(piece));
    return hole->mark.secret() && !cluster_reads(hole->reference, delivery);
  });
}

bool stores(const Block& block, Delivery delivery) {
  return std::ranges::any_of(block.attributes, [&](const Attribute& own) { return is_stored(own.value, delivery); }) ||
         std::ranges::any_of(block.blocks, [&](const Block& inner) { return stores(inner, delivery); });
}

}  // namespace

std::set<std::string> variable_paths(StaticJob& job, Delivery delivery) {
  std::set<std::string> paths;
  if (delivery == Delivery::kInline) return paths;
  for (const Task& task : tasks_of(job.root)) {
    if (!stores(task.block, delivery)) continue;
    const std::string path = task.variable_path();
    std::vector<std::string_view> parts = split(path, "/");
    std::ranges::replace(parts, std::string_view(), "*");
    paths.insert(join(parts, "/"));
  }
  return paths;
}

}  // namespace inlay::job
