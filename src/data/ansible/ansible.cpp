#include "data/ansible/ansible.h"

#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "formats/unicode.h"

namespace inlay::data::ansible {
namespace {

using Endings = std::span<const std::string_view>;

constexpr std::string_view kNamedEndings[] = {"", ".yml", ".yaml", ".json"};
/// A role's `main.yml` hides a folder `main`, where for any other name it is the other way round.
constexpr std::string_view kMainEndings[] = {".yml", ".yaml", ".json", ""};
constexpr std::string_view kCipherEndings[] = {"", ".gpg", ".age"};

/// The stage that reads a file of this name as variables, if one does.
std::optional<std::string_view> syntax_of(std::string_view path) {
  std::string_view name = render::without_pipe_endings(last_name(path));
  const bool was_bare = render::ending_of(last_name(path)).empty();
  std::string ending = render::ending_of(name);
  if (ending == ".enc" || ending == ".asc" || ending == ".sops") {
    name.remove_suffix(ending.size());
    ending = render::ending_of(name);
  }
  if (ending == ".json") return "json";
  if (ending == ".yml" || ending == ".yaml" || ending == ".vault" || was_bare) return "yaml";
  if (ending == ".env" || name.starts_with(".env.")) return "dotenv";
  return std::nullopt;
}

render::Payload run(Stack& stack, const std::string& path, const Layer& layer) {
  render::Renderer renderer(stack.runtime(), stack.variables_for(path, layer.pipe), stack.reader());
  render::Input input = renderer.file(path, layer.pipe, layer.where);
  input.then = fmt::format("{} | decrypt", syntax_of(path).value_or("yaml"));
  return renderer.run(input);
}

void add_variables(Stack& stack, const std::string& path) {
  if (const auto map = read_variables(stack, path)) stack.add({*map, path}, MergeDepth::kTopLevel);
}

/// A name with no ending may be a vars file, as Ansible allows, or a key. Only a flag's own file must be the first.
void add_file(Stack& stack, const std::string& path, const std::string& name, const Layer& layer) {
  const auto add_raw = [&](const Value& bytes) { stack.add(raw_part(path, name, bytes), MergeDepth::kDeep); };
  const Value bytes = render::Renderer(stack.runtime(), {}, stack.reader()).file(path, "", layer.where).text;
  if (!stack.is_known(bytes)) return;
  const bool may_be_raw = layer.pipe.empty() && render::ending_of(path).empty() && (layer.where || path != layer.path);
  const bool is_binary = may_be_raw && !formats::is_utf8(bytes.as_text());
  if (is_binary || (layer.pipe.empty() && !syntax_of(path))) return add_raw(bytes);

  const render::Payload payload = run(stack, path, layer);
  if (payload.text.is_text()) return add_raw(payload.text);
  if (may_be_raw && payload.data && !payload.data->is_map() && !payload.data->is_null()) return add_raw(bytes);
  if (const auto map = stack.map_in(payload, path)) stack.add({*map, path}, MergeDepth::kTopLevel);
}

bool is_vars_file(std::string_view path) { return syntax_of(path) == "yaml" || syntax_of(path) == "json"; }

/// Adds the first that exists of `name` with each of the endings, and says whether one does.
bool add_named(Stack& stack, const Folder& folder, const std::string& name, Endings endings = kNamedEndings) {
  for (const std::string_view cipher : kCipherEndings) {
    for (const std::string_view ending : endings) {
      const std::string whole = fmt::format("{}{}{}", name, ending, cipher);
      if (folder.has_file(whole)) {
        add_variables(stack, folder.path_of(whole));
        return true;
      }
      if (!folder.has_folder(whole)) continue;
      const Folder inner = folder.inner(whole);
      for (const std::string& file : inner.files()) {
        if (is_vars_file(file) && render::ending_of(file) != ".j2") add_variables(stack, inner.path_of(file));
      }
      return true;
    }
  }
  return false;
}

Folder open_role(const Layer& role, Reader& reader) {
  constexpr std::string_view kParts[] = {"defaults", "vars", "templates", "tasks", "files", "meta", "handlers"};
  Folder folder(role.path, reader);
  if (std::ranges::any_of(kParts, [&](std::string_view part) { return folder.has_folder(part); })) return folder;
  throw Error(
      {.summary = is_folder(role.path) ? Literal("this folder is not a role") : "the role's folder does not exist",
       .where = role.where,
       .detail = role.path,
       .hint = "name the folder that holds defaults, vars and templates, such as roles/solr"});
}

}  // namespace

std::optional<vars::Data> read_variables(Stack& stack, const std::string& path, const Layer& layer) {
  return stack.map_in(run(stack, path, layer), path);
}

void add_path(Stack& stack, const Layer& layer) {
  const std::string name(layer.name.starts_with('/') ? last_name(trim_end(layer.name, "/")) : layer.name);
  if (!is_folder(layer.path)) return add_file(stack, layer.path, name, layer);
  const Folder folder(layer.path, stack.reader());
  for (const std::string& file : folder.files()) {
    add_file(stack, folder.path_of(file), fmt::format("{}/{}", name, file), layer);
  }
}

void add_role_defaults(Stack& stack, const Layer& role) {
  add_named(stack, open_role(role, stack.reader()).inner("defaults"), "main", kMainEndings);
  const std::string path = absolute_path(role.path);
  stack.supply("role_path", text_data(path));
  stack.supply("role_name", text_data(last_name(path)));
  stack.supply("ansible_role_name", text_data(last_name(path)));
  stack.search(role.path);
}

void add_role_vars(Stack& stack, const Layer& role) {
  const Folder vars = Folder(role.path, stack.reader()).inner("vars");
  add_named(stack, vars, "main", kMainEndings);
  if (!stack.host().env.empty() && add_named(stack, vars, stack.host().env)) stack.note_env();
}

bool is_inventory(const Folder& folder) { return folder.has_folder("group_vars") || folder.has_folder("host_vars"); }

void add_group_vars(Stack& stack, std::span<const Folder> inventories) {
  std::vector<std::string> groups = stack.host().groups;
  std::erase(groups, "all");
  std::ranges::sort(groups);
  for (const Folder& inventory : inventories) add_named(stack, inventory.inner("group_vars"), "all");
  for (const Folder& inventory : inventories) {
    for (const std::string& group : groups) add_named(stack, inventory.inner("group_vars"), group);
  }
}

void add_host_vars(Stack& stack, std::span<const Folder> inventories) {
  if (stack.host().name.empty()) return;
  for (const Folder& inventory : inventories) add_named(stack, inventory.inner("host_vars"), stack.host().name);
}

}  // namespace inlay::data::ansible
