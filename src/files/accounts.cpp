#include "files/accounts.h"

#include <grp.h>
#include <pwd.h>

#include "base/error.h"
#include "base/numbers.h"

namespace inlay::files {
namespace {

/// A number that is no account's name stands for itself, as with chown.
id_t number_in(std::string_view name, Literal summary) {
  const std::optional<id_t> id = number_from<id_t>(name);
  if (id && *id != static_cast<id_t>(-1)) return *id;
  throw Error({.summary = summary, .detail = std::string(name), .hint = "create it first, or give its number"});
}

}  // namespace

std::optional<uid_t> Accounts::user(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (const auto known = users_.find(name); known != users_.end()) return known->second;
  const passwd* entry = ::getpwnam(name.c_str());
  const uid_t id = entry != nullptr ? entry->pw_uid : number_in(name, "this machine has no such user");
  return users_[name] = id;
}

std::optional<gid_t> Accounts::group(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (const auto known = groups_.find(name); known != groups_.end()) return known->second;
  const ::group* entry = ::getgrnam(name.c_str());
  const gid_t id = entry != nullptr ? entry->gr_gid : number_in(name, "this machine has no such group");
  return groups_[name] = id;
}

std::string user_name(uid_t id) {
  const passwd* entry = ::getpwuid(id);
  return entry != nullptr ? entry->pw_name : std::to_string(id);
}

std::string group_name(gid_t id) {
  const ::group* entry = ::getgrgid(id);
  return entry != nullptr ? entry->gr_name : std::to_string(id);
}

}  // namespace inlay::files
