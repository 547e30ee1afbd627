#include "config/blocks.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/suggest.h"
#include "config/reader.h"
#include "formats/go/duration.h"
#include "formats/json.h"
#include "hcl/module.h"
#include "layers/layers.h"
#include "layers/schema.h"

namespace inlay::config {
namespace {

/// A path that uses an unset variable takes the place of `key`, so that it fails only when that key is needed.
std::string key_path(const MergedBlock& block, std::string_view name, std::optional<Setting>& key) {
  const std::optional<Setting> path = block.setting(name);
  if (!path || !path->unset_variable()) return block.text(name);
  if (!key) key = path;
  return "";
}

std::vector<DataBlock::Path> paths_of(const MergedBlock& block, std::string_view key) {
  std::vector<DataBlock::Path> paths;
  const std::optional<Setting> setting = block.setting(key);
  const std::string folder = setting ? setting->folder() : "";
  for (const std::string& path : block.texts(key)) {
    const bool is_inside = !folder.empty() && path.starts_with(folder + "/");
    paths.push_back({path, is_inside ? path.substr(folder.size() + 1) : path});
  }
  return paths;
}

void refuse_repeats(const Node& block, const Layers& layers) {
  const std::vector<Origin>& openings = block.openings();
  for (size_t i = 1; i < openings.size(); ++i) {
    if (!openings[i - 1].where || !openings[i].where) continue;
    if (layers.file_of(openings[i - 1].turn).path != layers.file_of(openings[i].turn).path) continue;
    throw Error({.summary = "two file blocks have the same label",
                 .where = openings[i].where,
                 .detail = "the other is at " + openings[i - 1].where.place(),
                 .hint = "to give other hosts other content, choose two labels and set path in both"});
  }
}

using namespace std::chrono_literals;

[[noreturn]] void refuse_watch_setting(const Setting& setting, std::string_view key, std::string_view wanted) {
  throw Error({.summary = "a setting of watch is not valid",
               .where = setting.where(),
               .detail = fmt::format("{}, from {}, must be {}", key, setting.origin(), wanted),
               .hint = "correct it, or leave it out for the default"});
}

std::optional<std::chrono::nanoseconds> duration(const MergedBlock& block, std::string_view key,
                                                 std::chrono::nanoseconds least) {
  const std::optional<Setting> setting = block.setting(key);
  if (!setting) return std::nullopt;
  const auto given = formats::parse_duration(block.text(key));
  if (!given || *given < least || *given > 24h) {
    refuse_watch_setting(*setting, key, fmt::format("from {} to 24h", formats::duration_text(least)));
  }
  return given;
}

/// Reads a key that takes one of two words, of which `first` is the default.
template <typename Enum>
Enum choice(const MergedBlock& block, std::string_view key, std::string_view first, std::string_view second) {
  const std::optional<Setting> setting = block.setting(key);
  if (!setting || block.text(key) == first) return Enum(0);
  if (block.text(key) == second) return Enum(1);
  refuse_watch_setting(*setting, key, fmt::format("\"{}\" or \"{}\"", first, second));
}

}  // namespace

std::vector<KeyBlock> key_blocks(const Configuration& configuration) {
  std::vector<KeyBlock> keys;
  for (const MergedBlock& block : configuration.root().blocks("key")) {
    KeyBlock& key = keys.emplace_back(KeyBlock{.id = block.label(),
                                               .where = block.where(),
                                               .password = block.setting("password"),
                                               .identity = block.setting("identity")});
    key.password_file = key_path(block, "password_file", key.password);
    key.identity_file = key_path(block, "identity_file", key.identity);
  }
  return keys;
}

std::vector<HostBlock> host_blocks(const Configuration& configuration) {
  std::vector<HostBlock> hosts;
  for (const MergedBlock& block : configuration.root().blocks("host")) {
    hosts.push_back({.name = block.label(),
                     .where = block.where(),
                     .groups = block.texts("groups"),
                     .env = block.text("env"),
                     .recipient = block.text("recipient"),
                     .vars = block.setting("vars"),
                     .grains = block.setting("grains")});
  }
  return hosts;
}

std::vector<DataBlock> data_blocks(const Configuration& configuration) {
  std::vector<DataBlock> all;
  for (const MergedBlock& block : configuration.root().blocks("data")) {
    all.push_back({.where = block.where(),
                   .role = block.text("role"),
                   .inventories = paths_of(block, "inventory"),
                   .playbook_dir = block.text("playbook_dir"),
                   .facts = block.text("facts"),
                   .file_roots = block.texts("file_roots"),
                   .pillar = block.text("pillar"),
                   .saltenv = block.text("saltenv"),
                   .grains = block.text("grains"),
                   .paths = paths_of(block, "paths"),
                   .pipe = block.text("pipe"),
                   .values = block.setting("values"),
                   .hosts = block.texts("hosts"),
                   .groups = block.texts("groups"),
                   .envs = block.texts("env")});
  }
  return all;
}

std::vector<StageBlock> stage_blocks(const Configuration& configuration) {
  std::vector<StageBlock> stages;
  for (const MergedBlock& block : configuration.root().blocks("stage")) {
    const std::optional<Setting> command = block.setting("command");
    if (!command || block.texts("command").empty()) {
      throw Error({.summary = "a stage has no command",
                   .where = block.where(),
                   .hint = R"(add one, like command = ["gunzip"])"});
    }
    const std::chrono::nanoseconds timeout =
        formats::parse_duration(block.text("timeout")).value_or(std::chrono::nanoseconds());
    stages.push_back({.name = block.label(),
                      .where = block.where(),
                      .command = block.texts("command"),
                      .folder = command->folder(),
                      .timeout = std::chrono::ceil<std::chrono::milliseconds>(timeout),
                      .secrecy = block.is_true("sensitive") ? Secrecy::kSecret : Secrecy::kPublic});
  }
  return stages;
}

std::vector<MergedBlock> file_blocks(const Configuration& configuration) {
  if (const Node* all = configuration.layers().root->find("file")) {
    for (const auto& block : all->children()) refuse_repeats(*block, configuration.layers());
  }
  return configuration.root().blocks("file");
}

gotpl::Restrictions restrictions_of(const MergedBlock& block) {
  return {block.texts("deny_functions"), block.text("sandbox"), block.is_true("strict_keys")};
}

std::string JobsBlock::secrets() const {
  static constexpr std::array kModes = {"variables", "cluster", "inline"};
  std::string mode = settings.text("secrets");
  if (mode.empty() || std::ranges::count(kModes, mode) > 0) return mode;
  throw Error({.summary = "unknown way to deliver secrets",
               .where = settings.setting("secrets")->where(),
               .suggestion = suggest(mode, kModes),
               .hint = "choose variables, cluster or inline"});
}

hcl::VariableInputs JobsBlock::variables() const {
  hcl::VariableInputs inputs{.sensitive = settings.texts("sensitive_vars")};
  for (const std::string& path : settings.texts("var_files")) {
    inputs.files.push_back(locating(settings.setting("var_files")->where(), [&] { return read_source(path); }));
  }
  const std::optional<Setting> vars = settings.setting("vars");
  if (!vars) return inputs;
  const Value values = vars->constant();
  for (const Entry& entry : values.entries()) {
    if (entry.value.has_secret()) inputs.sensitive.push_back(entry.key);
  }
  inputs.files.push_back(make_source(fmt::format("<vars at {}>", vars->origin()), formats::to_json(values.revealed())));
  return inputs;
}

std::vector<JobsBlock> jobs_blocks(const Configuration& configuration) {
  return vector_of<JobsBlock>(configuration.root().blocks("jobs"), [](const MergedBlock& block) {
    return JobsBlock{block.label(), block.where() ? folder_of(block.where().file->name()) : "", block.where(), block};
  });
}

WatchSettings watch_settings(const Configuration& configuration) {
  WatchSettings settings{.gather = 250ms, .gather_max = 1s, .poll = 30s, .max_queries = 32};
  const std::optional<MergedBlock> block = configuration.root().block("watch");
  if (!block) return settings;
  settings.gather = duration(*block, "gather", 0s).value_or(settings.gather);
  settings.gather_max = duration(*block, "gather_max", settings.gather).value_or(4 * settings.gather);
  settings.poll = duration(*block, "poll", 100ms).value_or(settings.poll);
  if (const std::optional<Setting> most = block->setting("max_queries")) {
    if (most->constant().as_integer() < 0) refuse_watch_setting(*most, "max_queries", "0 or more");
    settings.max_queries = static_cast<size_t>(most->constant().as_integer());
  }
  settings.listen = block->text("listen");
  settings.log_format = choice<WatchSettings::LogFormat>(*block, "log_format", "text", "json");
  settings.leases_on_exit = choice<WatchSettings::LeasesOnExit>(*block, "leases_on_exit", "keep", "revoke");
  for (auto [key, signal] :
       {std::pair("reload_signal", &settings.reload_signal), {"stop_signal", &settings.stop_signal}}) {
    if (const std::optional<Setting> setting = block->setting(key)) *signal = {block->text(key), setting->where()};
  }
  settings.pid_file = block->text("pid_file");
  settings.exit_on_failure = duration(*block, "exit_on_failure", 0s);
  return settings;
}

}  // namespace inlay::config
