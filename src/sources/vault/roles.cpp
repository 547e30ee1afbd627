#include "sources/vault/roles.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include "base/strings.h"
#include "formats/hcl1/hcl1.h"
#include "sources/exchange.h"
#include "sources/vault/internal.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

using Verdict = resolve::ReadPermission::Verdict;
/// The capabilities of each pattern. Those that several policies give to one pattern add up.
using PathRules = std::map<std::string, std::set<std::string>>;

void add_rule(const std::string& pattern, const formats::hcl1::Term& block, PathRules& rules) {
  std::set<std::string>& granted = rules[std::string(trim_start(pattern, "/"))];
  for (const auto& [keys, value] : block.items) {
    if (keys.back().text == "capabilities") {
      for (const formats::hcl1::Term& name : value.elements) granted.insert(name.text);
    } else if (keys.back().text == "policy") {
      // This older form names a level.
      granted.insert({value.text, "read", "list", value.text == "read" ? "read" : "update"});
    }
  }
}

/// In JSON the word `path` and the pattern may be keys of objects inside one another.
void add_rules(std::span<const formats::hcl1::Item> items, size_t depth, PathRules& rules) {
  for (const auto& [keys, value] : items) {
    if (depth == 0 && keys.front().text != "path") continue;
    if (depth + keys.size() == 1) add_rules(value.items, 1, rules);
    if (depth + keys.size() == 2) add_rule(keys.back().text, value, rules);
  }
}

/// A `+` stands for one part of a path, and a last `*` for any rest.
bool pattern_matches(std::string_view pattern, std::string_view path) {
  const bool is_prefix = pattern.ends_with('*');
  const std::vector<std::string_view> wanted = split(pattern.substr(0, pattern.size() - (is_prefix ? 1 : 0)), "/");
  const std::vector<std::string_view> parts = split(path, "/");
  if (is_prefix ? parts.size() < wanted.size() : parts.size() != wanted.size()) return false;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool starts_rest = is_prefix && i + 1 == wanted.size() && parts[i].starts_with(wanted[i]);
    if (wanted[i] != "+" && wanted[i] != parts[i] && !starts_rest) return false;
  }
  return true;
}

/// Vault obeys the matching pattern that comes last in this order.
auto priority_of(const std::string& pattern) {
  return std::tuple(pattern.find_first_of("+*"), !pattern.ends_with('*'), -std::ranges::count(pattern, '+'),
                    pattern.size(), pattern);
}

bool rules_grant(const PathRules& rules, const Capability& needed) {
  const PathRules::value_type* closest = nullptr;
  for (const auto& rule : rules) {
    const bool fits = pattern_matches(rule.first, needed.path) ||
                      (needed.name == "list" && pattern_matches(rule.first, trim_end(needed.path, "/")));
    if (fits && (closest == nullptr || priority_of(closest->first) < priority_of(rule.first))) closest = &rule;
  }
  return closest != nullptr && closest->second.contains(std::string(needed.name)) && !closest->second.contains("deny");
}

/// Gives what a claim of the task's identity holds, or an empty text if only the client knows.
std::string claim_of(const Workload& task, std::string_view claim) {
  claim = trim_start(claim, "/");
  if (claim == "nomad_namespace") return task.name_space;
  if (claim == "nomad_job_id") return task.job;
  return claim == "nomad_task" ? task.task : "";
}

/// Gives the value of a name such as `identity.entity.aliases.ACCESSOR.metadata.nomad_job_id`, or an empty text.
std::string identity_value(std::string_view name, const Value& role, const Workload& task) {
  const std::vector<std::string_view> parts = split(trim(name), ".");
  if (!trim(name).starts_with("identity.entity.aliases.") || parts.size() < 5) return "";
  if (parts[4] == "name") return claim_of(task, text_or_empty(role["user_claim"]));
  for (const auto& [claim, key] : entries_or_none(role["claim_mappings"])) {
    if (parts[4] == "metadata" && text_or_empty(key) == parts.back()) return claim_of(task, claim);
  }
  return "";
}

/// Fills the `{{identity...}}` names of a pattern, up to the first that is not known.
std::string filled_pattern(std::string pattern, const Value& role, const Workload& task) {
  for (size_t open = pattern.find("{{"); open != std::string::npos; open = pattern.find("{{", open)) {
    const size_t close = std::min(pattern.find("}}", open), pattern.size());
    const std::string value = identity_value(pattern.substr(open + 2, close - open - 2), role, task);
    if (value.empty()) break;
    pattern.replace(open, close + 2 - open, value);
    open += value.size();
  }
  return pattern;
}

}  // namespace

class VaultRoles::Cluster {
 public:
  explicit Cluster(VaultClient& vault) : vault_(vault) {}

