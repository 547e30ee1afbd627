#include "data/stack.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/strings.h"

namespace inlay::data {

using vars::Data;

Overlay::Slot* Overlay::find(const Data& key) {
  for (auto [each, end] = by_text_.equal_range(key.text()); each != end; ++each) {
    if (slots_[each->second].member.key.same_key(key)) return &slots_[each->second];
  }
  return nullptr;
}

void Overlay::add(const Data& map, MergeDepth merge) {
  where_ = map.where();
  for (vars::Member& added : map.members()) {
    Slot* slot = find(added.key);
    if (slot == nullptr) {
      by_text_.emplace(added.key.text(), slots_.size());
      slots_.push_back({std::move(added)});
    } else if (merge == MergeDepth::kDeep && added.value.is_map() && slot->member.value.is_map()) {
      if (!slot->inner) {
        slot->inner = std::make_unique<Overlay>();
        slot->inner->add(slot->member.value, merge);
      }
      slot->inner->add(added.value, merge);
    } else {
      *slot = {std::move(added)};
    }
  }
}

Data Overlay::data() const {
  const auto members = vector_of<vars::Member>(slots_, [&](const Slot& slot) {
    return vars::Member{slot.member.key, slot.inner ? slot.inner->data() : slot.member.value};
  });
  return Data::map(members, where_);
}

Stack::Stack(const Host& host, Value top, render::Runtime& runtime, Reader& reader)
    : host_(host), top_(std::move(top)), runtime_(runtime), reader_(reader) {
  recipe_->top = top_.is_map() ? Data::of(top_) : Data::map({});
  if (host.name.empty() && host.groups.empty()) return;
  std::vector<std::string> groups = host.groups;
  std::erase(groups, "all");
  std::ranges::sort(groups);
  if (groups.empty()) groups.emplace_back("ungrouped");
  std::vector<Data> names(groups.size());
  std::ranges::transform(groups, names.begin(), text_data);
  supply("group_names", Data::list(names));
  if (host.name.empty()) return;
  supply("inventory_hostname", text_data(host.name));
  supply("inventory_hostname_short", text_data(short_name(host.name)));
  grains_.add(Data::map({member("id", text_data(host.name))}), MergeDepth::kDeep);
}

void Stack::add(const Part& part, MergeDepth merge, Giver giver) { add(part.data, {&part, 1}, merge, giver); }

void Stack::add(const Data& merged, std::span<const Part> parts, MergeDepth merge, Giver giver) {
  add_data(merged, merge);
  names_.add(merged, merge);
  recipe_->steps.push_back({merged, merge, giver});
  parts_.insert(parts_.end(), parts.begin(), parts.end());
}

void Stack::add_data(const Data& map, MergeDepth merge) {
  data_.add(map, merge);
  if (!pillar_refusal_) return;
  for (const auto& [key, value] : map.members()) {
    if (merge == MergeDepth::kTopLevel || !value.is_map()) settled_keys_.insert(key.text());
  }
}

std::optional<jinja::PillarGap> Stack::pillar_gap(const Data& data) const {
  if (!pillar_refusal_) return std::nullopt;
  std::vector<vars::Member> settled = data.members();
  std::erase_if(settled, [&](const vars::Member& each) {
    return !settled_keys_.contains(each.key.text()) && !recipe_->top.find(each.key.text());
  });
  return jinja::PillarGap{Data::map(settled), *pillar_refusal_};
}

void Stack::add_grains(const Data& grains) {
  grains_.add(grains, MergeDepth::kDeep);
  has_grains_ = true;
}

void Stack::add_pillar(const Part& part) {
  add_data(part.data, MergeDepth::kDeep);
  parts_.push_back(part);
}

void Stack::supply(const std::string& name, const Data& value) { recipe_->supplied.push_back(member(name, value)); }

void Stack::presume(const std::string& name, const Data& value) { recipe_->presumed.push_back(member(name, value)); }

bool Stack::is_known(const Value& value) {
  if (!value.is_known() && !unresolved_.is_pending()) unresolved_ = value;
  return value.is_known();
}

std::optional<Data> Stack::map_in(const render::Payload& payload, const std::string& name) {
  return is_known(payload.text) ? std::optional(required_map(payload, name)) : std::nullopt;
}

Data required_map(const render::Payload& payload, const std::string& name) {
  if (payload.data && payload.data->is_map()) return *payload.data;
  if (payload.data && payload.data->is_null()) return Data::map({});
  throw Error({.summary = "a file of data does not hold a map",
               .where = payload.data ? payload.data->where() : Range(),
               .hint = payload.data ? Literal("write it as lines of name: value")
                                    : "its pipe gives text: end that with yaml or json",
               .notes = {"the file is " + name}});
}

std::optional<Data> Stack::map_in(const Value& values, const Range& where) {
  return is_known(values) && !values.is_null() ? std::optional(required_map(values, where)) : std::nullopt;
}

Data required_map(const Value& values, const Range& where) {
  if (values.is_null()) return Data::map({});
  if (values.is_map()) return Data::of(values, where);
  throw Error({.summary = "these values are not a map", .where = where, .hint = "write them like { port = 80 }"});
}

render::Variables Stack::variables() const {
  const Data& top = recipe_->top;
  std::vector<vars::Member> all = data_.data().members();
  for (const vars::Member& each : top.members()) all.push_back(each);
  const Data data = Data::map(all);

  std::vector<vars::Member> names = recipe_->presumed;
  for (vars::Member& each : names_.data().members()) names.push_back(std::move(each));
  names.insert(names.end(), recipe_->supplied.begin(), recipe_->supplied.end());
  auto surroundings = std::make_shared<jinja::Surroundings>(surroundings_);
  surroundings->lacks_grains = !has_grains_ && !data.find("grains");
  surroundings->pillar_gap = pillar_gap(data);
  const std::vector<vars::Member> salt = salt_names(data);
  if (pillar_refusal_) std::erase_if(names, [](const vars::Member& each) { return each.key.text() == "pillar"; });
  if (dialect_ == vars::Dialect::kSalt) names.insert(names.end(), salt.begin(), salt.end());
  for (const vars::Member& each : top.members()) names.push_back(each);
  return {.data = data,
          .names = Data::map(names),
          .salt_names = Data::map(salt),
          .dialect = dialect_,
          .folders = folders_,
          .unresolved = unresolved_,
          .surroundings = std::move(surroundings)};
}

Overlay Stack::NameRecipe::layers_for(const RoleScope& role) const {
  const auto end_of = [&](Giver giver) {
    return static_cast<size_t>(std::ranges::find(steps.rbegin(), steps.rend(), giver, &Step::giver).base() -
                               steps.begin());
  };
  const size_t after_defaults = end_of(Giver::kRoleDefaults);
  const size_t after_variables = end_of(Giver::kRoleVariables);
  Overlay layers;
  const auto add_all = [&](const std::vector<Data>& maps) {
    for (const Data& map : maps) layers.add(map, role.merge);
  };
  for (size_t i = 0; i <= steps.size(); ++i) {
    if (i == after_defaults) add_all(role.defaults);
    if (i == after_variables) add_all(role.variables);
    if (i < steps.size() && (steps[i].giver == Giver::kOther || !role.hides_other_roles))
      layers.add(steps[i].map, steps[i].merge);
  }
  return layers;
}

std::optional<render::RoleVariables> Stack::NameRecipe::of_role(const std::string& folder) const {
  const std::string path = real_path(folder) + "/";
  const RoleScope* owner = nullptr;
  for (const RoleScope& role : roles) {
    if (path.starts_with(role.folder + "/") && (owner == nullptr || role.folder.size() > owner->folder.size()))
      owner = &role;
  }
  if (owner == nullptr) return std::nullopt;
  if (owner->refusal) throw Error(*owner->refusal);
  std::vector<vars::Member> names = presumed;
  for (const auto& members : {layers_for(*owner).data().members(), supplied, owner->supplied, top.members()})
    names.insert(names.end(), members.begin(), members.end());
  return render::RoleVariables{Data::map(names), owner->folders};
}

std::vector<vars::Member> Stack::salt_names(const Data& pillar) const {
  const Data env = text_data(host_.env.empty() ? "base" : host_.env);
  const Data options =
      Data::map({member("id", text_data(host_.name)), member("saltenv", env),
                 member("pillarenv", host_.env.empty() ? Data() : env), member("__cli", text_data("salt-minion"))});
  std::vector<vars::Member> names = {member("grains", grains_.data()), member("saltenv", env), member("opts", options)};
  if (!pillar_refusal_) names.insert(names.begin(), member("pillar", pillar));
  return names;
}

render::Variables Stack::variables_for(const std::string& path, std::string_view pipe) const {
  if (pipe.empty() && render::without_pipe_endings(path) == path) return {};
  render::Variables so_far = variables();
  so_far.dialect = vars::Dialect::kAnsible;
  return so_far;
}

HostData Stack::finish() && {
  if (top_.is_map()) parts_.push_back({Data::of(top_), "-var"});
  render::Variables all = variables();
  if (recipe_->roles.size() > 1 && !uses_salt())
    all.of_role = [recipe = recipe_](const std::string& folder) { return recipe->of_role(folder); };
  return {.variables = std::move(all),
          .parts = std::move(parts_),
          .knows_env = knows_env_,
          .has_inventory = static_cast<bool>(surroundings_.inventory)};
}

std::string real_path(const std::string& path) {
  std::error_code failure;
  const std::string real = std::filesystem::weakly_canonical(absolute_path(path), failure);
  return failure ? absolute_path(path) : real;
}

vars::Member member(std::string_view name, Data value) { return {text_data(name), std::move(value)}; }

Data text_data(std::string_view text) { return Data::of(Value::text(text)); }

Data nested(const std::vector<std::string_view>& keys, Data value) {
  for (size_t i = keys.size(); i-- > 0;) {
    if (!keys[i].empty() && keys[i] != "." && keys[i] != "..") value = Data::map({member(keys[i], value)});
  }
  return value;
}

Part raw_part(const std::string& path, std::string_view name, const Value& bytes) {
  return {nested(split(name, "/"), Data::of(bytes)), path};
}

}  // namespace inlay::data
