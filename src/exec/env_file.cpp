#include "exec/env_file.h"

#include "base/strings.h"
#include "exec/plain_setting.h"
#include "formats/dotenv.h"
#include "formats/yaml.h"
#include "secrets/secrets.h"

namespace inlay::exec {
namespace {

using formats::EnvVariable;

/// Names such as `prod.enc` say nothing, so the first line that is no comment decides: `A=` or `A:`.
bool is_dotenv(std::string_view text) {
  for (const std::string_view line : split(without_byte_order_mark(text), "\n")) {
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    const size_t first = line.find_first_of("=:{");
    return first != std::string_view::npos ? line[first] == '=' : !line.starts_with("---");
  }
  return true;
}

std::vector<EnvVariable> parse_yaml(const SourcePtr& source) {
  const std::vector<formats::YamlNode> documents = formats::parse_yaml(source);
  std::vector<EnvVariable> all;
  for (const formats::YamlNode& root : documents) {
    if (root.is_scalar() && root.text.empty()) continue;
    if (!root.is_mapping()) {
      throw Error({.summary = "a file of variables does not hold a map",
                   .where = root.where,
                   .hint = "write lines of NAME: value"});
    }
    for (size_t pair = 0; pair < root.pair_count(); ++pair) {
      const formats::YamlNode& value = root.value(pair).resolved();
      if (!value.is_scalar()) {
        throw Error({.summary = "a list or a map cannot be an environment variable",
                     .where = root.key(pair).where,
                     .hint = "give the file to -data, and pick values with -export NAME=data.a.b"});
      }
      if (value.tag == "!vault" && !secrets::format_of(value.text)) {
        throw Error({.summary = "a !vault value is not ansible-vault data",
                     .where = value.where,
                     .hint = "its first line starts with $ANSIBLE_VAULT; restore it from version control or a backup"});
      }
      const bool is_null =
          value.style == formats::YamlNode::Style::kPlain && (value.text == "null" || value.text == "~");
      all.push_back({root.key(pair).resolved().text, is_null ? "" : value.text, value.where});
    }
  }
  return all;
}

}  // namespace

Value read_env_file(render::Renderer& renderer, const render::Input& file) {
  const render::Payload opened = renderer.run(file);
  if (!opened.text.is_known()) return opened.text;
  if (opened.data) {
    throw Error({.summary = "a file of variables has a #! line that makes data of it",
                 .where = file.where,
                 .detail = file.name,
                 .hint = "take yaml, json or dotenv out of that line: the file's name gives its syntax"});
  }
  const Mark mark = opened.text.deep_mark();
  const SourcePtr source = renderer.workbench().source(file.name, opened.text.as_text(), Secrecy::kSecret);
  const auto dialect = opened.sops.is_null() ? formats::DotenvDialect::kCommon : formats::DotenvDialect::kSops;

  std::vector<Entry> entries;
  for (const auto& [name, text, place] :
       is_dotenv(source->text()) ? formats::parse_dotenv(source, dialect) : parse_yaml(source)) {
    const Value value = Value::text(text).marked(mark);
    const bool is_encrypted = secrets::format_of(text).value_or(secrets::Format::kSops) != secrets::Format::kSops;
    const Value plain = is_encrypted ? renderer.call("decrypt", value, place) : value;
    entries.push_back({name, plain.is_text() && is_plain_setting(name, plain.as_text()) ? plain.revealed() : plain});
  }
  return Value::map(std::move(entries));
}

}  // namespace inlay::exec
