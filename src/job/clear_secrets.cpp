#include "job/clear_secrets.h"

#include <algorithm>
#include <array>

#include "base/credential_name.h"
#include "base/strings.h"
#include "value/text.h"

namespace inlay::job {
namespace {

constexpr size_t kLongestCredentialName = 100;
/// Fewer characters than this between a key's first and last line are a stand-in, such as `...`.
constexpr size_t kShortestKeyLine = 40;

size_t end_at_any(std::string_view text, std::string_view stops, size_t from) {
  return std::min(text.find_first_of(stops, from), text.size());
}

bool has_part(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// Whether another program puts the real value in place of `value`, or its reader is meant to.
bool is_stand_in(std::string_view value) {
  constexpr std::array kOpeners = {"${", "$(", "{{", "[[", "{%", "%{", "<%", "%(", "(("};
  const auto is_between = [&](std::string_view open, std::string_view close) {
    return value.starts_with(open) && value.ends_with(close);
  };
  return std::ranges::any_of(kOpeners, [&](const char* opener) { return has_part(value, opener); }) ||
         (value.starts_with('$') && is_alphanumeric_or(value.substr(1), "_")) || is_between("<", ">") ||
         is_between("{", "}") || is_between("«", "»") || is_between("__", "__") || value == "%s" || value == kHidden ||
         trim(value, "*.xX").empty();
}

bool is_credential_value(std::string_view name, std::string_view value) {
  constexpr std::array kSwitches = {"true",     "false",    "yes",      "no",      "on",   "off",
                                    "0",        "1",        "null",     "nil",     "none", "enabled",
                                    "disabled", "required", "optional", "include", "omit", "auto"};
  constexpr std::array kFolders = {"/", "./", "../", "~/", "local/", "secrets/", "alloc/", "file:"};
  value = trim(value);
  if (is_stand_in(value) || has_part(value, "://")) return false;
  if (std::ranges::count(kSwitches, ascii_lower(value)) > 0) return false;
  // Base64 may start with a slash too, and has capitals.
  const bool is_path_like = value == ascii_lower(value) && is_alphanumeric_or(value, "/._-~:");
  const auto starts_it = [&](const char* folder) { return value.starts_with(folder); };
  if (std::ranges::any_of(kFolders, starts_it) && (is_path_like || has_part(value, "."))) return false;
  // A setting such as `vault_secret` says where a secret is stored.
  return !(is_path_like && has_part(value, "/") && ascii_lower(name).ends_with("secret"));
}

void add_private_keys(std::string_view text, std::vector<ClearSecret>& found) {
  constexpr std::string_view kBegin = "-----BEGIN ";
  for (size_t at = text.find(kBegin); at != std::string_view::npos; at = text.find(kBegin, at)) {
    const size_t dashes = text.find("-----", at + kBegin.size());
    if (dashes == std::string_view::npos) break;
    const bool is_private = has_part(text.substr(at, dashes - at), "PRIVATE KEY");
    const size_t body = dashes + 5;
    at = std::min(text.find("-----", body), text.size());
    size_t run = 0;
    const auto ends_key_line = [&](char c) {
      run = is_alphanumeric_or(c, "+/") ? run + 1 : 0;
      return run >= kShortestKeyLine;
    };
    if (is_private && std::ranges::any_of(text.substr(body, at - body), ends_key_line))
      found.push_back({ClearSecret::Kind::kPrivateKey, body, at});
  }
  constexpr std::string_view kAgeKey = "AGE-SECRET-KEY-1";
  for (size_t at = text.find(kAgeKey); at != std::string_view::npos; at = text.find(kAgeKey, at)) {
    const size_t begin = at += kAgeKey.size();
    while (at < text.size() && is_alphanumeric_or(text[at], "")) ++at;
    if (at - begin >= kShortestKeyLine) found.push_back({ClearSecret::Kind::kPrivateKey, begin, at});
  }
}

/// Gives the end of the user, password and host that start at `at`. A template's action in them may hold spaces.
size_t end_of_authority(std::string_view text, size_t at) {
  constexpr size_t kLongestAction = 200;
  while (at < text.size() && !has_part("/\"'` \t\r\n", text.substr(at, 1))) {
    const std::string_view ahead = text.substr(at, kLongestAction);
    const size_t close = ahead.starts_with("{{") ? ahead.find("}}") : std::string_view::npos;
    at += close == std::string_view::npos ? 1 : close + 2;
  }
  return at;
}

void add_url_passwords(std::string_view text, std::vector<ClearSecret>& found) {
  for (size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://", at)) {
    const size_t begin = at + 3;
    const std::string_view authority = text.substr(begin, end_of_authority(text, begin) - begin);
    at = begin;
    const size_t host = authority.rfind('@');
    const size_t colon = authority.find(':');
    if (host == std::string_view::npos || colon >= host) continue;
    if (!is_stand_in(authority.substr(colon + 1, host - colon - 1)))
      found.push_back({ClearSecret::Kind::kUrlPassword, begin + colon + 1, begin + host});
  }
}

/// Go's MySQL driver takes an address with no scheme, as in `user:password@tcp(db:3306)/app`.
void add_mysql_passwords(std::string_view text, std::vector<ClearSecret>& found) {
  for (const std::string_view network : {"@tcp(", "@unix("}) {
    for (size_t at = text.find(network); at != std::string_view::npos; at = text.find(network, at + 1)) {
      const size_t before = text.find_last_of(" \t\n\"'(", at);
      const size_t begin = before == std::string_view::npos ? 0 : before + 1;
      const std::string_view login = text.substr(begin, at - begin);
      const size_t colon = login.find(':');
      if (colon != std::string_view::npos && !has_part(login, "://") && !is_stand_in(login.substr(colon + 1)))
        found.push_back({ClearSecret::Kind::kUrlPassword, begin + colon + 1, at});
    }
  }
}

/// Gives the name that ends `before`, less any quotes and spaces after it.
std::string_view name_ending(std::string_view before) {
  before = before.substr(before.size() - std::min(before.size(), kLongestCredentialName));
  before = trim_end(trim_end(before, " \t"), "\"'\\");
  size_t begin = before.size();
  while (begin > 0 && is_alphanumeric_or(before[begin - 1], "_.-")) --begin;
  return before.substr(begin);
}

/// Gives the value after the `=` or `:` at `sign`, or an empty text if that is code or prose.
std::string_view assigned_value(std::string_view text, std::string_view name, size_t sign) {
  const size_t begin = std::min(text.find_first_not_of(" \t", sign + 1), text.size());
  const std::string_view rest = text.substr(begin);
  const std::string_view before = text.substr(0, static_cast<size_t>(name.data() - text.data()));
  if (rest.starts_with('"') || rest.starts_with('\'')) {
    const std::string_view quote = rest.substr(0, 1);
    const size_t close = end_at_any(rest, std::string(quote) + "\n", 1);
    // In `"password: " + x` the quote ends a string.
    const bool ends_string = rest.substr(1).starts_with(' ') || rest.substr(1).starts_with(')') ||
                             (before.ends_with(quote) && !text.substr(before.size() + name.size()).starts_with(quote));
    return rest.substr(close).starts_with(quote) && !ends_string ? rest.substr(1, close - 1) : "";
  }
  const std::string_view lead = trim_end(before, " \t-#\"");
  const bool starts_line = lead.empty() || lead.ends_with('\n');
  const bool is_tight = text[sign] == '=' && begin == sign + 1;
  if ((!is_tight && !starts_line) || (text[sign] == ':' && begin == sign + 1)) return "";
  const std::string_view word = rest.substr(0, end_at_any(rest, starts_line ? " \t\r\n\"'" : " \t\r\n\"'&;", 0));
  const std::string_view after = trim_start(rest.substr(word.size()), " \t\r");
  const bool ends_line = after.empty() || after.starts_with('\n') || after.starts_with('#');
  const bool is_code = word.find_first_of("([`") != std::string_view::npos || word.find_first_of("=$!|>&*{\\") == 0 ||
                       word.ends_with(',') || word.ends_with(')') || word.ends_with(';') || before.ends_with('$') ||
                       (has_part(word, ".") && (!is_tight || names_credential(word)) && is_alphanumeric_or(word, "._"));
  return is_code || (!is_tight && !ends_line) ? "" : word;
}

void add_assignments(std::string_view text, std::vector<ClearSecret>& found) {
  for (size_t sign = text.find_first_of("=:"); sign != std::string_view::npos;
       sign = text.find_first_of("=:", sign + 1)) {
    const std::string_view name = name_ending(text.substr(0, sign));
    if (!names_credential(name)) continue;
    const std::string_view value = assigned_value(text, name, sign);
    if (value.empty()) continue;
    const auto begin = static_cast<size_t>(value.data() - text.data());
    if (is_credential_value(name, value))
      found.push_back({ClearSecret::Kind::kNamed, begin, begin + value.size(), std::string(name)});
    sign = begin + value.size() - 1;
  }
}

}  // namespace

std::vector<ClearSecret> find_clear_secrets(std::string_view name, std::string_view text) {
  std::vector<ClearSecret> found;
  add_private_keys(text, found);
  if (found.empty() && names_credential(name) && is_credential_value(name, text))
    return {{ClearSecret::Kind::kNamed, 0, text.size(), std::string(name)}};
  add_url_passwords(text, found);
  add_mysql_passwords(text, found);
  add_assignments(text, found);
  std::ranges::stable_sort(found, {}, &ClearSecret::begin);
  std::vector<ClearSecret> apart;
  for (ClearSecret& secret : found) {
    if (apart.empty() || apart.back().end <= secret.begin) {
      apart.push_back(std::move(secret));
    } else {
      apart.back().end = std::max(apart.back().end, secret.end);
    }
  }
  return apart;
}

std::string without_clear_secrets(std::string_view name, std::string_view text) {
  std::string shown;
  size_t done = 0;
  for (const ClearSecret& secret : find_clear_secrets(name, text)) {
    shown.append(text.substr(done, secret.begin - done)).append(kHidden);
    done = secret.end;
  }
  return shown.append(text.substr(done));
}

}  // namespace inlay::job
