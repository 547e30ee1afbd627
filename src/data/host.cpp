#include "data/host.h"

#include <algorithm>

#include "base/strings.h"

namespace inlay::data {
namespace {

bool any_matches(const std::vector<std::string>& patterns, const std::string& name) {
  return !name.empty() &&
         std::ranges::any_of(patterns, [&](const std::string& pattern) { return glob_matches(pattern, name); });
}

}  // namespace

bool Target::matches(const Host& host) const {
  const auto is_named = [&](const std::string& group) { return any_matches(groups, group); };
  return (hosts.empty() || any_matches(hosts, host.name)) && (envs.empty() || names_env(host.env)) &&
         (groups.empty() || std::ranges::any_of(host.groups, is_named));
}

bool Target::names_env(const std::string& env) const { return any_matches(envs, env); }

}  // namespace inlay::data
