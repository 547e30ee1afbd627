#include "exec/plain_setting.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/credential_name.h"
#include "base/strings.h"

namespace inlay::exec {
namespace {

constexpr std::string_view kSettingWords[] = {
    "user",    "username",    "host",     "hosts",  "hostname", "hostaddr", "server",  "address",
    "addr",    "domain",      "port",     "db",     "dbname",   "database", "schema",  "name",
    "appname", "namespace",   "bucket",   "region", "zone",     "env",      "stage",   "mode",
    "sslmode", "environment", "level",    "driver", "scheme",   "protocol", "charset", "encoding",
    "locale",  "lang",        "timezone", "tz",     "timeout",  "version"};
/// These are run together with the word that follows, as in `PGUSER`.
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

/// A list of names, each perhaps with a port: not `user:password`, a URL or a connection string.
bool is_bare(std::string_view value) {
  if (value.find_first_of("=;? \t\n") != std::string_view::npos) return false;
  return std::ranges::all_of(split(value, ","), [](std::string_view item) {
    constexpr size_t kLongestPort = 5;
    const size_t colon = item.find(':');
    const std::string_view port = item.substr(colon + 1);
    return colon == std::string_view::npos || (is_digits(port) && port.size() <= kLongestPort);
  });
}

}  // namespace

bool is_plain_setting(std::string_view name, std::string_view value) {
  return names_setting(name) && is_bare(trim(value));
}

}  // namespace inlay::exec
