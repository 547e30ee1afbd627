#include <algorithm>

#include "data/ansible/ansible.h"
#include "data/salt/salt.h"
#include "data/stack.h"
#include "project/templating.h"

namespace inlay::project {
namespace {

using data::Folder;
using data::Host;
using data::Layer;
using data::Stack;
using Kind = Layer::Kind;

/// Layers go on in their order, but for what Ansible's own order settles: a role's defaults are below all else, and
/// an inventory's variables below the role's own.
class LayerLoader {
 public:
  LayerLoader(const std::vector<Layer>& layers, Stack& stack) : stack_(stack), host_(stack.host()) {
    for (const Layer& layer : layers) {
      if (layer.target.names_env(host_.env)) stack.note_env();
      if (!layer.target.matches(host_)) continue;
      layers_.push_back(&layer);
      if (layer.kind == Kind::kPillar) pillars_.push_back(&layer);
      if (names_inventory(layer)) inventories_.emplace_back(layer.path, stack.reader());
    }
  }

  void run() {
    if (!pillars_.empty()) stack_.use_salt();
    add_grains();
    for (const Layer* layer : layers_) {
      if (layer->kind == Kind::kRole) data::ansible::add_role_defaults(stack_, *layer);
    }
    const auto inventory_place = place_of_inventory();
    std::for_each(layers_.cbegin(), inventory_place, [&](const Layer* layer) { add(*layer); });
    data::ansible::add_group_vars(stack_, inventories_);
    add_values(host_.vars, host_.where);
    data::ansible::add_host_vars(stack_, inventories_);
    std::for_each(inventory_place, layers_.cend(), [&](const Layer* layer) { add(*layer); });
  }

 private:
  bool names_inventory(const Layer& layer) const {
    return layer.kind == Kind::kPath && data::ansible::is_inventory(Folder(layer.path, stack_.reader()));
  }

  /// With no role and no inventory, a `host` block's values go above the other blocks and below the flags.
  std::vector<const Layer*>::const_iterator place_of_inventory() const {
    const auto first = std::ranges::find_if(
        layers_, [&](const Layer* layer) { return layer->kind == Kind::kRole || names_inventory(*layer); });
    return first != layers_.end() ? first
                                  : std::ranges::find_if(layers_, [](const Layer* layer) { return !layer->where; });
  }

  void add_grains() {
    for (const Layer* layer : layers_) {
      if (layer->kind != Kind::kGrains) continue;
      if (const auto grains = data::salt::read_grains(stack_, *layer)) stack_.add_grains(*grains);
    }
    if (!host_.grains) return;
    if (const auto grains = stack_.map_in(host_.grains(stack_.reader()), host_.where)) stack_.add_grains(*grains);
  }

  void add_values(const std::function<Value(Reader&)>& values, const Range& where) {
    if (!values) return;
    if (const auto map = stack_.map_in(values(stack_.reader()), where))
      stack_.add({*map, where.place()}, data::MergeDepth::kTopLevel);
  }

  void add(const Layer& layer) {
    if (layer.kind == Kind::kPath && !names_inventory(layer)) data::ansible::add_path(stack_, layer);
    if (layer.kind == Kind::kRole) data::ansible::add_role_vars(stack_, layer);
    if (layer.kind == Kind::kValues) add_values(layer.values, layer.where);
    // The environments of a pillar refer to each other, so they go on together.
    if (layer.kind == Kind::kPillar && &layer == pillars_.front()) data::salt::add_pillars(stack_, pillars_);
  }

  Stack& stack_;
  const Host& host_;
  std::vector<const Layer*> layers_;
  std::vector<const Layer*> pillars_;
  std::vector<Folder> inventories_;
};

}  // namespace

data::HostData load_data(const std::vector<Layer>& layers, const Value& top, const Host& host, render::Runtime& runtime,
                         Reader& reader) {
  Stack stack(host, top, runtime, reader);
  LayerLoader(layers, stack).run();
  return std::move(stack).finish();
}

}  // namespace inlay::project
