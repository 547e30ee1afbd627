#include "project/templating.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "config/blocks.h"
#include "data/ansible/inventory_sources.h"
#include "formats/unicode.h"
#include "jinja/surroundings.h"

namespace inlay::project {
namespace {

std::function<Value(Reader&)> reading(const std::optional<config::Setting>& setting) {
  if (!setting) return {};
  return [values = *setting](Reader& reader) { return values.evaluate(reader); };
}

std::vector<render::Program> programs_of(const config::Configuration& configuration) {
  return vector_of<render::Program>(config::stage_blocks(configuration), [&](const config::StageBlock& block) {
    return render::Program{block.name, block.command, block.folder, block.timeout, block.secrecy, block.where};
  });
}

std::vector<data::Host> hosts_of(const config::Configuration& configuration) {
  return vector_of<data::Host>(config::host_blocks(configuration), [&](const config::HostBlock& block) {
    return data::Host{block.name,          block.groups,          block.env,  block.recipient,
                      reading(block.vars), reading(block.grains), block.where};
  });
}

void add_layers(std::vector<data::Layer>& layers, const config::DataBlock& block) {
  const auto add = [&](data::Layer layer) {
    layer.target = {block.hosts, block.groups, block.envs};
    layer.where = block.where;
    layers.push_back(std::move(layer));
  };
  if (!block.grains.empty()) add({data::Layer::Kind::kGrains, block.grains});
  for (const auto& [path, as_written] : block.inventories) add({data::Layer::Kind::kInventory, path, as_written});
  if (!block.playbook_dir.empty()) add({data::Layer::Kind::kPlaybook, block.playbook_dir});
  if (!block.facts.empty()) add({data::Layer::Kind::kFacts, block.facts});
  if (!block.role.empty()) add({data::Layer::Kind::kRole, block.role});
  for (const std::string& path : block.file_roots) add({data::Layer::Kind::kFileRoots, path});
  if (!block.pillar.empty()) add({data::Layer::Kind::kPillar, block.pillar, block.saltenv, block.pipe});
  for (const auto& [path, as_written] : block.paths) add({data::Layer::Kind::kPath, path, as_written, block.pipe});
  if (block.values) add({.kind = data::Layer::Kind::kValues, .values = reading(block.values)});
}

std::vector<data::Layer> layers_of(const std::vector<data::Layer>& given, const config::Configuration& configuration) {
  std::vector<data::Layer> layers;
  for (const config::DataBlock& block : config::data_blocks(configuration)) add_layers(layers, block);
  layers.insert(layers.end(), given.begin(), given.end());
  return layers;
}

/// `-var` and `-var-file`. A variable that the configuration declares has its type and its mark from there.
Value given_variables(const hcl::VariableInputs& inputs, const hcl::Module& declared) {
  const hcl::Module given({}, inputs);
  std::vector<Entry> entries;
  for (const auto& [name, value] : given.variables().entries()) {
    const Value* typed = declared.variables().find(name);
    entries.push_back({name, typed != nullptr ? *typed : value});
  }
  return Value::map(std::move(entries));
}

/// Gives the file that a `salt://` address stands for, and any other path as it is.
std::string local_path(const std::string& path, const render::Variables& variables) {
  std::string_view inside = path;
  if (!skip_prefix(inside, "salt://")) return path;
  for (const std::string& root : variables.surroundings->file_roots) {
    if (std::string found = path_from(root, inside); ::access(found.c_str(), F_OK) == 0) return found;
  }
  throw Error({.summary = "no file root has this file",
               .detail = path,
               .hint = "name the folder that holds it with -file-roots"});
}

}  // namespace

Templating::Templating(Session& session, DataOptions options)
    : session_(session),
      options_(std::move(options)),
      runtime_(session.functions(), session.configuration().module(), programs_of(session.configuration())),
      hosts_(hosts_of(session.configuration())),
      layers_(layers_of(options_.layers, session.configuration())),
      inventories_(std::make_unique<data::ansible::InventorySources>(
          runtime_, hosts_, [&session](const Diagnostic& warning) { session.warn(warning); })),
      given_variables_(given_variables(options_.variables, session.configuration().module())) {
  for (const data::Host& block : hosts_) hosts_by_name_.try_emplace(block.name, &block);
  if (const std::optional<std::string>& pipe = options_.pipe) runtime_.stages().parse(*pipe);
  for (const data::Layer& layer : layers_) {
    if (!layer.pipe.empty()) runtime_.stages().parse(layer.pipe, layer.where);
  }
  if (const std::optional<std::string>& env = options_.env) {
    env_is_accepted_ = std::ranges::count(hosts_, *env, &data::Host::env) > 0 && !env->empty();
  }
}

Templating::~Templating() = default;

data::Host Templating::host(const std::string& name) const {
  const auto block = hosts_by_name_.find(name);
  data::Host host = block != hosts_by_name_.end() ? *block->second : data::Host{.name = name};
  for (const std::string& group : options_.groups) {
    if (std::ranges::count(host.groups, group) == 0) host.groups.push_back(group);
  }
  host.env = options_.env.value_or(host.env);
  return host;
}

data::Host Templating::chosen_host() const { return host(options_.host.value_or("")); }

data::HostData Templating::load(const data::Host& host, Reader& reader) {
  const std::optional<data::ansible::InventoryReading> reading = read_inventory(host.name, reader);
  const data::Host whole = reading && !host.is_in_inventory ? placed(host, reader) : host;
  data::HostData loaded = load_data(layers_, reading ? &*reading : nullptr, given_variables_, whole, runtime_, reader);
  const std::optional<std::string>& env = options_.env;
  if (!env || env_is_accepted_ || loaded.knows_env || !loaded.variables.unresolved.is_null()) return loaded;
  throw Error(
      {.summary = "-env matches nothing",
       .detail = fmt::format("no role has vars/{0}.yml, and no pillar or block has the environment \"{0}\"", *env),
       .hint = "check its spelling, or leave -env out"});
}

Value Templating::render_file(const std::string& path, Reader& reader) {
  render::Renderer renderer(runtime_, load(chosen_host(), reader).variables, reader);
  const std::string pipe = options_.pipe.value_or("");
  if (path == "-" && standard_input_.is_null()) standard_input_ = Value::text(read_source(path)->bytes());
  const render::Input input = path == "-"
                                  ? render::Input{"<stdin>", standard_input_, render::Input::Kind::kStream, pipe}
                                  : renderer.file(local_path(path, renderer.variables()), pipe);
  Value result = renderer.render(input);
  if (pipe.empty() && result.is_text() && result.as_text() == input.text.as_text()) check_unrendered(input);
  return result;
}

/// On standard output the user sees what came of it. With `-out` it would replace a working file.
void Templating::check_unrendered(const render::Input& input) const {
  const std::string& text = input.text.as_text();
  const bool looks_like_template = text.find("{{") != std::string::npos || text.find("${") != std::string::npos;
  if (!looks_like_template || !formats::is_utf8(text) || render::without_pipe_endings(input.name) != input.name) return;
  constexpr Literal kNamePipe =
      "render it with -pipe jinja, hcl or consul-template; -pipe raw says that you want it unchanged";
  if (options_.writes_a_file) {
    throw Error({.summary = "the file looks like a template, but its name calls for no stage",
                 .detail = input.name,
                 .hint = kNamePipe});
  }
  session_.warn({.summary = "the file's name calls for no stage, so it is passed on as it is", .hint = kNamePipe});
}

}  // namespace inlay::project
