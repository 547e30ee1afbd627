#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "data/ansible/ansible.h"
#include "data/ansible/host_variables.h"
#include "data/ansible/roles.h"
#include "data/salt/salt.h"
#include "data/stack.h"
#include "project/templating.h"

namespace inlay::project {
namespace {

using data::Host;
using data::Layer;
using data::Stack;
using data::ansible::InventoryReading;
using Kind = Layer::Kind;

bool is_pillar_file(const Layer& layer) {
  return layer.kind == Kind::kPillar && !is_folder(layer.path) && ::access(layer.path.c_str(), F_OK) == 0;
}

/// Layers go on in their order, but for what Ansible's own order settles: a role's defaults are below all else, and
/// an inventory's variables below the role's own.
class LayerLoader {
 public:
  LayerLoader(const std::vector<Layer>& layers, const InventoryReading* reading, Stack& stack)
      : stack_(stack), host_(stack.host()), reading_(reading) {
    for (const Layer& layer : layers) {
      if (layer.target.names_env(host_.env)) stack.note_env();
      if (!layer.target.matches(host_)) continue;
      layers_.push_back(&layer);
      if (layer.kind == Kind::kPillar && !is_pillar_file(layer)) pillars_.push_back(&layer);
      if (layer.kind == Kind::kPillar || layer.kind == Kind::kFileRoots) stack_.use_salt();
      if (layer.kind == Kind::kFileRoots) add_file_root(layer);
    }
  }

  void run(const Value& top) {
    add_grains();
    if (reading_ != nullptr) stack_.surroundings().has_unread_inventory = !stack_.is_known(reading_->unresolved);
    const auto layout = data::ansible::lay_out(layers_, reading_, top, stack_.reader());
    data::ansible::supply_magic_names(stack_, layout);
    const std::optional<std::string> playbook = data::ansible::playbook_folder(layers_, reading_ != nullptr);
    if (playbook) stack_.search(*playbook);
    data::ansible::Roles roles(stack_, layers_, playbook.value_or(""));
    roles.add_defaults();
    const auto inventory_place = place_of_inventory();
    std::for_each(layers_.cbegin(), inventory_place, [&](const Layer* layer) { add(*layer, roles); });
    data::ansible::add_host_variables(stack_, *layout);
    std::for_each(inventory_place, layers_.cend(), [&](const Layer* layer) { add(*layer, roles); });
    data::ansible::presume_connection(stack_);
  }

 private:
  bool names_variable_folder(const Layer& layer) const {
    return data::ansible::variable_folder_of(layer, stack_.reader()).has_value();
  }

  /// With no role and no inventory, a `host` block's values go above the other blocks and below the flags. The flags
  /// stand for a playbook's variables, so they are above an inventory wherever they are named.
  std::vector<const Layer*>::const_iterator place_of_inventory() const {
    const auto first = std::ranges::find_if(layers_, [&](const Layer* layer) {
      return layer->kind == Kind::kRole || layer->kind == Kind::kInventory || names_variable_folder(*layer);
    });
    const auto first_flag = std::ranges::find_if(layers_, [](const Layer* layer) { return !layer->where; });
    return first == layers_.end() || reading_ != nullptr ? std::min(first, first_flag) : first;
  }

  void add_file_root(const Layer& layer) {
    if (!is_folder(layer.path)) {
      throw Error({.summary = "a file root does not exist",
                   .where = layer.where,
                   .detail = layer.path,
                   .hint = "name the folder that salt:// stands for, such as a formula's repository"});
    }
    stack_.surroundings().file_roots.push_back(layer.path);
  }

  void add_grains() {
    for (const Layer* layer : layers_) {
      if (layer->kind != Kind::kGrains) continue;
      if (const auto grains = data::salt::read_grains(stack_, *layer)) stack_.add_grains(*grains);
    }
    if (!host_.grains) return;
    if (const auto grains = stack_.map_in(host_.grains(stack_.reader()), host_.where)) stack_.add_grains(*grains);
  }

  void add_path(const Layer& layer) {
    if (layer.path.ends_with(".sls") && !stack_.surroundings().file_roots.empty())
      return data::salt::add_context(stack_, layer);
    if (!names_variable_folder(layer)) data::ansible::add_path(stack_, layer);
  }

  void add_values(const Layer& layer) {
    if (const auto map = stack_.map_in(layer.values(stack_.reader()), layer.where))
      stack_.add({*map, layer.where.place()}, data::MergeDepth::kTopLevel);
  }

  void add(const Layer& layer, data::ansible::Roles& roles) {
    if (layer.kind == Kind::kPath) add_path(layer);
    if (layer.kind == Kind::kRole) roles.add_variables(layer);
    if (layer.kind == Kind::kValues) add_values(layer);
    if (is_pillar_file(layer)) data::salt::add_pillar_file(stack_, layer);
    // The environments of a pillar refer to each other, so they go on together.
    if (!pillars_.empty() && &layer == pillars_.front()) data::salt::add_pillars(stack_, pillars_);
  }

  Stack& stack_;
  const Host& host_;
  const InventoryReading* reading_;
  std::vector<const Layer*> layers_;
  std::vector<const Layer*> pillars_;
};

}  // namespace

data::HostData load_data(const std::vector<Layer>& layers, const InventoryReading* reading, const Value& top,
                         const Host& host, render::Runtime& runtime, Reader& reader) {
  Stack stack(host, top, runtime, reader);
  LayerLoader(layers, reading, stack).run(top);
  return std::move(stack).finish();
}

}  // namespace inlay::project
