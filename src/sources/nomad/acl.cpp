// Nomad's ACLs: what a token may do, and the least policy for a file.
#include <algorithm>
#include <limits>
#include <map>

#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/nomad/nomad.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// What a Nomad token may do. Nomad has no request that asks this, so it is worked out from the token's policies.
class NomadAcl {
 public:
  /// Throws when Nomad gives no answer, or does not know the token.
  explicit NomadAcl(NomadClient& nomad);

  /// Whether the policies are known. They are not for a workload's identity, or if Nomad would not show a policy.
  bool known() const { return known_; }
  bool in_namespace(const std::string& name_space, std::string_view capability) const;
  bool on_variable(const std::string& name_space, const std::string& path, std::string_view capability) const;
  bool on_host_volume(const std::string& name, std::string_view capability) const;
  bool reads_plugins() const { return unrestricted_ || (reads_plugins_ && !denies_plugins_); }

 private:
  struct Rule {
    /// Both names may hold `*`. A name is empty in a kind of rule that has none.
    std::string name_space;
    std::string name;
    Value capabilities;
  };

  bool grants(const std::vector<Rule>& rules, const std::string& name_space, const std::string& name,
              std::string_view capability) const;
  Value get(NomadClient& nomad, const std::string& path);
  void add(const Value& policy);

  std::vector<Rule> namespaces_;
  std::vector<Rule> variables_;
  std::vector<Rule> host_volumes_;
  bool reads_plugins_ = false;
  bool denies_plugins_ = false;
  bool known_ = true;
  bool unrestricted_ = false;
};

/// In a policy only `*` is special.
bool matches(const std::string& pattern, const std::string& text) {
  return glob_matches(replace_all(replace_all(pattern, "[", "[[]"), "?", "[?]"), text);
}

/// Nomad obeys the exact rule, or else the pattern whose stars stand for the fewest characters.
size_t distance(const std::string& pattern, const std::string& text) {
  const auto stars = static_cast<size_t>(std::ranges::count(pattern, '*'));
  return stars == 0 ? 0 : 1 + text.size() + stars - pattern.size();
}

bool has(const Value& capabilities, std::string_view name) {
  return std::ranges::any_of(items_or_none(capabilities), [&](const Value& held) { return held.as_text() == name; });
}

