#include "data/salt/salt.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/file.h"
#include "base/strings.h"
#include "data/salt/sls.h"

namespace inlay::data::salt {
namespace {

using vars::Data;

constexpr const char* kBase = "base";

/// A folder of a pillar.
struct PillarRoot {
  /// `env` is empty for a folder that was given without one, which serves whichever is chosen.
  std::string env;
  Folder folder;
  std::string pipe;
};

/// A target of a top file, with what stands under it.
struct Assignment {
  std::string env;
  /// The one whose top file has it.
  const PillarRoot* root;
  Data target;
  std::string matcher = "compound";
  long order = 0;
  Missing missing = Missing::kRefused;
  std::vector<Data> entries;
};

bool is_file_tree(const Folder& folder) { return folder.has_folder("hosts") || folder.has_folder("nodegroups"); }

/// A folder with no top file of its own may hold one folder for each environment.
void add_roots(std::vector<PillarRoot>& roots, const Layer& layer, Reader& reader) {
  const Folder folder(layer.path, reader);
  if (!is_folder(layer.path)) {
    throw Error({.summary = "the pillar's folder does not exist",
                 .where = layer.where,
                 .detail = layer.path,
                 .hint = "check the path of -pillar, or of pillar in the data block"});
  }
  const size_t before = roots.size();
  if (layer.name.empty() && !find_sls(folder, "top") && !is_file_tree(folder)) {
    for (const std::string& name : folder.names()) {
      if (find_sls(folder.inner(name), "top")) roots.push_back({name, folder.inner(name), layer.pipe});
    }
  }
  if (roots.size() == before) roots.push_back({layer.name, folder, layer.pipe});
}

void read_option(Assignment& assignment, const vars::Member& option) {
  const std::string name = option.key.text();
  const std::string value = option.value.text();
  if (name == "match") {
    assignment.matcher = value;
  } else if (name == "ignore_missing") {
    assignment.missing = value == "True" ? Missing::kIgnored : Missing::kRefused;
  } else if (name != "order" ||
             std::from_chars(value.data(), value.data() + value.size(), assignment.order).ec != std::errc()) {
    throw Error({.summary = "not an option of a target",
                 .where = option.key.where(),
                 .hint = "a target takes match: NAME, order: NUMBER and ignore_missing: true"});
  }
}

Assignment read_assignment(const std::string& env, const PillarRoot& root, const vars::Member& target) {
  if (target.value.is_map()) {
    throw Error({.summary = "a target does not hold a list",
                 .where = target.key.where(),
                 .hint = "write each file on a line of its own, after a -"});
  }
  Assignment assignment{env, &root, target.key};
  const bool is_one = !target.value.is_list() && !target.value.is_null();
  for (const Data& item : is_one ? std::vector{target.value} : target.value.items()) {
    if (!item.is_map()) assignment.entries.push_back(item);
    for (const vars::Member& option : item.members()) read_option(assignment, option);
  }
  return assignment;
}

class Pillar {
 public:
  Pillar(Stack& stack, std::span<const Layer* const> layers) : stack_(stack), seen_(stack.variables()) {
    for (const Layer* layer : layers) add_roots(roots_, *layer, stack.reader());
    std::ranges::stable_partition(roots_, [](const PillarRoot& root) { return root.env.empty() || root.env == kBase; });
  }

  void add() {
    const auto is_usable = [](const PillarRoot& root) {
      return find_sls(root.folder, "top") || is_file_tree(root.folder);
    };
    if (std::ranges::none_of(roots_, is_usable)) {
      throw Error({.summary = "the pillar has no top.sls",
                   .detail = roots_.front().folder.path(),
                   .hint = "name the folder that holds top.sls, or the hosts and nodegroups of a file_tree"});
    }
    read_tops();
    choose_env();
    std::ranges::stable_sort(assignments_, {}, &Assignment::order);
    for (const std::string& env : envs_) add_env(env);
    for (const PillarRoot& root : roots_) {
      if (!is_chosen(root.env) && !root.env.empty()) continue;
      stack_.search(root.folder.path());
      add_file_trees(root);
    }
    if (!has_matched_ && has_targets() && !is_undecided_ && stack_.host().name.empty()) {
      stack_.leave_pillar_gap({.summary = "nothing in the pillar applies, since no host is named",
                               .detail = roots_.front().folder.path(),
                               .hint = "name the minion with -host",
                               .cause = Cause::kMistake});
    }
  }

