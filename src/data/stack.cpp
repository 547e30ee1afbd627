#include "data/stack.h"

#include <algorithm>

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
  supply("inventory_hostname_short", text_data(split(host.name, ".").front()));
  add_grains(Data::map({member("id", text_data(host.name))}));
}

void Stack::add(const Part& part, MergeDepth merge) {
  data_.add(part.data, merge);
  names_.add(part.data, merge);
  parts_.push_back(part);
}

void Stack::add_pillar(const Part& part) {
  data_.add(part.data, MergeDepth::kDeep);
  parts_.push_back(part);
}

void Stack::supply(const std::string& name, const Data& value) { supplied_.push_back(member(name, value)); }

bool Stack::is_known(const Value& value) {
  if (!value.is_known() && !unresolved_.is_pending()) unresolved_ = value;
  return value.is_known();
}

std::optional<Data> Stack::map_in(const render::Payload& payload, const std::string& name) {
  if (!is_known(payload.text)) return std::nullopt;
  if (payload.data && payload.data->is_map()) return payload.data;
  if (payload.data && payload.data->is_null()) return Data::map({});
  throw Error({.summary = "a file of data does not hold a map",
               .where = payload.data ? payload.data->where() : Range(),
               .hint = payload.data ? Literal("write it as lines of name: value")
                                    : "its pipe gives text: end that with yaml or json",
               .notes = {"the file is " + name}});
}

std::optional<Data> Stack::map_in(const Value& values, const Range& where) {
  if (!is_known(values) || values.is_null()) return std::nullopt;
  if (values.is_map()) return Data::of(values, where);
  throw Error({.summary = "these values are not a map", .where = where, .hint = "write them like { port = 80 }"});
}

render::Variables Stack::variables() const {
  const Data top = top_.is_map() ? Data::of(top_) : Data::map({});
  std::vector<vars::Member> all = data_.data().members();
  for (const vars::Member& each : top.members()) all.push_back(each);
  const Data data = Data::map(all);

  std::vector<vars::Member> names = names_.data().members();
  names.insert(names.end(), supplied_.begin(), supplied_.end());
  const std::vector<vars::Member> salt = salt_names(data);
  if (dialect_ == vars::Dialect::kSalt) names.insert(names.end(), salt.begin(), salt.end());
  for (const vars::Member& each : top.members()) names.push_back(each);
  return {.data = data,
          .names = Data::map(names),
          .salt_names = Data::map(salt),
          .dialect = dialect_,
          .folders = folders_,
          .unresolved = unresolved_};
}

std::vector<vars::Member> Stack::salt_names(const Data& pillar) const {
  const Data env = text_data(host_.env.empty() ? "base" : host_.env);
  const Data options = Data::map({member("id", text_data(host_.name)), member("saltenv", env),
                                  member("pillarenv", host_.env.empty() ? Data() : env)});
  return {member("pillar", pillar), member("grains", grains_.data()), member("saltenv", env), member("opts", options)};
}

render::Variables Stack::variables_for(const std::string& path, std::string_view pipe) const {
  if (pipe.empty() && render::without_pipe_endings(path) == path) return {};
  render::Variables so_far = variables();
  so_far.dialect = vars::Dialect::kAnsible;
  return so_far;
}

HostData Stack::finish() && {
  if (top_.is_map()) parts_.push_back({Data::of(top_), "-var"});
  return {.variables = variables(), .parts = std::move(parts_), .knows_env = knows_env_};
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