NomadAcl::NomadAcl(NomadClient& nomad) {
  const net::HttpResponse self = nomad.send(nomad.request("GET", "acl/token/self"));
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

/// Gives null for a policy or a role that does not exist, and so grants nothing.
Value NomadAcl::get(NomadClient& nomad, const std::string& path) {
  const net::HttpResponse response = nomad.send(nomad.request("GET", net::escape_path(path)));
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

/// Gives what `acl` lacks to run a job in `name_space`, each as a policy would spell it.
std::vector<std::string> lacking_to_run(const NomadAcl& acl, const std::string& name_space, const JobNeeds& job) {
  std::vector<std::string> lacking;
  const auto has = [&](std::string_view capability) { return acl.in_namespace(name_space, capability); };
  const auto need = [&](bool held, std::string what) {
    if (!held) lacking.push_back(std::move(what));
  };
  need(has("submit-job") || has("register-job"), "submit-job");
  need(has("submit-job") || !has("register-job") || has("parse-job") || job.is_parsed, "parse-job");
  need(has("read-job"), "read-job");
  need(!job.mounts_csi_volumes || has("csi-mount-volume"), "csi-mount-volume");
  need(!job.mounts_csi_volumes || acl.reads_plugins(), R"(plugin { policy = "read" })");
  need(!job.registers_csi_plugins || has("csi-register-plugin"), "csi-register-plugin");
  for (const std::string& path : job.task_variables) {
    for (const std::string_view capability : {"read", "write"}) {
      need(acl.on_variable(name_space, path, capability), fmt::format("{} on the variable {}", capability, path));
    }
  }
  for (const std::string& name : job.read_host_volumes) {
    need(acl.on_host_volume(name, "mount-readonly") || acl.on_host_volume(name, "mount-readwrite"),
         "mount-readonly on the host volume " + name);
  }
  for (const std::string& name : job.written_host_volumes) {
    need(acl.on_host_volume(name, "mount-readwrite"), "mount-readwrite on the host volume " + name);
  }
  return lacking;
}

std::string volume_rules(const JobNeeds& job) {
  // A rule can name a volume with letters, digits and - only.
  const auto pattern = [](std::string name) {
    std::ranges::replace_if(name, [](char c) { return !is_letter(c) && !is_digit(c) && c != '-'; }, '*');
    return name;
  };
  std::map<std::string, std::string_view> volumes;
  for (const std::string& name : job.read_host_volumes) volumes[pattern(name)] = "mount-readonly";
  for (const std::string& name : job.written_host_volumes) volumes[pattern(name)] = "mount-readwrite";
  std::string hcl = job.mounts_csi_volumes ? "plugin { policy = \"read\" }\n" : "";
  for (const auto& [name, capability] : volumes) {
    hcl += fmt::format("host_volume {} {{ {} }}\n", policy_string(name), capabilities_text({capability}));
  }
  return hcl;
}

resolve::ReadPermission hidden_policies() {
  return {resolve::ReadPermission::Verdict::kUnknown, "Nomad does not show this token's policies"};
}

}  // namespace

resolve::ReadPermission check_job_run(NomadClient& nomad, const std::string& job_namespace, const JobNeeds& job) {
  const std::string name_space = nomad.namespace_for(job_namespace);
  const NomadAcl acl(nomad);
  if (!acl.known()) return hidden_policies();
  const std::vector<std::string> lacking = lacking_to_run(acl, name_space, job);
  if (lacking.empty()) return {resolve::ReadPermission::Verdict::kAllowed};
  return {resolve::ReadPermission::Verdict::kDenied,
          fmt::format("in the namespace {}, needs {}", name_space, join(lacking, ", "))};
}

std::vector<resolve::ReadPermission> check_variables(ServiceClient& client, References variables) {
  auto& nomad = client.as<NomadClient>();
  const NomadAcl acl(nomad);
  if (!acl.known()) return {variables.size(), hidden_policies()};
  std::vector<resolve::ReadPermission> verdicts;
  for (const Reference& variable : variables) {
    const bool allowed = acl.on_variable(nomad.namespace_for(parameter(variable, "namespace")), variable.path, "read");
    verdicts.push_back(allowed_if(allowed, "read on " + nomad.describe_variable(variable)));
  }
  return verdicts;
}

PolicyText nomad_policy(const PolicyRequest& request) {
  struct Rules {
    Capabilities capabilities;
    std::map<std::string, Capabilities> variables;
  };

  PolicyText policy;
  std::map<std::string, Rules> namespaces;
  const std::string usual =
      one_namespace(request.job_namespace.empty() ? request.services.block(kNomadService).constant("namespace")
                                                  : request.job_namespace);
  const JobNeeds job = request.job.value_or(JobNeeds());
  if (request.job) {
    Rules& rules = namespaces[usual];
    rules.capabilities = {"read-job", "submit-job"};
    if (job.mounts_csi_volumes) rules.capabilities.insert("csi-mount-volume");
    if (job.registers_csi_plugins) rules.capabilities.insert("csi-register-plugin");
    if (!job.variables.empty()) {
      // Cleaning up looks for the job's periodic and dispatched children, which a purged job may have had too.
      rules.capabilities.insert("list-jobs");
      rules.variables[job.variables] = {"read", "write", "destroy"};
    }
  }
  for (const ListedCall& call : request.calls) {
    const std::string own = parameter(call.reference, "namespace");
    const std::string& name_space = own.empty() ? usual : own;
    if (own == "?") {
      policy.warn("the policy has no rule for a namespace that is not known yet", call, "add one by hand");
    } else if (&kind_of(call.reference) == &kNomadServiceKind || &kind_of(call.reference) == &kNomadServicesKind) {
      namespaces[name_space].capabilities.insert("read-job");
    } else if (&kind_of(call.reference) == &kNomadVarListKind) {
      namespaces[name_space].variables[call.path_parts.front() + "*"].insert("list");
    } else if (policy.admit(call, !call.path_parts.front().empty())) {
      // Nomad obeys the closest rule alone, so one for a task's own variable would take its other rights away.
      const bool is_covered = name_space == usual && job.task_variables.contains(call.reference.path);
      if (!is_covered) namespaces[name_space].variables[call.reference.path].insert("read");
    }
  }
  for (const auto& [name, rules] : namespaces) {
    policy.text += fmt::format("namespace {} {{\n", policy_string(name));
    if (!rules.capabilities.empty()) policy.text += fmt::format("  {}\n", capabilities_text(rules.capabilities));
    if (!rules.variables.empty()) policy.text += "  variables {\n";
    for (const auto& [path, capabilities] : rules.variables) {
      policy.text += fmt::format("    path {} {{ {} }}\n", policy_string(path), capabilities_text(capabilities));
    }
    policy.text += rules.variables.empty() ? "}\n" : "  }\n}\n";
  }
  policy.text += volume_rules(job);
  return policy;
}

}  // namespace inlay::sources
