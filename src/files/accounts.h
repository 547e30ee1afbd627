#pragma once
#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

namespace inlay::files {

/// This machine's users and groups. A name is looked up once.
class Accounts {
 public:
  /// Each takes a name or a number, gives nothing for an empty text, and throws for an unknown name.
  std::optional<uid_t> user(const std::string& name);
  std::optional<gid_t> group(const std::string& name);

 private:
  std::map<std::string, uid_t> users_;
  std::map<std::string, gid_t> groups_;
};

/// The number, if it has no name.
std::string user_name(uid_t id);
std::string group_name(gid_t id);

}  // namespace inlay::files