 private:
  const std::string& wanted_env() const { return stack_.host().env; }
  bool has_targets() const {
    return !assignments_.empty() || std::ranges::any_of(roots_, is_file_tree, &PillarRoot::folder);
  }
  bool is_chosen(const std::string& env) const { return chosen_.empty() || env == chosen_; }

  /// `own` comes first among the folders.
  PillarEnvironment environment(const std::string& env, const PillarRoot& own) const {
    std::vector<Folder> folders;
    for (const PillarRoot& root : roots_) {
      if (root.env != env && !root.env.empty()) continue;
      folders.insert(&root == &own ? folders.begin() : folders.end(), root.folder);
      if (root.env.empty() && root.folder.has_folder(env)) folders.push_back(root.folder.inner(env));
    }
    const auto first = std::ranges::find(roots_, env, &PillarRoot::env);
    return {stack_, seen_, env, std::move(folders), first != roots_.end() ? first->pipe : own.pipe};
  }

  /// As in Salt, an environment that is asked for and has a top file hears of no other's.
  void read_tops() {
    const auto is_wanted = [&](const PillarRoot& root) {
      return !root.env.empty() && root.env == wanted_env() && find_sls(root.folder, "top");
    };
    const bool has_own_top = std::ranges::any_of(roots_, is_wanted);
    for (const PillarRoot& root : roots_) {
      const std::optional<std::string> file = find_sls(root.folder, "top");
      const bool is_foreign = !wanted_env().empty() && !root.env.empty() && root.env != wanted_env();
      if (!file || (is_foreign && (has_own_top || root.env != kBase))) continue;
      const std::string own = !root.env.empty() ? root.env : wanted_env();
      const PillarEnvironment files = environment(own.empty() ? kBase : own, root);
      std::set<std::string> included = {"top"};
      read_top(files.read(root.folder, *file), root, files, included);
    }
  }

  void read_top(const std::optional<Data>& top, const PillarRoot& root, const PillarEnvironment& files,
                std::set<std::string>& included) {
    if (!top) return;
    for (const auto& [name, targets] : top->members()) {
      if (name.text() != "include") read_section(name, targets, root);
    }
    for (const Data& name : top->find("include").value_or(Data()).items()) {
      if (included.insert(name.text()).second) read_top(files.read_named(name), root, files, included);
    }
  }

  void read_section(const Data& name, const Data& targets, const PillarRoot& root) {
    if (!targets.is_map() && !targets.is_null()) {
      throw Error({.summary = "an environment of the top file does not hold targets",
                   .where = name.where(),
                   .hint = "write it like base: {'*': [common]}"});
    }
    const std::string env = name.text();
    if (std::ranges::count(envs_, env) == 0) envs_.push_back(env);
    const auto earlier = static_cast<std::ptrdiff_t>(assignments_.size());
    for (const vars::Member& target : targets.members()) {
      const auto is_replaced = [&](const Assignment& old) {
        const bool is_another_tree = old.root != &root && old.root->env == root.env;
        return old.env == env && !is_another_tree && old.target.text() == target.key.text();
      };
      Assignment assignment = read_assignment(env, root, target);
      const auto old = std::find_if(assignments_.begin(), assignments_.begin() + earlier, is_replaced);
      if (old == assignments_.begin() + earlier) {
        assignments_.push_back(std::move(assignment));
      } else {
        *old = std::move(assignment);
      }
    }
  }

  /// A host whose environment the pillar lacks gets `base`, never the mix of all the others.
  void choose_env() {
    if (wanted_env().empty()) return;
    const bool is_known =
        std::ranges::count(envs_, wanted_env()) + std::ranges::count(roots_, wanted_env(), &PillarRoot::env) > 0;
    if (is_known) stack_.note_env();
    chosen_ = is_known ? wanted_env() : kBase;
  }

  void add_env(const std::string& env) {
    const bool has_folder = std::ranges::any_of(roots_, [&](const PillarRoot& root) {
      return root.env == env || (root.env.empty() && (env == kBase || env == chosen_ || envs_.size() == 1));
    });
    if (!is_chosen(env) || !has_folder) return;
    std::set<std::pair<const PillarRoot*, std::string>> added;
    for (const Assignment& assignment : assignments_) {
      if (assignment.env != env || !is_for_host(assignment)) continue;
      has_matched_ = true;
      PillarEnvironment files = environment(env, *assignment.root);
      for (const Data& entry : assignment.entries) {
        if (added.emplace(assignment.root, entry.text()).second) files.add(entry, assignment.missing);
      }
    }
  }

