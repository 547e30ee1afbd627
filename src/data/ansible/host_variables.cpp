#include "data/ansible/host_variables.h"

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/strings.h"
#include "data/ansible/settings.h"
#include "value/plain.h"
#include "vars/document.h"

namespace inlay::data::ansible {
namespace {

using vars::Data;

/// Reading a folder twice in a row would change nothing.
bool repeats_last(const std::vector<VariableFolder>& folders, const VariableFolder& next) {
  return !folders.empty() && folders.back().only.empty() &&
         absolute_path(folders.back().path) == absolute_path(next.path);
}

void refuse_vars_plugins(const PlayLayout& layout, const std::string& playbook, Reader& reader) {
  std::vector<std::string> folders = ansible_cfg().vars_plugin_folders;
  folders.push_back(path_from(playbook, "vars_plugins"));
  for (const VariableFolder& folder : layout.beside_inventory)
    folders.push_back(path_from(folder.path, "vars_plugins"));
  std::string cause = ansible_cfg().unfollowed.empty() ? "" : "the setting " + ansible_cfg().unfollowed;
  for (const std::string& path : folders) {
    for (const std::string& name : Folder(path, reader).names()) {
      if (name.ends_with(".py") && name != "__init__.py") cause = "the plugin " + path_from(path, name);
    }
  }
  if (cause.empty()) return;
  throw Error(
      {.summary = "Ansible would change the inventory's variables in a way that inlay cannot follow",
       .detail = "through " + cause,
       .hint = "run ansible-inventory --list --playbook-dir . > inventory.json, and name that file with -inventory"});
}

Data names_of_play(const PlayLayout& layout, const InventoryReading& reading, const std::string& playbook) {
  const std::optional<std::string>& cfg = ansible_cfg().path;
  std::vector<Entry> names = {{"playbook_dir", Value::text(absolute_path(playbook))},
                              {"ansible_config_file", cfg ? Value::text(absolute_path(*cfg)) : Value()},
                              {"ansible_check_mode", Value::boolean(false)},
                              {"ansible_diff_mode", Value::boolean(false)},
                              {"ansible_forks", Value::integer(ansible_cfg().forks)},
                              {"ansible_inventory_sources", list_of_texts(reading.sources)},
                              {"ansible_skip_tags", list_of_texts({})},
                              {"ansible_run_tags", list_of_texts({"all"})},
                              {"ansible_verbosity", Value::integer(0)}};
  if (!layout.lacks_facts) names.push_back({"ansible_facts", Value::map({})});
  return Data::of(Value::map(std::move(names)));
}

/// Gives the path of a file beside the variables that looks like an inventory.
std::optional<std::string> unnamed_inventory(const PlayLayout& layout, Reader& reader) {
  for (const VariableFolder& place : layout.beside_inventory) {
    const Folder folder(place.path, reader);
    for (const std::string& name : folder.names()) {
      const std::string_view stem = split(name, ".").front();
      if (stem == "hosts" || stem == "inventory" || stem == "inventories") return folder.path_of(name);
    }
  }
  return std::nullopt;
}

/// Groups that only flags and blocks name apply in the order of their names. That may be wrong if an inventory makes
/// one the parent of another.
void refuse_unknown_order(const PlayLayout& layout, std::span<const Part> parts, Reader& reader) {
  std::map<std::string, std::string> setters;
  for (const Part& part : parts) {
    if (part.group.empty() || part.group == "all") continue;
    for (const vars::Member& each : part.data.members()) {
      const std::string& first = setters.try_emplace(each.key.text(), part.group).first->second;
      if (first == part.group) continue;
      const std::optional<std::string> inventory = unnamed_inventory(layout, reader);
      if (!inventory) return;
      throw Error({.summary = "two groups set one variable, and only the inventory says which wins",
                   .where = each.key.where(),
                   .detail = fmt::format("the groups are {} and {}, and {} is not read", first, part.group, *inventory),
                   .hint = "name it with -inventory, in place of -data and -group"});
    }
  }
}

/// Gives the stack's host as `inventory` has it. One with no name is only in the groups that the flags give.
InventoryHost subject_of(const Host& host, const AnsibleInventory& inventory) {
  if (const std::optional<size_t> number = inventory.find_host(host.name)) return inventory.hosts()[*number];
  return {.groups = vector_of<size_t>(
              host.groups, [&](const std::string& name) { return *inventory.find_group(inventory.group_name(name)); })};
}

}  // namespace

std::optional<std::string> playbook_folder(std::span<const Layer* const> layers, bool has_inventory) {
  std::optional<std::string> named;
  std::optional<std::string> usual;
  for (const Layer* layer : layers) {
    if (layer->kind == Layer::Kind::kPlaybook) named = layer->path;
    if (layer->kind != Layer::Kind::kRole && layer->kind != Layer::Kind::kInventory) continue;
    if (!usual || !layer->where) usual = layer->where ? folder_of(layer->where.file->name()) : "";
  }
  if (named && !is_folder(*named)) {
    throw Error({.summary = "the playbook's folder does not exist",
                 .detail = *named,
                 .hint = "give -playbook-dir the folder that holds the playbook, and not the playbook itself"});
  }
  if (!usual && has_inventory) usual = "";
  return named ? named : usual;
}

std::shared_ptr<const PlayLayout> lay_out(std::span<const Layer* const> layers, const InventoryReading* reading,
                                          const Value& top, Reader& reader) {
  auto layout = std::make_shared<PlayLayout>();
  const auto add = [&](const VariableFolder& folder) {
    if (!repeats_last(layout->beside_inventory, folder)) layout->beside_inventory.push_back(folder);
  };
  if (reading != nullptr) {
    for (const std::string& folder : reading->folders) add({folder});
  }
  bool reads_playbook = reading != nullptr;
  for (const Layer* layer : layers) {
    if (const std::optional<VariableFolder> folder = variable_folder_of(*layer, reader)) add(*folder);
    if (layer->kind == Layer::Kind::kFacts) layout->facts.push_back(layer->path);
    reads_playbook = reads_playbook || layer->kind == Layer::Kind::kPlaybook;
  }
  const std::optional<std::string> playbook = playbook_folder(layers, reading != nullptr);
  const bool is_read_already =
      playbook && layout->beside_inventory.size() == 1 && repeats_last(layout->beside_inventory, {*playbook});
  if (reads_playbook && !is_read_already) layout->beside_playbook.push_back({*playbook});
  layout->top = Data::of(top);
  if (reading != nullptr && reading->inventory) {
    if (!reading->is_resolved_by_ansible) refuse_vars_plugins(*layout, *playbook, reader);
    layout->inventory = reading->inventory;
    layout->lacks_facts = layout->facts.empty() && ansible_cfg().gathers_facts;
    layout->presumed = names_of_play(*layout, *reading, *playbook);
  } else if (playbook) {
    layout->presumed = Data::map({member("playbook_dir", text_data(absolute_path(*playbook)))});
  }
  return layout;
}

void add_host_variables(Stack& stack, const PlayLayout& layout) {
  const Host& host = stack.host();
  const bool has_folders = !layout.beside_inventory.empty() || !layout.beside_playbook.empty() || !layout.facts.empty();
  if (!layout.inventory && !has_folders && !host.vars) return;
  AnsibleInventory alone;
  if (!layout.inventory) {
    for (const std::string& group : host.groups) alone.add_group(group, host.where);
    if (!host.name.empty()) alone.add_host(host);
    alone.finish();
  }
  const AnsibleInventory& inventory = layout.inventory ? *layout.inventory : alone;
  const InventoryHost subject = subject_of(host, inventory);
  VariableSources all(layout, inventory, stack.runtime(), stack.reader());
  std::vector<VariableSource> sources = all.of_groups(subject.groups);
  std::ranges::copy(all.of_host(subject), std::back_inserter(sources));
  if (!layout.facts.empty() && !host.name.empty() &&
      std::ranges::count(sources, Precedence::kFacts, &VariableSource::level) == 0) {
    throw Error({.summary = "the fact cache has nothing for this host",
                 .detail = fmt::format("there is no file for {} in {}", host.name, join(layout.facts, ", ")),
                 .hint = "gather them with ansible HOST -m setup --tree DIR, or leave -facts out"});
  }

  std::vector<Data> maps;
  std::vector<Part> parts;
  for (const VariableSource& source : sources) {
    const MapReading reading = source.read();
    stack.is_known(reading.unresolved);
    maps.push_back(reading.map);
    if (reading.map.is_map())
      parts.push_back({reading.map, source.lazy != nullptr ? source.lazy->origin : "", std::string(source.group)});
  }
  if (!layout.inventory) refuse_unknown_order(layout, parts, stack.reader());
  stack.add(merge_sources(sources, maps, merge_depth(stack)), parts, merge_depth(stack));
}

void presume_connection(Stack& stack) {
  if (!stack.host().is_in_inventory) return;
  stack.presume("ansible_host", text_data(stack.host().name));
  for (const auto& [name, value] : ansible_cfg().connection.entries()) stack.presume(name, Data::of(value));
  const Data given = stack.variables().data;
  for (const std::string name : {"host", "port", "private_key_file", "timeout", "user"}) {
    const Data older = given.find("ansible_ssh_" + name).value_or(Data());
    if (!older.is_null()) stack.presume("ansible_" + name, older);
  }
}

void supply_magic_names(Stack& stack, const std::shared_ptr<const PlayLayout>& layout) {
  stack.surroundings().settings = []() -> const jinja::TemplateSettings& { return ansible_cfg().templates; };
  for (const auto& [name, value] : layout->presumed.members()) stack.presume(name.text(), value);
  if (!layout->inventory) return;
  if (layout->lacks_facts) stack.surroundings().is_ungathered_fact = &is_name_of_fact;
  stack.supply("groups", layout->inventory->members());
  stack.surroundings().inventory = [layout, &runtime = stack.runtime()](Reader& reader) {
    return view_of(layout, runtime, reader);
  };
  const std::optional<size_t> host = layout->inventory->find_host(stack.host().name);
  if (!host) return;
  const auto document = std::make_shared<vars::Document>();
  const Data names =
      vars::finish(document, names_of_host(*document, *layout->inventory, layout->inventory->hosts()[*host]));
  for (const auto& [name, value] : names.members()) stack.supply(name.text(), value);
}

}  // namespace inlay::data::ansible
