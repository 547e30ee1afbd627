#include "data/ansible/variable_sources.h"

#include <algorithm>
#include <ranges>

#include "base/file.h"
#include "data/ansible/settings.h"

namespace inlay::data::ansible {
namespace {

using vars::Data;

MapReading read_variables_file(render::Runtime& runtime, Reader& reader, const std::string& path, Naming naming) {
  render::Renderer renderer(runtime, {}, reader);
  const render::Payload payload = run_variables_file(renderer, path);
  if (!payload.text.is_known()) return {Data(), payload.text};
  const Data map = required_map(payload, path);
  if (naming != Naming::kSops) return {map};
  return {runtime.data(payload.source, "with templates", [&] { return vars::with_templates(map); })};
}

/// Merges each run of neighbours for which `is_together` holds.
void merge_runs(std::vector<VariableSource>& sources, std::vector<Data>& maps,
                FunctionRef<bool(const VariableSource&, const VariableSource&)> is_together) {
  size_t kept = 0;
  for (size_t begin = 0, end = 0; begin < sources.size(); begin = end, ++kept) {
    while (end < sources.size() && is_together(sources[begin], sources[end])) ++end;
    Overlay run;
    for (size_t i = begin; end - begin > 1 && i < end; ++i) run.add(maps[i], MergeDepth::kDeep);
    maps[kept] = end - begin > 1 ? run.data() : maps[begin];
    sources[kept] = sources[begin];
  }
  sources.resize(kept);
  maps.resize(kept);
}

}  // namespace

MapReading VariableSource::read() const {
  if (written != nullptr) return {*written};
  if (!lazy->reading) lazy->reading = lazy->read();
  return *lazy->reading;
}

const Folder& VariableSources::folder_at(const std::string& path) {
  const auto known = folders_.find(path);
  return known != folders_.end() ? known->second : folders_.emplace(path, Folder(path, reader_)).first->second;
}

const std::vector<LazyMap*>& VariableSources::files_of(const std::string& folder, std::string_view name,
                                                       Naming naming) {
  const auto [entry, is_new] = files_.try_emplace(fmt::format("{}/{} {}", folder, name, static_cast<int>(naming)));
  if (!is_new) return entry->second;
  for (const std::string& path :
       find_variables_files(folder_at(folder), std::string(name), naming).value_or(std::vector<std::string>())) {
    maps_.push_back({path, [this, path, naming] { return read_variables_file(runtime_, reader_, path, naming); }});
    entry->second.push_back(&maps_.back());
  }
  return entry->second;
}

// In each folder, Ansible's own plugin reads the files of all the names before `community.sops.sops` reads any.
void VariableSources::add_files(std::vector<VariableSource>& sources, Precedence level, const std::string& kind,
                                std::span<const std::string_view> names) {
  const bool is_of_playbook = level == Precedence::kAllBesidePlaybook || level == Precedence::kGroupsBesidePlaybook ||
                              level == Precedence::kHostBesidePlaybook;
  size_t batch = 0;
  for (const VariableFolder& place : is_of_playbook ? layout_.beside_playbook : layout_.beside_inventory) {
    const std::string folder = path_from(place.path, kind);
    if ((!place.only.empty() && place.only != kind) || folder_at(folder).is_empty()) continue;
    for (const Naming naming :
         layout_.inventory ? std::vector{Naming::kAnsible, Naming::kSops} : std::vector{Naming::kLoose}) {
      for (const std::string_view name : names) {
        for (LazyMap* file : files_of(folder, name, naming))
          sources.push_back({level, batch, kind == "group_vars" ? name : "", nullptr, file});
      }
    }
    ++batch;
  }
}

const std::vector<VariableSource>& VariableSources::of_groups(const std::vector<size_t>& groups) {
  if (const auto known = by_groups_.find(groups); known != by_groups_.end()) return known->second;
  std::vector<VariableSource> sources;
  const auto add_written = [&](Precedence level, size_t number) {
    const InventoryGroup& group = inventory_.groups()[number];
    for (const Data& map : group.variables) sources.push_back({level, number, group.name, &map, nullptr});
  };
  add_written(Precedence::kAllInInventory, AnsibleInventory::kAll);
  std::vector<std::string_view> names;
  for (const size_t group : inventory_.with_ancestors(groups)) {
    add_written(Precedence::kGroupsInInventory, group);
    names.push_back(inventory_.groups()[group].name);
  }
  constexpr std::string_view kAll[] = {"all"};
  add_files(sources, Precedence::kAllBesideInventory, "group_vars", kAll);
  add_files(sources, Precedence::kAllBesidePlaybook, "group_vars", kAll);
  add_files(sources, Precedence::kGroupsBesideInventory, "group_vars", names);
  add_files(sources, Precedence::kGroupsBesidePlaybook, "group_vars", names);
  return by_groups_[groups] = std::move(sources);
}

std::vector<VariableSource> VariableSources::of_host(const InventoryHost& host) {
  auto sources = vector_of<VariableSource>(host.variables, [](const Data& map) {
    return VariableSource{Precedence::kHostInInventory, 0, "", &map, nullptr};
  });
  const auto add_lazy = [&](Precedence level, std::string origin, std::function<MapReading()> read) {
    maps_.push_back({std::move(origin), std::move(read)});
    sources.push_back({level, 0, "", nullptr, &maps_.back()});
  };
  if (const Host* block = host.block; block != nullptr && block->vars) {
    add_lazy(Precedence::kHostBlock, block->where.place(), [this, block] {
      const Value values = block->vars(reader_);
      return values.is_known() ? MapReading{required_map(values, block->where)} : MapReading{Data(), values};
    });
  }
  if (host.name.empty()) return sources;
  const std::string_view name = host.name;
  add_files(sources, Precedence::kHostBesideInventory, "host_vars", {&name, 1});
  add_files(sources, Precedence::kHostBesidePlaybook, "host_vars", {&name, 1});
  // Where facts do not become variables, Ansible sets this one even for a host that has none.
  if (layout_.inventory && !ansible_cfg().injects_facts) {
    static const Data no_local_facts = Data::of(Value::map({{"ansible_local", Value::map({})}}));
    sources.push_back({Precedence::kHostBesidePlaybook, 0, "", &no_local_facts, nullptr});
  }
  for (const std::string& folder : std::views::reverse(layout_.facts)) {
    const std::optional<std::string> path = find_facts(folder_at(folder), host.name);
    if (!path) continue;
    add_lazy(Precedence::kFacts, *path, [this, path] {
      const SourcePtr source = runtime_.source(*path, reader_.file(*path), Secrecy::kPublic);
      return MapReading{runtime_.data(source, "facts", [&] { return read_facts(source); })};
    });
    break;
  }
  return sources;
}

Data merge_sources(std::span<const VariableSource> sources, std::span<const Data> maps, MergeDepth depth) {
  if (depth == MergeDepth::kTopLevel || maps.empty()) {
    std::vector<vars::Member> members;
    for (const Data& map : maps) std::ranges::move(map.members(), std::back_inserter(members));
    return Data::map(members);
  }
  // The grouping matters, since a value that is no map ends the merge of those below it in its own batch only.
  std::vector<VariableSource> runs(sources.begin(), sources.end());
  std::vector<Data> merged(maps.begin(), maps.end());
  merge_runs(runs, merged,
             [](const VariableSource& a, const VariableSource& b) { return a.level == b.level && a.batch == b.batch; });
  merge_runs(runs, merged, [](const VariableSource& a, const VariableSource& b) { return a.level == b.level; });
  merge_runs(runs, merged, [](const VariableSource& /*a*/, const VariableSource& /*b*/) { return true; });
  return merged.front();
}

}  // namespace inlay::data::ansible
