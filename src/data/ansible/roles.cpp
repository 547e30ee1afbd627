#include "data/ansible/roles.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/file.h"
#include "base/limits.h"
#include "base/strings.h"
#include "data/ansible/ansible.h"
#include "data/ansible/settings.h"
#include "formats/regex.h"

namespace inlay::data::ansible {
namespace {

constexpr size_t kMostRoles = 256;

/// The other keys of a dependency are parameters of its role.
constexpr std::string_view kRoleKeywords[] = {"any_errors_fatal",
                                              "become",
                                              "become_exe",
                                              "become_flags",
                                              "become_method",
                                              "become_user",
                                              "check_mode",
                                              "collections",
                                              "connection",
                                              "debugger",
                                              "delegate_facts",
                                              "delegate_to",
                                              "diff",
                                              "environment",
                                              "ignore_errors",
                                              "ignore_unreachable",
                                              "module_defaults",
                                              "name",
                                              "no_log",
                                              "port",
                                              "remote_user",
                                              "role",
                                              "run_once",
                                              "tags",
                                              "throttle",
                                              "timeout",
                                              "vars",
                                              "when"};

template <typename T>
void keep_first_of_each(std::vector<T>& items) {
  std::unordered_set<T> seen;
  std::erase_if(items, [&](const T& item) { return !seen.insert(item).second; });
}

/// Of a map that is laid on twice, only the later place counts.
template <typename T>
void keep_last_of_each(std::vector<T>& items) {
  std::ranges::reverse(items);
  keep_first_of_each(items);
  std::ranges::reverse(items);
}

/// A dependency may be written as in `requirements.yml`, where the role is named after its repository.
std::string dependency_name(const vars::Data& entry) {
  for (const std::string_view key : {"role", "name"}) {
    if (const std::optional<vars::Data> name = entry.find(key)) return name->text();
  }
  const std::string written = entry.find("src").value_or(entry).text();
  const std::vector<std::string_view> parts = split(written, ",");
  if (parts.size() > 2) return std::string(parts[2]);
  if (parts[0].find("://") == std::string_view::npos && parts[0].find('@') == std::string_view::npos)
    return std::string(parts[0]);
  const std::string_view name = last_name(parts[0]);
  return std::string(name.ends_with(".git") ? name.substr(0, name.rfind('.')) : name);
}

void append_maps(std::vector<vars::Data>& maps, const std::vector<Part>& parts) {
  for (const Part& part : parts) maps.push_back(part.data);
}

/// Gives `NAMESPACE.NAME` for a role in `ansible_collections/NAMESPACE/NAME/roles`.
std::optional<std::string> collection_of(const std::string& path) {
  static const formats::Regex inside(R"((?:^|/)ansible_collections/([^/]+)/([^/]+)/roles/[^/]+/?$)");
  const auto parts = inside.find(path);
  return parts ? std::optional(fmt::format("{}.{}", (*parts)[1], (*parts)[2])) : std::nullopt;
}

std::vector<vars::Member> names_of_role(const std::string& name, const std::string& path) {
  const std::optional<std::string> collection = collection_of(path);
  const std::string own_name = collection ? std::string(last_name(clean_path(path))) : name;
  return {member("role_path", text_data(real_path(path))), member("role_name", text_data(own_name)),
          member("ansible_role_name", text_data(collection ? *collection + "." + own_name : name)),
          member("ansible_collection_name", collection ? text_data(*collection) : vars::Data())};
}

}  // namespace

Roles::Roles(Stack& stack, std::span<const Layer* const> layers, std::string playbook)
    : stack_(stack), playbook_(std::move(playbook)) {
  for (const Layer* layer : layers) {
    if (layer->kind == Layer::Kind::kRole) named_.emplace_back(layer, &open_named(*layer));
  }
  for (const auto& [layer, role] : named_) routes_.try_emplace(role, Route{role});
  for (const auto& [layer, role] : named_) trace(*role, {role});
}

std::vector<std::string> Roles::search_path(const std::string& beside) const {
  std::vector<std::string> folders = {path_from(playbook_, "roles")};
  folders.insert(folders.end(), ansible_cfg().roles_path.begin(), ansible_cfg().roles_path.end());
  folders.push_back(beside);
  folders.push_back(playbook_);
  return folders;
}

std::optional<std::string> Roles::find(const std::string& name, const std::string& beside) const {
  std::vector<std::string> paths;
  if (const std::vector<std::string_view> parts = split(name, "."); parts.size() == 3) {
    const std::string inside = fmt::format("ansible_collections/{}/{}/roles/{}", parts[0], parts[1], parts[2]);
    paths.push_back(path_from(path_from(playbook_, "collections"), inside));
    for (const std::string& folder : ansible_cfg().collections_path) paths.push_back(path_from(folder, inside));
  }
  for (const std::string& folder : search_path(beside)) paths.push_back(path_from(folder, name));
  const auto found = std::ranges::find_if(paths, [](const std::string& path) { return is_folder(path); });
  return found != paths.end() && !name.empty() ? std::optional(*found) : std::nullopt;
}

// A play names a role by its path from a folder of roles.
std::string Roles::name_of(const std::string& path) const {
  const std::string whole = absolute_path(path);
  const std::string prefix = absolute_path(path_from(playbook_, "roles")) + "/";
  return whole.starts_with(prefix) ? whole.substr(prefix.size()) : std::string(last_name(whole));
}

Roles::Node& Roles::open_named(const Layer& layer) {
  const auto is_role = [&](const std::string& path) {
    constexpr std::string_view kParts[] = {"defaults", "vars", "templates", "tasks", "files", "meta", "handlers"};
    const Folder folder(path, stack_.reader());
    return std::ranges::any_of(kParts, [&](std::string_view part) { return folder.has_folder(part); });
  };
  const std::string& written = layer.name.empty() ? layer.path : layer.name;
  const std::optional<std::string> found = is_role(layer.path) ? layer.path : find(written, playbook_);
  if (!found || !is_role(*found)) {
    throw Error({.summary = found || is_folder(layer.path) ? Literal("this folder is not a role")
                                                           : "the role's folder does not exist",
                 .where = layer.where,
                 .detail = found.value_or(layer.path),
                 .hint = "name the folder that holds defaults, vars and templates, such as roles/solr"});
  }
  Node& role = open(found == layer.path ? name_of(*found) : written, *found, layer.where);
  const std::string& env = stack_.host().env;
  if (env.empty()) return role;
  const auto files = find_variables_files(Folder(role.path, stack_.reader()).inner("vars"), env, Naming::kLoose);
  if (files) stack_.note_env();
  role.of_env = read(files);
  return role;
}

Roles::Node& Roles::open(const std::string& name, const std::string& path, const Range& where) {
  const auto [entry, is_new] = roles_.try_emplace(real_path(path));
  Node& role = entry->second;
  if (std::ranges::count(open_, &role) > 0) {
    const auto names = vector_of<std::string>(open_, [](const Node* each) { return each->name; });
    throw Error({.summary = "roles depend on each other",
                 .where = where,
                 .detail = fmt::format("{} -> {}", join(names, " -> "), name),
                 .hint = "move what they share to a role that depends on neither"});
  }
  if (!is_new) return role;
  if (roles_.size() > kMostRoles) refuse_past_limit("a play has too many roles", kMostRoles, "roles", where);
  role.name = name;
  role.path = path;
  const Folder folder(path, stack_.reader());
  role.defaults = read(find_variables_files(folder.inner("defaults"), "main", Naming::kRoleMain));
  role.variables = read(find_variables_files(folder.inner("vars"), "main", Naming::kRoleMain));
  open_.push_back(&role);
  read_dependencies(role);
  open_.pop_back();
  return role;
}

std::vector<Part> Roles::read(const std::optional<std::vector<std::string>>& files) {
  std::vector<Part> parts;
  if (!files) return parts;
  for (const std::string& path : *files) {
    if (const std::optional<vars::Data> map = read_variables(stack_, path)) parts.push_back({*map, path});
  }
  return parts;
}

void Roles::read_dependencies(Node& role) {
  for (const Part& meta :
       read(find_variables_files(Folder(role.path, stack_.reader()).inner("meta"), "main", Naming::kRoleMain))) {
    const vars::Data listed = meta.data.find("dependencies").value_or(vars::Data());
    if (!listed.is_list() && !listed.is_null()) {
      throw Error({.summary = "a role's dependencies are not a list",
                   .where = listed.where(),
                   .hint = "write them like dependencies: [common]"});
    }
    for (const vars::Data& entry : listed.items()) role.dependencies.push_back(read_dependency(entry, role));
  }
  for (const Dependency& dependency : role.dependencies) {
    const Node& other = *dependency.role;
    role.needed.insert(role.needed.end(), other.needed.begin(), other.needed.end());
    role.needed.push_back(&other);
    keep_first_of_each(role.needed);
    role.default_order.insert(role.default_order.end(), other.default_order.begin(), other.default_order.end());
    keep_last_of_each(role.default_order);
  }
  for (const Node* other : role.needed)
    role.variable_order.insert(role.variable_order.end(), other->variable_order.begin(), other->variable_order.end());
  keep_last_of_each(role.variable_order);
  role.default_order.push_back(&role);
  role.variable_order.push_back(&role);
}

Roles::Dependency Roles::read_dependency(const vars::Data& entry, const Node& owner) {
  const std::string name = dependency_name(entry);
  const std::string beside = clean_path(path_from(owner.path, ".."));
  // A role of a collection prefers the other roles of that collection.
  const bool is_sibling = collection_of(owner.path) && !name.empty() && is_folder(path_from(beside, name));
  const std::optional<std::string> path = is_sibling ? path_from(beside, name) : find(name, beside);
  if (!path) {
    auto folders = vector_of<std::string>(search_path(beside), clean_path);
    keep_first_of_each(folders);
    throw Error(
        {.summary = "a role depends on one that is not there",
         .where = entry.where(),
         .detail = "there is no such role in " + join(folders, ", "),
         .hint = "install it with ansible-galaxy, or set roles_path in ansible.cfg; a template cannot name it"});
  }
  std::vector<vars::Member> parameters = entry.members();
  std::erase_if(parameters,
                [](const vars::Member& each) { return std::ranges::count(kRoleKeywords, each.key.text()) > 0; });
  const Node& role = open(name, *path, entry.where());
  return {&role, entry.find("vars").value_or(vars::Data()), vars::Data::map(parameters), entry.where()};
}

// Ansible applies a role at the first place that needs it, and again wherever it gets other parameters.
void Roles::trace(const Node& role, const Route& route) {
  const auto has_parameters = [](const Dependency* step) {
    return !step->vars.members().empty() || !step->parameters.members().empty();
  };
  for (const Dependency& dependency : role.dependencies) {
    Route longer = route;
    longer.steps.push_back(&dependency);
    const auto [known, is_new] = routes_.try_emplace(dependency.role, longer);
    if (is_new) {
      trace(*dependency.role, longer);
    } else if (Route& first = known->second; !first.steps.empty() && first.steps.back() != &dependency) {
      if (has_parameters(&dependency) || has_parameters(first.steps.back())) first.rival = &dependency;
    }
  }
}

RoleScope Roles::scope_of(const Node& role) const {
  const Route& route = routes_.at(&role);
  RoleScope scope{.folder = real_path(role.path),
                  .merge = merge_depth(stack_),
                  .hides_other_roles = ansible_cfg().has_private_role_variables,
                  .supplied = names_of_role(role.name, role.path)};
  for (const Node* other : std::span(role.default_order).first(role.default_order.size() - 1))
    append_maps(scope.defaults, other->defaults);
  const Node* parent = route.start;
  vars::Data own_vars;
  for (const Dependency* step : route.steps) {
    append_maps(scope.defaults, parent->defaults);
    scope.variables.push_back(std::exchange(own_vars, step->vars));
    append_maps(scope.variables, parent->variables);
    scope.folders.insert(scope.folders.begin(), parent->path);
    parent = step->role;
  }
  append_maps(scope.defaults, role.defaults);
  for (const Node* other : role.variable_order) append_maps(scope.variables, other->variables);
  scope.variables.push_back(own_vars);
  append_maps(scope.variables, route.start->of_env);
  for (const Dependency* step : route.steps) {
    scope.variables.push_back(step->parameters);
    const Dependency* rival = routes_.at(step->role).rival;
    if (rival == nullptr) continue;
    scope.refusal = {.summary = "the template's role is applied several times, with different parameters",
                     .where = rival->where,
                     .detail = "it is also applied at " + step->where.place(),
                     .hint = "name that role itself with -role, and give the parameters with -data"};
  }
  scope.folders.insert(scope.folders.begin(), role.path);
  if (Folder(role.path, stack_.reader()).has_folder("tasks")) scope.folders.push_back(path_from(role.path, "tasks"));
  scope.folders.push_back(playbook_);
  return scope;
}

void Roles::add_defaults() {
  for (const auto& [layer, role] : named_) {
    for (const Node* each : role->default_order) {
      for (const Part& part : each->defaults) stack_.add(part, merge_depth(stack_), Stack::Giver::kRoleDefaults);
    }
    for (const vars::Member& name : names_of_role(role->name, role->path)) stack_.supply(name.key.text(), name.value);
    if (Folder(role->path, stack_.reader()).has_folder("tasks")) stack_.search(path_from(role->path, "tasks"));
    stack_.search(role->path);
  }
  for (const auto& [path, role] : roles_) stack_.add_role_scope(scope_of(role));
}

void Roles::add_variables(const Layer& layer) {
  const Node& role = *std::ranges::find(named_, &layer, &std::pair<const Layer*, Node*>::first)->second;
  const auto add = [&](const std::vector<Part>& parts) {
    for (const Part& part : parts) stack_.add(part, merge_depth(stack_), Stack::Giver::kRoleVariables);
  };
  // The empty map marks the role's place among the layers, even if it has no variables.
  stack_.add(vars::Data::map({}), {}, merge_depth(stack_), Stack::Giver::kRoleVariables);
  for (const Node* each : role.variable_order) add(each->variables);
  add(role.of_env);
}

}  // namespace inlay::data::ansible
