#include "data/ansible/ansible.h"

#include <algorithm>
#include <span>

#include "base/file.h"
#include "base/strings.h"
#include "data/ansible/settings.h"
#include "formats/unicode.h"

namespace inlay::data::ansible {
namespace {

using Endings = std::span<const std::string_view>;

constexpr std::string_view kNamedEndings[] = {"", ".yml", ".yaml", ".json"};
constexpr std::string_view kMainEndings[] = {".yml", ".yaml", ".json", ""};
constexpr std::string_view kSopsEndings[] = {".sops.yml", ".sops.yaml", ".sops.json"};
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
  return run_variables_file(renderer, path, layer);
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
  if (const auto map = stack.map_in(payload, path)) stack.add({*map, path}, merge_depth(stack));
}

bool ends_in_one_of(std::string_view name, Endings endings) {
  return std::ranges::any_of(endings,
                             [&](std::string_view ending) { return !ending.empty() && name.ends_with(ending); });
}

/// `file` is a path from the folder that a name of variables stands for.
bool counts_as_variables(std::string_view file, Naming naming) {
  if (folder_of(file).find('.') != std::string::npos) return false;
  if (naming == Naming::kSops) return ends_in_one_of(file, kSopsEndings);
  if (naming != Naming::kAnsible)
    return (syntax_of(file) == "yaml" || syntax_of(file) == "json") && render::ending_of(file) != ".j2";
  if (ends_in_one_of(file, kSopsEndings)) return false;
  const std::string_view plain = ends_in_one_of(file, kCipherEndings) ? file.substr(0, file.rfind('.')) : file;
  return render::ending_of(file).empty() || ends_in_one_of(plain, kNamedEndings);
}

std::vector<std::string> variables_files_in(const Folder& folder, Naming naming) {
  std::vector<std::string> paths;
  for (const std::string& file : folder.files()) {
    if (counts_as_variables(file, naming)) paths.push_back(folder.path_of(file));
  }
  return paths;
}

std::vector<std::string> sops_files(const Folder& folder, const std::string& name) {
  std::vector<std::string> paths;
  for (const std::string_view ending : kSopsEndings) {
    const std::string whole = name + std::string(ending);
    if (paths.empty() && folder.has_file(whole)) paths.push_back(folder.path_of(whole));
  }
  if (folder.has_folder(name))
    std::ranges::move(variables_files_in(folder.inner(name), Naming::kSops), std::back_inserter(paths));
  return paths;
}

bool is_group_or_host_vars(std::string_view name) { return name == "group_vars" || name == "host_vars"; }

}  // namespace

render::Payload run_variables_file(render::Renderer& renderer, const std::string& path, const Layer& layer) {
  render::Input input = renderer.file(path, layer.pipe, layer.where);
  input.then = fmt::format("{} | decrypt", syntax_of(path).value_or("yaml"));
  return renderer.run(input);
}

std::optional<vars::Data> read_variables(Stack& stack, const std::string& path) {
  return stack.map_in(run(stack, path, {}), path);
}

void add_path(Stack& stack, const Layer& layer) {
  const std::string name(layer.name.starts_with('/') ? last_name(trim_end(layer.name, "/")) : layer.name);
  if (!is_folder(layer.path)) return add_file(stack, layer.path, name, layer);
  const Folder folder(layer.path, stack.reader());
  for (const std::string& file : folder.files()) {
    if (std::ranges::any_of(split(folder_of(file), "/"), is_group_or_host_vars)) {
      throw Error({.summary = "a folder of data holds variables that are only for some hosts",
                   .where = layer.where,
                   .detail = folder.path_of(file),
                   .hint = "name one inventory with -inventory, or the folder that holds group_vars with -data"});
    }
    add_file(stack, folder.path_of(file), fmt::format("{}/{}", name, file), layer);
  }
}

std::optional<std::vector<std::string>> find_variables_files(const Folder& folder, const std::string& name,
                                                             Naming naming) {
  if (folder.is_empty()) return std::nullopt;
  if (naming == Naming::kSops) return sops_files(folder, name);
  for (const std::string_view cipher : kCipherEndings) {
    for (const std::string_view ending : naming == Naming::kRoleMain ? Endings(kMainEndings) : Endings(kNamedEndings)) {
      const std::string whole = std::string(name).append(ending).append(cipher);
      if (folder.has_file(whole)) return std::vector{folder.path_of(whole)};
      if (folder.has_folder(whole)) return variables_files_in(folder.inner(whole), naming);
    }
  }
  return std::nullopt;
}

std::optional<VariableFolder> variable_folder_of(const Layer& layer, Reader& reader) {
  if (layer.kind != Layer::Kind::kPath) return std::nullopt;
  const Folder folder(layer.path, reader);
  if (folder.has_folder("group_vars") || folder.has_folder("host_vars")) return VariableFolder{layer.path};
  if (!is_folder(layer.path)) return std::nullopt;
  const std::string written = clean_path(layer.path);
  const std::string path = is_group_or_host_vars(last_name(written)) ? written : absolute_path(written);
  if (!is_group_or_host_vars(last_name(path))) return std::nullopt;
  return VariableFolder{folder_of(path), std::string(last_name(path))};
}

}  // namespace inlay::data::ansible
