// Turns envconsul's `prefix`, `service` and `secret` blocks into one expression, with its rules for names.
#include <algorithm>

#include "base/strings.h"
#include "ct_config/blocks.h"
#include "gotpl/syntax.h"
#include "hcl/print.h"

namespace inlay::ct_config {
namespace {

using gotpl::Action;
using gotpl::Operand;

/// Translates one of envconsul's small templates into the inside of a quoted string of HCL.
class FormatTranslator {
 public:
  /// `words` has the expression for each function that takes no argument, such as `key`.
  FormatTranslator(const ToolSetting& format, std::map<std::string_view, std::string> words,
                   bool reads_environment = false)
      : format_(format), words_(std::move(words)), reads_environment_(reads_environment) {}

  std::string expression() const {
    const gotpl::TemplateFile tree = locating(format_.where, [&] {
      return gotpl::parse(make_source(fmt::format("{} ({})", format_.origin(), format_.path), format_.words.front()));
    });
    std::string text = "\"";
    for (const Action& action : tree.main.body) {
      if (action.kind != Action::Kind::kText && action.kind != Action::Kind::kPrint) refuse();
      const std::string quoted = hcl::quote(action.text);
      if (action.kind == Action::Kind::kPrint) {
        text += "${" + value_of(action.pipeline) + "}";
      } else {
        // A last $ or % would join the interpolation that follows it.
        text += action.text.find_first_of("$%") != std::string::npos ? "${" + quoted + "}"
                                                                     : quoted.substr(1, quoted.size() - 2);
      }
    }
    return text + "\"";
  }

 private:
  [[noreturn]] void refuse() const {
    throw Error(not_valid(format_, reads_environment_ ? R"(text with {{ env "NAME" }} as its only action)"
                                                      : "text whose actions use only key, service and replaceKey"));
  }

  std::string value_of(const gotpl::Pipeline& pipeline) const {
    if (!pipeline.targets.empty()) refuse();
    std::string piped;
    for (const gotpl::Invocation& step : pipeline.commands) {
      std::vector<std::string> arguments;
      for (const Operand& operand : std::span(step.operands).subspan(1)) arguments.push_back(value_of(operand));
      if (!piped.empty()) arguments.push_back(piped);
      piped = arguments.empty() ? value_of(step.operands.front()) : call_of(step.operands.front().function, arguments);
    }
    return piped;
  }

  std::string value_of(const Operand& operand) const {
    if (!operand.fields.empty()) refuse();
    if (operand.kind == Operand::Kind::kPipeline) return value_of(operand.pipeline);
    if (operand.kind == Operand::Kind::kConstant && operand.constant.is_text())
      return hcl::quote(operand.constant.as_text());
    if (!words_.contains(operand.function)) refuse();
    return words_.at(operand.function);
  }

  std::string call_of(std::string_view function, const std::vector<std::string>& arguments) const {
    if (reads_environment_ && function == "env" && arguments.size() == 1)
      return fmt::format("nonsensitive(env({}))", arguments[0]);
    if (reads_environment_ || function != "replaceKey" || arguments.size() != 3) refuse();
    return fmt::format("lookup({{ ({0}) = {1} }}, {2}, {2})", arguments[0], arguments[1], arguments[2]);
  }

  const ToolSetting& format_;
  std::map<std::string_view, std::string> words_;
  bool reads_environment_;
};

/// Gives the expression for `key` under the format at `name` in `block`, if it has one.
std::string formatted(const ToolSetting& block, std::string_view name, const std::string& key) {
  return block.text(name).empty() ? key : FormatTranslator(*block.find(name), {{"key", key}}).expression();
}

std::string path_of(const ToolSetting& block) {
  if (block.text("path").empty()) throw Error(not_valid(block, "given a path"));
  return FormatTranslator(*block.find("path"), {}, true).expression();
}

/// Gives the expression for `key` with `path` and an underscore before it.
std::string prefixed(const std::string& path, const std::string& key) {
  const bool is_plain = path.find_first_of("$\\") == std::string::npos;
  if (!is_plain) return fmt::format(R"("${{regex_replace({}, "[^A-Za-z0-9_]", "_")}}_${{{}}}")", path, key);
  std::string prefix;
  for (const char byte : path.substr(1, path.size() - 2)) {
    const bool continues_character = (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
    if (!continues_character) prefix += is_alphanumeric_or(byte, "_") ? byte : '_';
  }
  return fmt::format(R"("{}_${{{}}}")", prefix, key);
}

std::string renamed(const std::string& values, const std::string& name) {
  return name == "name" ? values : fmt::format("{{ for name, value in {} : {} => value }}", values, name);
}

std::string of_prefix(const ToolSetting& block) {
  const std::string path = path_of(block);
  // envconsul takes this path into the names as it is written, before its template has run.
  const std::string name = block.flag("no_prefix") == false ? prefixed(hcl::quote(block.text("path")), "name") : "name";
  return renamed(fmt::format("envconsul_prefix({})", path), formatted(block, "format", name));
}

std::string of_secret(const ToolSetting& block) {
  const std::string path = path_of(block);
  const std::string values = fmt::format("envconsul_secret({})", path);
  const auto in_full = [&](const std::string& key) { return block.is_on("no_prefix") ? key : prefixed(path, key); };
  const std::vector<const ToolSetting*> keys = block.all("key");
  if (keys.empty() || !block.text("format").empty())
    return renamed(values, formatted(block, "format", in_full("name")));
  std::string entries;
  for (const ToolSetting* key : keys) {
    if (key->text("name").empty()) throw Error(not_valid(*key, "given a name"));
    const std::string field = hcl::quote(key->text("name"));
    entries += fmt::format("  ({}) = {}[{}]\n", in_full(formatted(*key, "format", field)), values, field);
  }
  return "{\n" + entries + "}";
}

std::string of_service(const ToolSetting& block) {
  if (block.text("query").empty()) throw Error(not_valid(block, "given a query"));
  const std::string values = fmt::format("envconsul_service({})", hcl::quote(block.text("query")));
  const std::string service = values + ".name";
  std::string entries;
  for (const std::string field : {"id", "name", "address", "tag", "port"}) {
    const std::string format = "format_" + field;
    const std::string name =
        block.text(format).empty()
            ? fmt::format(R"("${{{}}}/{}")", service, field)
            : FormatTranslator(*block.find(format), {{"service", service}, {"key", hcl::quote(field)}}).expression();
    entries += fmt::format("  ({}) = {}.{}\n", name, values, field);
  }
  return "{\n" + entries + "}";
}

}  // namespace

std::string fetched_variables(const ToolSetting& root, const EnvRules& rules) {
  std::string maps;
  for (const auto& [name, write] :
       {std::pair("prefix", &of_prefix), {"service", &of_service}, {"secret", &of_secret}}) {
    for (const ToolSetting* block : root.all(name)) maps += "  " + replace_all(write(*block), "\n", "\n  ") + ",\n";
  }
  if (maps.empty()) return "";
  std::vector<std::string> options;
  for (const char* name : {"sanitize", "upcase"}) {
    if (root.is_on(name)) options.push_back(fmt::format("{} = true", name));
  }
  if (!rules.allowed.empty()) options.push_back("allow = " + list_text(rules.allowed));
  if (!rules.denied.empty()) options.push_back("deny = " + list_text(rules.denied));
  return fmt::format("envconsul_names([\n{}]{})", maps, options.empty() ? "" : ", { " + join(options, ", ") + " }");
}

}  // namespace inlay::ct_config
