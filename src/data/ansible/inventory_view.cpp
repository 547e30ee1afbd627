#include <algorithm>
#include <ranges>

#include "base/file.h"
#include "data/ansible/host_variables.h"
#include "data/ansible/settings.h"
#include "vars/document.h"

namespace inlay::data::ansible {
namespace {

using vars::Data;
using vars::Datum;

constexpr std::string_view kNamesOfThisMachine[] = {"localhost", "127.0.0.1", "::1"};

const Datum* find_in_map(const Datum& map, std::string_view name) {
  const std::span<const Datum> parts = map.parts();
  for (size_t i = 0; i < parts.size(); i += 2) {
    if (parts[i].size == name.size() && parts[i].bytes() == name) return &parts[i + 1];
  }
  return nullptr;
}

class HostVariables final : public jinja::InventoryView {
 public:
  HostVariables(std::shared_ptr<const PlayLayout> layout, render::Runtime& runtime, Reader& reader)
      : layout_(std::move(layout)), inventory_(*layout_->inventory), sources_(*layout_, inventory_, runtime, reader) {}

  std::vector<std::string_view> host_names() const override {
    return vector_of<std::string_view>(inventory_.hosts(),
                                       [](const InventoryHost& host) -> std::string_view { return host.name; });
  }

  std::optional<size_t> find_host(std::string_view name) const override {
    const std::optional<size_t> listed = inventory_.find_host(name);
    if (listed || std::ranges::count(kNamesOfThisMachine, name) == 0) return listed;
    size_t first = inventory_.hosts().size();
    for (const std::string_view other : kNamesOfThisMachine)
      first = std::min(first, inventory_.find_host(other).value_or(first));
    return first;
  }

  std::vector<std::string_view> hosts_matching(std::string_view pattern) const override {
    return vector_of<std::string_view>(ansible::hosts_matching(inventory_, pattern, Mismatch::kIgnored),
                                       [&](size_t host) -> std::string_view { return inventory_.hosts()[host].name; });
  }

  Answer variable(size_t host, std::string_view name) override {
    if (const Datum* given = find_in_map(layout_->top.datum(), name)) return {given};
    if (name == "groups") return {&inventory_.members().datum()};
    Known& known = known_of(host);
    if (name.starts_with("inventory_") || name == "group_names") {
      if (const Datum* own = find_in_map(own_names(host).datum(), name)) return {own};
    }
    if (const auto merged = known.merged.find(name); merged != known.merged.end())
      return {find_in_map(merged->second.datum(), name)};
    Answer answer = find_written(known, name);
    if (answer.datum == nullptr) answer.datum = find_in_map(layout_->presumed.datum(), name);
    return answer;
  }

  Answer variables(size_t host) override {
    Known& known = known_of(host);
    if (known.all.is_map()) return {&known.all.datum()};
    std::vector<VariableSource> sources = *known.of_groups;
    sources.insert(sources.end(), known.of_host.begin(), known.of_host.end());
    std::vector<Data> maps;
    Value unresolved;
    for (const VariableSource& source : sources) {
      const MapReading reading = source.read();
      if (!reading.unresolved.is_null() && !unresolved.is_pending()) unresolved = reading.unresolved;
      maps.push_back(reading.map);
    }
    if (!unresolved.is_null()) return {nullptr, unresolved};
    const Data written = merge_sources(sources, maps, ansible_cfg().merge);
    std::vector<vars::Member> members = written.members();
    std::ranges::move(own_names(host).members(), std::back_inserter(members));
    std::ranges::copy_if(layout_->presumed.members(), std::back_inserter(members),
                         [&](const vars::Member& each) { return !written.find(each.key.text()); });
    members.push_back({groups_key_, inventory_.members()});
    std::ranges::move(layout_->top.members(), std::back_inserter(members));
    known.all = Data::map(members);
    return {&known.all.datum()};
  }

 private:
  /// What has been found out about one host. Answers point into it.
  struct Known {
    const std::vector<VariableSource>* of_groups = nullptr;
    std::vector<VariableSource> of_host;
    Data own_names;
    Data all;
    /// Each of these maps holds one variable that was merged from several sources.
    std::map<std::string, Data, std::less<>> merged;
  };

  const InventoryHost& host_at(size_t number) const {
    return number < inventory_.hosts().size() ? inventory_.hosts()[number] : localhost_;
  }

  Known& known_of(size_t host) {
    Known& known = known_[host];
    if (known.of_groups != nullptr) return known;
    known.of_host = sources_.of_host(host_at(host));
    known.of_groups = &sources_.of_groups(host_at(host).groups);
    return known;
  }

  const Data& own_names(size_t host) {
    Data& names = known_of(host).own_names;
    if (names.is_null()) names = vars::finish(document_, names_of_host(*document_, inventory_, host_at(host)));
    return names;
  }

  // The search goes from the top, so a file below the one that has the answer is never opened.
  static Answer find_written(Known& known, std::string_view name) {
    std::vector<VariableSource> setters;
    std::vector<Data> values;
    const std::vector<VariableSource>& of_host = known.of_host;
    for (const std::vector<VariableSource>* sources : {&of_host, known.of_groups}) {
      for (const VariableSource& source : std::views::reverse(*sources)) {
        const MapReading reading = source.read();
        if (!reading.unresolved.is_null()) return {nullptr, reading.unresolved};
        const Datum* found = find_in_map(reading.map.datum(), name);
        if (found == nullptr) continue;
        if (setters.empty() && (found->kind != Datum::Kind::kMap || ansible_cfg().merge == MergeDepth::kTopLevel))
          return {found};
        setters.insert(setters.begin(), source);
        values.insert(values.begin(), Data::map({member(name, Data(reading.map.owner(), found))}));
      }
    }
    if (setters.empty()) return {};
    const Data& merged = known.merged[std::string(name)] = merge_sources(setters, values, MergeDepth::kDeep);
    return {find_in_map(merged.datum(), name)};
  }

  std::shared_ptr<const PlayLayout> layout_;
  const AnsibleInventory& inventory_;
  VariableSources sources_;
  std::unordered_map<size_t, Known> known_;
  std::shared_ptr<vars::Document> document_ = std::make_shared<vars::Document>();
  Data groups_key_ = text_data("groups");
  /// This is the host that Ansible makes up when the inventory has no name for the machine that it runs on.
  InventoryHost localhost_{.name = "localhost",
                           .variables = {Data::map({member("ansible_connection", text_data("local"))})}};
};

}  // namespace

Datum names_of_host(vars::Document& document, const AnsibleInventory& inventory, const InventoryHost& host) {
  const auto text = [&](std::string_view bytes) { return document.text({}, Datum::Kind::kText, bytes); };
  std::vector<Datum> parts;
  if (host.where) {
    const std::string& source = host.where.file->name();
    const bool is_host_list = source == host.where.file->text();
    const std::string path = is_host_list ? source : absolute_path(source);
    parts = {text("inventory_file"), text(path), text("inventory_dir"), is_host_list ? Datum() : text(folder_of(path))};
  }
  parts.insert(parts.end(), {text("inventory_hostname"), text(host.name), text("inventory_hostname_short"),
                             text(short_name(host.name)), text("group_names"),
                             document.list({}, vector_of<Datum>(inventory.group_names(host.groups), text))});
  return document.map({}, parts);
}

std::unique_ptr<jinja::InventoryView> view_of(std::shared_ptr<const PlayLayout> layout, render::Runtime& runtime,
                                              Reader& reader) {
  return std::make_unique<HostVariables>(std::move(layout), runtime, reader);
}

}  // namespace inlay::data::ansible