  resolve::ReadPermission check(const Workload& task, const Reference& reference, const std::string& login_mount) {
    if (!task.vault_namespace.empty()) return {Verdict::kUnknown, "its role is in another Vault namespace"};
    const std::string auth = "auth/" + login_mount;
    const std::optional<Value>& config = read(auth + "/config");
    const std::string name =
        task.vault_role.empty() ? text_or_empty(config.value_or(Value())["default_role"]) : task.vault_role;
    if (name.empty()) return {Verdict::kUnknown, fmt::format("{}/config shows no default role", auth)};
    const std::optional<Value>& role = read(fmt::format("{}/role/{}", auth, name));
    if (role && role->is_null() && config && !config->is_null())
      return {Verdict::kDenied, fmt::format("needs the role \"{}\", which {} does not have", name, auth)};
    if (!role || role->is_null())
      return {Verdict::kUnknown, fmt::format("your token cannot read {}/role/{}", auth, name)};

    const std::optional<Capability> needed = capability_for(reference);
    if (!needed) return {Verdict::kUnknown, "your token sees no mount that holds it"};
    resolve::ReadPermission verdict = check_policies(*role, task, *needed);
    if (verdict.verdict != Verdict::kDenied) return verdict;
    if (has_policies_by_identity(*role, task, login_mount))
      return {Verdict::kUnknown, "Vault's identities give it more policies"};
    return allowed_if(false, fmt::format("{} on {}, in a policy of the role \"{}\"", needed->name, needed->path, name));
  }

 private:
  /// Gives the `data` of a path, or null if that does not exist. It gives nothing if the token may not read it.
  const std::optional<Value>& read(const std::string& path) {
    if (const auto known = read_.find(path); known != read_.end()) return known->second;
    const net::HttpResponse response = vault_.http().send(vault_.request("GET", path));
    if (response.status == 403) return read_[path];
    return read_[path] = response.status == 404 ? Value() : vault_.reply_in(response, path)["data"];
  }

  std::optional<Capability> capability_for(const Reference& reference) {
    if (reference.effect == Effect::kIssue) return capability_to_issue(reference);
    mounts_.discover(vault_, {&reference, 1});
    const Mount* mount = mounts_.find(reference.path + "/");
    if (mount == nullptr) return std::nullopt;
    if (&kind_of(reference) == &kVaultListKind) return Capability{mount->list_path(reference.path), "list"};
    // Vault serves certificates to everybody.
    if (mount->type == "pki") return Capability();
    return Capability{mount->api_path(reference.path, reference.spelling), "read"};
  }

  resolve::ReadPermission check_policies(const Value& role, const Workload& task, const Capability& needed) {
    if (needed.path.empty()) return {Verdict::kAllowed};
    std::vector<std::string> names = texts_or_none(role["token_policies"]);
    names.insert(names.end(), task.vault_policies.begin(), task.vault_policies.end());
    if (!bool_or_false(role["token_no_default_policy"])) names.emplace_back("default");
    PathRules rules;
    for (const std::string& name : names) {
      const std::optional<Value>& policy = read("sys/policies/acl/" + name);
      if (!policy) return {Verdict::kUnknown, fmt::format("your token cannot read the policy \"{}\"", name)};
      PathRules own;
      add_rules(formats::hcl1::parse(make_source(name, text_or_empty((*policy)["policy"]))).items, 0, own);
      for (const auto& [written, granted] : own) {
        const std::string pattern = filled_pattern(written, role, task);
        const size_t open = pattern.find("{{");
        if (open != std::string::npos && pattern_matches(pattern.substr(0, open) + "*", needed.path))
          return {Verdict::kUnknown, fmt::format("the policy \"{}\" depends on the task's identity in Vault", name)};
        rules[pattern].insert(granted.begin(), granted.end());
      }
    }
    return {rules_grant(rules, needed) ? Verdict::kAllowed : Verdict::kDenied};
  }

  /// A token also gets the policies of its entity, and of that entity's groups.
  bool has_policies_by_identity(const Value& role, const Workload& task, const std::string& login_mount) {
    if (!text_or_empty(role["groups_claim"]).empty()) return true;
    const Value accessor = read(std::string(kMountsPath)).value_or(Value())["auth"][login_mount + "/"]["accessor"];
    const std::string alias = claim_of(task, text_or_empty(role["user_claim"]));
    if (accessor.is_null() || alias.empty()) return false;
    const Value question = Value::map({{"alias_name", Value::text(alias)}, {"alias_mount_accessor", accessor}});
    const net::HttpResponse response = vault_.http().send(vault_.request("POST", "identity/lookup/entity", question));
    const Value entity = response.ok() ? vault_.reply_in(response, "identity/lookup/entity")["data"] : Value();
    return !items_or_none(entity["policies"]).empty() || !items_or_none(entity["group_ids"]).empty();
  }

  VaultClient& vault_;
  Mounts mounts_;
  std::map<std::string, std::optional<Value>> read_;
};

VaultRoles::VaultRoles(Services& services) : services_(services) {}
VaultRoles::~VaultRoles() = default;

resolve::ReadPermission VaultRoles::check(const Workload& task, const Reference& reference,
                                          const std::string& login_mount) {
  std::unique_ptr<Cluster>& cluster = clusters_[reference.cluster];
  if (!cluster) cluster = std::make_unique<Cluster>(services_.shared<VaultClients>().get(reference.cluster));
  return cluster->check(task, reference, login_mount);
}

}  // namespace inlay::sources
