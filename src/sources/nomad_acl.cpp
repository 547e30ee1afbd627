#include "sources/nomad_acl.h"

#include <algorithm>
#include <limits>

#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

bool matches(std::string_view pattern, std::string_view text) {
  const std::vector<std::string_view> parts = split(pattern, "*");
  if (parts.size() == 1) return pattern == text;
  if (!text.starts_with(parts.front())) return false;
  for (const std::string_view part : std::span(parts).first(parts.size() - 1)) {
    const size_t at = text.find(part);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + part.size());
  }
  return text.ends_with(parts.back());
}

/// Nomad obeys the exact rule, or else the pattern whose stars stand for the fewest characters.
size_t distance(const std::string& pattern, const std::string& text) {
  const auto stars = static_cast<size_t>(std::ranges::count(pattern, '*'));
  return stars == 0 ? 0 : 1 + text.size() + stars - pattern.size();
}

bool has(const Value& capabilities, std::string_view name) {
  return std::ranges::any_of(items_or_none(capabilities), [&](const Value& held) { return held.as_text() == name; });
}

}  // namespace

NomadAcl::NomadAcl(NomadClient& nomad) {
  const net::Response self = nomad.send(nomad.request("GET", "acl/token/self"));
  unrestricted_ = body_has(self, "ACL support disabled") && !self.ok();
  if (unrestricted_) return;
  if (!self.ok()) throw Error(nomad.failure(self, "the token's own description"));
  expect_reply(nomad.http(), [&] {
    const Value token = formats::parse_json(self.body);
    const std::string type = text_or_empty(token["Type"]);
    unrestricted_ = type == "management" || text_or_empty(token["AccessorID"]) == "acls-disabled";
    known_ = unrestricted_ || type == "client";
    if (type != "client") return;
    for (const Value& name : items_or_none(token["Policies"])) add(get(nomad, "acl/policy/" + name.as_text()));
    for (const Value& link : items_or_none(token["Roles"])) {
      const Value role = get(nomad, "acl/role/" + link["ID"].as_text());
      for (const Value& policy : items_or_none(role["Policies"]))
        add(get(nomad, "acl/policy/" + policy["Name"].as_text()));
    }
  });
}

/// Null for what does not exist, which grants nothing.
Value NomadAcl::get(NomadClient& nomad, const std::string& path) {
  const net::Response response = nomad.send(nomad.request("GET", net::escape_path(path)));
  if (!response.ok() && response.status != 404) known_ = false;
  return response.ok() ? formats::parse_json(response.body) : Value();
}

void NomadAcl::add(const Value& policy) {
  if (policy.is_map() && !policy["RulesJSON"].is_map()) known_ = false;
  const Value& rules = policy["RulesJSON"];
  for (const Value& name_space : items_or_none(rules["Namespaces"])) {
    namespaces_.push_back({name_space["Name"].as_text(), "", name_space["Capabilities"]});
    for (const Value& path : items_or_none(name_space["Variables"]["Paths"])) {
      variables_.push_back({name_space["Name"].as_text(), path["PathSpec"].as_text(), path["Capabilities"]});
    }
  }
  for (const Value& volume : items_or_none(rules["HostVolumes"])) {
    host_volumes_.push_back({"", volume["Name"].as_text(), volume["Capabilities"]});
  }
  const std::string plugins = text_or_empty(rules["Plugin"]["Policy"]);
  reads_plugins_ = reads_plugins_ || plugins == "read" || plugins == "write";
  denies_plugins_ = denies_plugins_ || plugins == "deny";
}

bool NomadAcl::in_namespace(const std::string& name_space, std::string_view capability) const {
  return grants(namespaces_, name_space, "", capability);
}

bool NomadAcl::on_variable(const std::string& name_space, const std::string& path, std::string_view capability) const {
  return grants(variables_, name_space, path, capability);
}

bool NomadAcl::on_host_volume(const std::string& name, std::string_view capability) const {
  return grants(host_volumes_, "", name, capability);
}

bool NomadAcl::grants(const std::vector<Rule>& rules, const std::string& name_space, const std::string& name,
                      std::string_view capability) const {
  if (unrestricted_) return true;
  size_t closest = std::numeric_limits<size_t>::max();
  bool granted = false;
  bool denied = false;
  for (const Rule& rule : rules) {
    if (!matches(rule.name_space, name_space) || !matches(rule.name, name)) continue;
    const size_t how_far = distance(rule.name_space + rule.name, name_space + name);
    if (how_far > closest) continue;
    if (how_far < closest) granted = denied = false;
    closest = how_far;
    granted = granted || has(rule.capabilities, capability);
    denied = denied || has(rule.capabilities, "deny");
  }
  return granted && !denied;
}

}  // namespace inlay::sources
