#include "project/exec_values.h"

#include <algorithm>

#include "config/blocks.h"
#include "exec/exec.h"
#include "hcl/hcl.h"

namespace inlay::project {
namespace {

/// Merges maps and skips nulls. A later map wins.
Value merged(const std::vector<Value>& layers) {
  std::vector<Entry> entries;
  for (const Value& layer : layers) {
    if (layer.is_pending()) return layer;
    if (layer.is_map()) entries.insert(entries.end(), layer.entries().begin(), layer.entries().end());
  }
  return Value::map(std::move(entries));
}

/// The shell takes one pair of quotes off, so plain text often arrives with none.
void explain_quoting(Error& error) {
  const Range& where = error.first().where;
  if (!where || !where.file->name().starts_with("<-export")) return;
  if (where.file->text().find_first_of("\"(") != std::string::npos) return;
  error.note(R"(the value is an expression: write plain text like -export 'MODE="debug"')");
}

}  // namespace

ExecValues::ExecValues(Session& session, ExecOptions options)
    : trusted_functions_(session.trusted_functions()),
      env_files_(std::move(options.env_files)),
      block_(*session.configuration().root().block("exec")),
      templating_(session, std::move(options.data)),
      variables_(parse_exports(options.exports, "export")),
      files_(parse_exports(options.file_exports, "export-file")) {}

std::vector<ExecValues::Export> ExecValues::parse_exports(const std::vector<std::string>& given,
                                                          std::string_view flag) {
  std::vector<Export> exports;
  for (const std::string& text : given) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) {
      throw Error({.summary = "a variable to export has no = in it",
                   .hint = R"(write it like -export 'TOKEN=vault("secret/app", "token")')"});
    }
    const std::string name = text.substr(0, equals);
    try {
      exports.push_back(
          {name, hcl::parse_expression(make_source(fmt::format("<-{} {}>", flag, name), text.substr(equals + 1)))});
    } catch (Error& error) {
      explain_quoting(error);
      throw;
    }
  }
  return exports;
}

std::vector<Value> ExecValues::read_files(const std::vector<std::string>& paths, const Range& where, Reader& reader) {
  render::Renderer renderer(templating_.runtime(), {}, reader);
  std::vector<Value> maps;
  maps.reserve(paths.size());
  for (const std::string& path : paths) {
    const auto kept = streams_.find(path);
    const render::Input input =
        kept != streams_.end() ? kept->second : renderer.file(path == "-" ? "/dev/stdin" : path, "", where);
    if (input.kind == render::Input::Kind::kStream) streams_.emplace(path, input);
    maps.push_back(exec::read_env_file(renderer, input));
  }
  return maps;
}

Value ExecValues::render_templates(Reader& reader) {
  render::Renderer renderer(templating_.runtime(), {}, reader);
  std::vector<Entry> variables;
  for (const config::MergedBlock& block : block_.blocks("env_template")) {
    const std::string source = block.text("source");
    const std::optional<config::Setting> content = block.setting("content");
    if (source.empty() == !content) {
      throw Error({.summary = "an env_template has both source and content, or neither",
                   .where = block.where(),
                   .hint = "give it one of them"});
    }
    render::Input input = content ? render::Input{.name = fmt::format("the env_template {}", block.label()),
                                                  .text = content->evaluate(reader),
                                                  .pipe = "consul-template",
                                                  .where = block.where()}
                                  : renderer.file(source, "consul-template", block.where());
    if (std::string left = block.text("left_delimiter"); !left.empty()) input.delimiters.left = std::move(left);
    if (std::string right = block.text("right_delimiter"); !right.empty()) input.delimiters.right = std::move(right);
    input.restrictions = config::restrictions_of(block);
    variables.push_back({block.label(), renderer.render(input)});
  }
  const bool is_pending = std::ranges::any_of(variables, &Value::is_pending, &Entry::value);
  return is_pending ? Value::pending() : Value::map(std::move(variables));
}

Value ExecValues::evaluate(Reader& reader) {
  // The layers of data may need keys, so they are loaded only if they are used, or to check -env.
  std::optional<render::Renderer> renderer;
  const auto load = [&] {
    if (!renderer)
      renderer.emplace(templating_.runtime(), templating_.load(templating_.chosen_host(), reader).variables, reader);
  };
  if (templating_.options().env) load();
  const auto names = [&](std::string_view name, std::span<const std::string> keys, const Context& context) {
    load();
    return renderer->hcl_options().names(name, keys, context);
  };
  const render::Runtime& runtime = templating_.runtime();
  hcl::Evaluator evaluator(runtime.module(), runtime.functions(), reader, {.names = names});
  hcl::Evaluator block_evaluator(runtime.module(), trusted_functions_, reader, {.names = names});

  const auto of_block = [&](std::string_view key) {
    const std::optional<config::Setting> setting = block_.setting(key);
    return setting ? setting->evaluate(block_evaluator) : Value();
  };
  const auto of_flags = [&](const std::vector<Export>& exports) {
    std::vector<Entry> entries;
    entries.reserve(exports.size());
    try {
      for (const auto& [name, value] : exports)
        entries.push_back({name, evaluator.evaluate_as(Type::string(), *value)});
    } catch (Error& error) {
      explain_quoting(error);
      throw;
    }
    return Value::map(std::move(entries));
  };
  const std::optional<config::Setting> paths = block_.setting("env_from");
  const Value env =
      merged({merged(read_files(block_.texts("env_from"), paths ? paths->where() : Range(), reader)), of_block("env"),
              render_templates(reader), merged(read_files(env_files_, {}, reader)), of_flags(variables_)});
  return Value::map({{"env", env}, {"files", merged({of_block("files"), of_flags(files_)})}});
}

}  // namespace inlay::project