  bool is_for_host(const Assignment& assignment) {
    const auto evaluate = [&](const Data& data) {
      Value value = render::Renderer(stack_.runtime(), seen_, stack_.reader()).evaluate(data);
      is_undecided_ = !stack_.is_known(value) || is_undecided_;
      return value;
    };
    try {
      const Minion minion{stack_.host(), *seen_.salt_names.find("grains"), stack_.has_grains(), seen_.data, evaluate};
      return matches(assignment.matcher, assignment.target.text(), minion) && !is_undecided_;
    } catch (Error& error) {
      error.locate(assignment.target.where());
      throw;
    }
  }

  void add_file_trees(const PillarRoot& root) {
    std::vector<std::string> paths;
    paths.reserve(stack_.host().groups.size() + 1);
    for (const std::string& group : stack_.host().groups) paths.push_back("nodegroups/" + group);
    std::ranges::sort(paths);
    paths.push_back("hosts/" + stack_.host().name);
    for (const std::string& path : paths) {
      if (!root.folder.has_folder(path)) continue;
      const Folder tree = root.folder.inner(path);
      // Beside a top file, `hosts/web1/init.sls` is a pillar file like any other.
      const auto is_sls = [](const std::string& file) { return file.ends_with(".sls"); };
      if (find_sls(root.folder, "top") && std::ranges::any_of(tree.files(), is_sls)) continue;
      has_matched_ = true;
      add_file_tree(stack_, tree);
    }
  }

  Stack& stack_;
  render::Variables seen_;
  std::vector<PillarRoot> roots_;
  /// `envs_` holds the environments of the top files, in the order in which they first appear.
  std::vector<std::string> envs_;
  std::vector<Assignment> assignments_;
  /// `chosen_` is empty when all environments count.
  std::string chosen_;
  /// `is_undecided_` says whether a target has turned on a value that is not known yet.
  bool is_undecided_ = false;
  bool has_matched_ = false;
};

bool has_own_id(const vars::Member& minion) {
  const std::optional<Data> id = minion.value.find("id");
  return id && id->text() == minion.key.text();
}

}  // namespace

void add_pillars(Stack& stack, std::span<const Layer* const> layers) { Pillar(stack, layers).add(); }

void add_pillar_file(Stack& stack, const Layer& layer) {
  const std::string env = stack.host().env.empty() ? kBase : stack.host().env;
  PillarEnvironment(stack, stack.variables(), env, {Folder(folder_of(layer.path), stack.reader())}, layer.pipe)
      .add_file(std::string(last_name(layer.path)));
}

void add_context(Stack& stack, const Layer& layer) {
  render::Renderer renderer(stack.runtime(), stack.variables(), stack.reader());
  render::Input input = renderer.file(layer.path, layer.pipe, layer.where);
  input.then = "jinja | yaml";
  for (const auto& [name, value] : stack.map_in(renderer.run(input), layer.path).value_or(Data()).members())
    stack.supply(name.text(), value);
}

std::optional<Data> read_grains(Stack& stack, const Layer& layer) {
  render::Renderer renderer(stack.runtime(), {.dialect = vars::Dialect::kSalt}, stack.reader());
  render::Input input = renderer.file(layer.path, "", layer.where);
  input.then = render::ending_of(render::without_pipe_endings(layer.path)) == ".json" ? "json" : "yaml";
  std::optional<Data> grains = stack.map_in(renderer.run(input), layer.path);
  if (!grains || grains->members().empty()) return grains;
  const auto minions = grains->members();
  if (minions.size() == 1 && minions.front().key.text() == "local" && minions.front().value.is_map())
    return minions.front().value;
  const auto is_minion = [](const vars::Member& one) {
    return one.value.is_map() ? has_own_id(one) : one.value.text().starts_with("Minion did not return");
  };
  const std::optional<Data> id = grains->find("id");
  if ((id && !id->is_map()) || !std::ranges::any_of(minions, is_minion)) return grains;
  // A master prints each minion's grains under its id.
  if (const std::optional<Data> own = grains->find(stack.host().name); own && own->is_map()) return own;
  throw Error({.summary = "the grains are those of other minions",
               .where = layer.where,
               .detail = layer.path,
               .hint = "name a minion of that file with -host, and check that it answered when the file was made"});
}

}  // namespace inlay::data::salt
