#include "data/salt/sls.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/limits.h"
#include "base/strings.h"
#include "base/suggest.h"

namespace inlay::data::salt {
namespace {

using vars::Data;

/// For one target of a top file, a file counted each time that it is included.
constexpr size_t kMostFiles = 10'000;

bool is_glob(std::string_view name) { return name.find_first_of("*?[") != std::string_view::npos; }

/// `a.b` for `a/b.sls` and `a/b/init.sls`.
std::string name_of(std::string_view file) {
  file = file.substr(0, file.rfind(".sls"));
  if (file.ends_with("/init")) file = file.substr(0, file.rfind('/'));
  return replace_all(file, "/", ".");
}

/// `.x` lies beside `file`, and each further dot goes up a folder.
std::string absolute_name(std::string_view name, const std::string& file) {
  if (!name.starts_with('.')) return std::string(name);
  std::string folder = file;
  for (; name.starts_with('.'); name.remove_prefix(1)) folder = folder_of(folder);
  return replace_all(path_from(folder, name), "/", ".");
}

Value names_of_place(const std::string& env, const Folder& root, const std::string& file) {
  const std::string folder = folder_of(file);
  const auto with = [&](std::string_view separator) { return Value::text(replace_all(folder, "/", separator)); };
  return Value::map({{"saltenv", Value::text(env)},
                     {"sls", Value::text(name_of(file))},
                     {"tplfile", Value::text(file)},
                     {"tplpath", Value::text(root.path_of(file))},
                     {"tpldir", Value::text(folder.empty() ? "." : folder)},
                     {"tpldot", with(".")},
                     {"slspath", with("/")},
                     {"sls_path", with("_")},
                     {"slsdotpath", with(".")},
                     {"slscolonpath", with(":")}});
}

Data without_includes(const Data& map) {
  std::vector<vars::Member> members = map.members();
  std::erase_if(members, [](const vars::Member& each) { return each.key.text() == "include"; });
  return Data::map(members, map.where());
}

}  // namespace

std::optional<std::string> find_sls(const Folder& root, const std::string& name) {
  for (const char* ending : {".sls", ".sls.gpg", ".sls.age"}) {
    if (root.has_file(name + ending)) return name + ending;
  }
  return std::nullopt;
}

void add_file_tree(Stack& stack, const Folder& folder, const std::string& prefix) {
  for (const std::string& file : folder.files()) {
    const std::string path = folder.path_of(file);
    const Value bytes = stack.reader().file(path);
    if (stack.is_known(bytes)) stack.add_pillar(raw_part(path, path_from(prefix, file), bytes));
  }
}

PillarEnvironment::PillarEnvironment(Stack& stack, render::Variables seen, std::string name, std::vector<Folder> roots,
                                     std::string pipe)
    : stack_(stack), seen_(std::move(seen)), name_(std::move(name)), roots_(std::move(roots)), pipe_(std::move(pipe)) {
  seen_.folders.clear();
  // A pillar's imports come from its own folders, and never from the file roots.
  auto surroundings = std::make_shared<jinja::Surroundings>(*seen_.surroundings);
  surroundings->file_roots.clear();
  seen_.surroundings = std::move(surroundings);
  for (const Folder& root : roots_) seen_.folders.push_back(root.path());
}

std::optional<Data> PillarEnvironment::read(const Folder& root, const std::string& file, const Data& defaults) const {
  const render::Variables variables = seen_.with(names_of_place(name_, root, file)).with(defaults);
  render::Renderer renderer(stack_.runtime(), variables, stack_.reader());
  render::Input input = renderer.file(root.path_of(file));
  input.then = pipe_.empty() ? "jinja | yaml" : pipe_;
  return stack_.map_in(renderer.run(input), input.name);
}

std::optional<Data> PillarEnvironment::read_named(const Data& name) const {
  const std::optional<Found> found = find(name.text());
  if (!found) refuse_missing(name.text(), name.where());
  return read(*found->root, found->file);
}

std::optional<PillarEnvironment::Found> PillarEnvironment::find(const std::string& name) const {
  const std::string path = replace_all(name, ".", "/");
  for (const std::string& stem : {path, path + "/init"}) {
    for (const Folder& root : roots_) {
      if (std::optional<std::string> file = find_sls(root, stem)) return Found{&root, std::move(*file)};
    }
  }
  return std::nullopt;
}

std::vector<std::string> PillarEnvironment::names_like(const std::string& pattern) const {
  std::set<std::string> names;
  for (const Folder& root : roots_) {
    for (const std::string& file : root.files()) {
      const std::string name = name_of(file);
      const bool is_sls = render::without_pipe_endings(file).ends_with(".sls");
      if (is_sls && name != "top" && glob_matches(pattern, name)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

void PillarEnvironment::refuse_missing(const std::string& name, const Range& where) const {
  const std::string path = replace_all(name, ".", "/");
  const std::string wanted = name.starts_with('/') ? name.substr(1) : fmt::format("{0}.sls or {0}/init.sls", path);
  throw Error({.summary = "a pillar file does not exist",
               .where = where,
               .detail = fmt::format("the environment {} has no {} in {}", name_, wanted, join(seen_.folders, ", ")),
               .suggestion = suggest(name, names_like("*")),
               .hint = "add the file, or add ignore_missing: true to its target in the top file"});
}

void PillarEnvironment::add(const Data& entry, Missing missing) { add_all({entry.text(), entry.where()}, missing); }

void PillarEnvironment::add_raw(const Wanted& wanted, Missing missing) {
  const std::string file(trim(wanted.name, "/"));
  const std::string keys = path_from(replace_all(wanted.key, ":", "/"), file);
  for (const Folder& root : roots_) {
    if (root.has_folder(file)) return add_file_tree(stack_, root.inner(file), keys);
    if (!root.has_file(file)) continue;
    const Value bytes = stack_.reader().file(root.path_of(file));
    if (stack_.is_known(bytes)) stack_.add_pillar(raw_part(root.path_of(file), keys, bytes));
    return;
  }
  if (missing == Missing::kRefused) refuse_missing(wanted.name, wanted.where);
}

void PillarEnvironment::add_all(const Wanted& wanted, Missing missing) {
  if (wanted.name.starts_with('/')) return add_raw(wanted, missing);
  const std::vector<std::string> names = is_glob(wanted.name) ? names_like(wanted.name) : std::vector{wanted.name};
  bool is_found = false;
  for (const std::string& name : names) {
    const std::optional<Found> found = find(name);
    is_found = is_found || found;
    if (!found || (name != wanted.name && std::ranges::count(chain_, name) > 0)) continue;
    add_file({name, wanted.where, wanted.defaults, wanted.key}, *found);
  }
  if (!is_found && missing == Missing::kRefused) refuse_missing(wanted.name, wanted.where);
}

void PillarEnvironment::add_file(const Wanted& wanted, const Found& found) {
  if (std::ranges::count(chain_, wanted.name) > 0) {
    throw Error({.summary = "pillar files include each other",
                 .where = wanted.where,
                 .detail = fmt::format("{} -> {}", join(chain_, " -> "), wanted.name),
                 .hint = "move what they share to a file that includes neither"});
  }
  if (++files_read_ > kMostFiles)
    refuse_past_limit("a pillar includes too many files", kMostFiles, "files", wanted.where);
  if (chain_.size() >= limits::kNesting) {
    refuse_past_limit("a pillar's includes go too deep", limits::kNesting, "levels", wanted.where);
  }
  try {
    std::optional<Data> map = read(*found.root, found.file, wanted.defaults);
    if (!map) return;
    if (const std::optional<Data> includes = map->find("include")) {
      add_includes(*includes, wanted, found);
      map = without_includes(*map);
    }
    stack_.add_pillar({nested(split(wanted.key, ":"), *map), found.root->path_of(found.file)});
  } catch (Error& error) {
    if (error.cause() != Cause::kLimit && wanted.where) error.note("reached from " + wanted.where.place());
    throw;
  }
}

void PillarEnvironment::add_includes(const Data& includes, const Wanted& outer, const Found& found) {
  if (!includes.is_list() && !includes.is_null()) {
    throw Error(
        {.summary = "include is not a list", .where = includes.where(), .hint = "write it like include: [common]"});
  }
  chain_.push_back(outer.name);
  for (const Data& item : includes.items()) {
    for (const auto& [name, options] : item.is_map() ? item.members() : std::vector<vars::Member>{{item, {}}}) {
      const Data key = options.find("key").value_or(Data());
      add_all({.name = absolute_name(name.text(), found.file),
               .where = name.where(),
               .defaults = options.find("defaults").value_or(Data()),
               .key = key.is_null() ? outer.key : fmt::format("{}:{}", outer.key, key.text())},
              Missing::kRefused);
    }
  }
  chain_.pop_back();
}

}  // namespace inlay::data::salt
