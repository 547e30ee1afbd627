// Turns templates and sinks into `file` blocks, and checks them before anything is read.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/credential_name.h"
#include "base/file.h"
#include "base/strings.h"
#include "ct_config/blocks.h"
#include "gotpl/functions/functions.h"
#include "gotpl/syntax.h"

namespace inlay::ct_config {
namespace {

/// The functions whose answers are secret whatever they are asked for.
constexpr std::string_view kSecretFunctions[] = {"secret", "pkiCert", "nomadVar", "caLeaf", "plugin"};

std::string first_set(std::string preferred, std::string other) {
  return preferred.empty() ? std::move(other) : std::move(preferred);
}

/// A label that ends in a slash, or starts with `~`, would mean something else to inlay.
std::string label_of(const ToolSetting& block, std::string_view key) {
  const std::string path = block.text(key);
  if (path.empty() || path.ends_with('/')) throw Error(not_valid(block, fmt::format("given a file as its {}", key)));
  return path.starts_with('~') ? "./" + path : path;
}

void write_command(const Converter& converter, const ToolSetting& from, BlockText& file) {
  const std::vector<std::string> argv =
      argv_of(from.list(from.list("exec.command").empty() ? "command" : "exec.command"));
  if (argv.empty()) return;
  file.set_list("on_change", argv);
  // With a timeout of 0, consul-template lets a command run for as long as it likes.
  const std::string timeout = first_set(from.text("exec.timeout"), first_set(from.text("command_timeout"), "30s"));
  file.set_text("timeout", timeout == "0s" ? "87600h" : timeout);

  const EnvRules rules(from.find("exec.env"));
  std::map<std::string, std::string> variables = rules.custom;
  variables.merge(server_variables(converter));
  const std::map<std::string, std::string> entries = entries_for(variables, rules.origin, "command_env", file);
  if (!entries.empty()) file.set_expression("command_env", map_text(entries));
  if (rules.pristine || !rules.allowed.empty())
    file.set_expression("inherit_env", list_text(rules.pristine ? std::vector<std::string>() : rules.allowed));
  file.set_list("drop_env", rules.denied);
}

void write_file(const Converter& converter, const ToolSetting& from) {
  Conversion& result = converter.result;
  const bool needs_none = converter.run.dry && from.text("destination").empty();
  const std::string label =
      needs_none ? fmt::format("{}{}", kNoDestination, result.files.size()) : label_of(from, "destination");
  BlockText file(result, "file", label);
  write_template(converter, from, file);
  file.set_text("pipe", "consul-template");
  const std::string mode = from.text("perms") == "0000" ? "" : from.text("perms");
  result.files.back().destination = label;
  result.files.back().has_mode = !mode.empty();
  file.set_text("mode", mode);
  file.set_text("owner", first_set(from.text("user"), from.text("uid")));
  file.set_text("group", first_set(from.text("group"), from.text("gid")));
  if (from.flag("create_dest_dirs") == false) file.set_expression("make_folders", "false");
  if (from.is_on("backup")) file.set_text("backup_suffix", ".bak");
  write_wait(from.find("wait"), file);
  write_command(converter, from, file);
  result.text += file.text();
}

void write_sink(const Converter& converter, const ToolSetting& sink) {
  if (ascii_lower(sink.text("type")) != "file") throw Error(not_valid(sink, "of the type \"file\""));
  const std::string label = label_of(sink, "config.path");
  BlockText file(converter.result, "file", label);
  file.set_expression("content", "vault_token()");
  file.set_text("mode", sink.text("config.mode"));
  file.set_text("owner", sink.text("config.owner"));
  file.set_text("group", sink.text("config.group"));
  converter.result.text += file.text();
  converter.result.files.push_back(
      {.where = sink.where, .destination = label, .has_mode = !sink.text("config.mode").empty()});
}

gotpl::TemplateFile parsed(const ToolFile& file) {
  const SourcePtr text =
      file.source.empty()
          ? make_source(fmt::format("{} (the contents of a template)", file.where.place()), file.contents)
          : make_source(file.source, read_file(file.source));
  return gotpl::parse(text, file.delimiters);
}

/// Whether the action, or one inside it, is like `{{ key "app/password" }}`.
bool prints_secret_key(const gotpl::Action& action) {
  if (action.kind != gotpl::Action::Kind::kPrint) {
    return std::ranges::any_of(action.body, prints_secret_key) ||
           std::ranges::any_of(action.otherwise, prints_secret_key);
  }
  if (!action.pipeline.targets.empty() || action.pipeline.commands.size() != 1) return false;
  const std::vector<gotpl::Operand>& call = action.pipeline.commands.front().operands;
  if (call.size() < 2 || call[0].function != "key" || !call[1].constant.is_text()) return false;
  const std::string_view query = call[1].constant.as_text();
  return names_credential(query.substr(0, query.find_first_of("?@")));
}

bool may_hold_secret(const ToolFile& file) {
  if (file.is_sink()) return true;
  try {
    const gotpl::TemplateFile tree = parsed(file);
    const auto is_called = [&](std::string_view name) { return tree.functions.contains(name); };
    return std::ranges::any_of(kSecretFunctions, is_called) || std::ranges::any_of(tree.main.body, prints_secret_key);
  } catch (const Error&) {
    return false;  // Nothing is written from it, and its rendering says why.
  }
}

}  // namespace

void write_template(const Converter& converter, const ToolSetting& from, BlockText& to) {
  const ToolSetting& root = converter.root;
  ToolFile file{.where = from.where,
                .source = from.text("source"),
                .contents = from.text("contents"),
                .is_fatal = from.flag("error_fatal").value_or(root.flag("template_error_fatal").value_or(true))};
  if (file.source.empty() == file.contents.empty())
    throw Error(not_valid(from, "given either a source or contents, and not both"));
  to.set_text("source", file.source);
  to.set_text("content", file.contents);
  for (const auto& [side, delimiter] : {std::pair("left", &file.delimiters.left), {"right", &file.delimiters.right}}) {
    const std::string key = fmt::format("{}_delimiter", side);
    const std::string given = first_set(from.text(key), root.text(fmt::format("default_delimiters.{}", side)));
    to.set_text(key, given);
    *delimiter = first_set(given, *delimiter);
  }
  std::vector<std::string> denied = from.list("function_denylist");
  std::ranges::copy(from.list("function_blacklist"), std::back_inserter(denied));
  to.set_list("deny_functions", denied);
  to.set_text("sandbox", from.text("sandbox_path"));
  if (from.is_on("error_on_missing_key")) to.set_expression("strict_keys", "true");
  converter.result.files.push_back(std::move(file));
}

void write_wait(const ToolSetting* wait, BlockText& to) {
  if (wait == nullptr || first_set(wait->text("min"), "0s") == "0s") return;
  to.set_text("gather", wait->text("min"));
  to.set_text("gather_max", wait->text("max") == "0s" ? "" : wait->text("max"));
}

void write_files(const Converter& converter) {
  if (const ToolSetting* auto_auth = converter.root.find("auto_auth")) {
    for (const ToolSetting* sink : auto_auth->all("sink")) write_sink(converter, *sink);
  }
  for (const ToolSetting* from : converter.root.all("template")) write_file(converter, *from);
}

void check_templates(std::span<const ToolFile> files) {
  std::vector<Diagnostic> failures;
  for (const ToolFile& file : files) {
    if (file.is_sink() || !file.is_fatal) continue;
    try {
      locating(file.where, [&] { gotpl::functions::check_functions(parsed(file)); });
    } catch (const Error& error) {
      std::ranges::copy(error.diagnostics(), std::back_inserter(failures));
    }
  }
  if (!failures.empty()) throw Error::all(std::move(failures));
}

void check_destinations(std::span<const ToolFile> files) {
  std::vector<Diagnostic> failures;
  for (const ToolFile& file : files) {
    struct stat status{};
    const bool is_public = ::stat(file.destination.c_str(), &status) == 0 && (status.st_mode & S_IROTH) != 0;
    if (file.has_mode || !is_public || !may_hold_secret(file)) continue;
    failures.push_back(secret_readable_by_all(
        file.destination, status.st_mode,
        file.is_sink() ? Literal("say who may read it in the sink's config: mode = 0600, or 0640 for its group too")
                       : R"(say who may read it in its template block: perms = "0600", or "0640" for its group too)"));
    failures.back().where = file.where;
  }
  if (!failures.empty()) throw Error::all(std::move(failures));
}

}  // namespace inlay::ct_config
