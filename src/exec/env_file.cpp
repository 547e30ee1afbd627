#include <algorithm>
#include <string>
#include <vector>

#include "base/credential_name.h"
#include "base/strings.h"
#include "exec/exec.h"
#include "formats/dotenv.h"
#include "formats/yaml.h"
#include "secrets/secrets.h"

namespace inlay::exec {
namespace {

constexpr std::string_view kSettingWords[] = {
    "user",    "username",    "host",     "hosts",  "hostname", "hostaddr", "server",  "address",
    "addr",    "domain",      "port",     "db",     "dbname",   "database", "schema",  "name",
    "appname", "namespace",   "bucket",   "region", "zone",     "env",      "stage",   "mode",
    "sslmode", "environment", "level",    "driver", "scheme",   "protocol", "charset", "encoding",
    "locale",  "lang",        "timezone", "tz",     "timeout",  "version"};
/// These prefixes are run together with the word that follows, as in `PGUSER`.
constexpr std::string_view kClientPrefixes[] = {"", "pg", "db", "mysql", "redis", "mongo", "smtp"};

bool names_setting(std::string_view name) {
  const std::vector<std::string> words = words_of_name(name);
  // In `PASSWORD_DB` and `API_KEY_USER` the last word only says whose credential it is.
  std::string start;
  for (const std::string& word : words) {
    start += "_" + word;
    if (word == "key" || names_credential(start)) return false;
  }
  return !words.empty() && std::ranges::any_of(kClientPrefixes, [&](std::string_view prefix) {
    const std::string_view last = words.back();
    return last.starts_with(prefix) && std::ranges::count(kSettingWords, last.substr(prefix.size())) > 0;
  });
}

/// Whether a value is a list of names, each perhaps with a port, and so is not `user:password`, a URL or a connection
/// string.
bool is_bare(std::string_view value) {
  if (value.find_first_of("=;? \t\n") != std::string_view::npos) return false;
  return std::ranges::all_of(split(value, ","), [](std::string_view item) {
    constexpr size_t kLongestPort = 5;
    const size_t colon = item.find(':');
    const std::string_view port = item.substr(colon + 1);
    return colon == std::string_view::npos || (is_digits(port) && port.size() <= kLongestPort);
  });
}

/// Whether a variable of an encrypted file is a user, a host, a port, a database or the like. Such a word is all over a
/// program's output, so masking it would shred that output and protect nothing. The name must say so, and the value
/// must have no room for a password, as a URL has.
bool is_plain_setting(std::string_view name, std::string_view value) {
  return names_setting(name) && is_bare(trim(value));
}

using formats::EnvVariable;

/// Names such as `prod.enc` say nothing, so the first line that is no comment decides: `A=` or `A:`.
bool is_dotenv(std::string_view text) {
  for (const std::string_view line : split(text, "\n")) {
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
  const SourcePtr source = renderer.runtime().source(file.name, opened.text, Secrecy::kSecret);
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
