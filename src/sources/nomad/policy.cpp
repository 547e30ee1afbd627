// The least Nomad policy for some calls and jobs.
#include <algorithm>
#include <map>

#include "base/strings.h"
#include "sources/exchange.h"
#include "sources/nomad/nomad.h"

namespace inlay::sources {
namespace {

using VariableRules = std::map<std::string, Capabilities>;

struct NamespaceRules {
  Capabilities capabilities;
  VariableRules variables;
};

std::string volume_rules(std::span<const JobNeeds> jobs) {
  // A rule can name a volume with letters, digits and - only.
  const auto pattern = [](std::string name) {
    std::ranges::replace_if(name, [](char c) { return !is_letter(c) && !is_digit(c) && c != '-'; }, '*');
    return name;
  };
  std::map<std::string, std::string_view> volumes;
  for (const JobNeeds& job : jobs) {
    for (const std::string& name : job.read_host_volumes) volumes.emplace(pattern(name), "mount-readonly");
    for (const std::string& name : job.written_host_volumes) volumes[pattern(name)] = "mount-readwrite";
  }
  std::string hcl = std::ranges::any_of(jobs, &JobNeeds::mounts_csi_volumes) ? "plugin { policy = \"read\" }\n" : "";
  for (const auto& [name, capability] : volumes) {
    hcl += fmt::format("host_volume {} {{ {} }}\n", policy_string(name), capabilities_text({capability}));
  }
  return hcl;
}

void add_job_rules(const JobNeeds& job, NamespaceRules& rules) {
  rules.capabilities.insert({"read-job", "submit-job"});
  if (job.mounts_csi_volumes) rules.capabilities.insert("csi-mount-volume");
  if (job.registers_csi_plugins) rules.capabilities.insert("csi-register-plugin");
  if (job.variables.empty()) return;
  // Cleaning up looks for the job's periodic and dispatched children, which a purged job may have had too.
  rules.capabilities.insert("list-jobs");
  rules.variables[job.variables] = {"read", "write", "destroy"};
}

/// Gives the patterns of the variables that `call` may read. A path of which nothing is known is taken to come from a
/// listing in the same file.
std::vector<std::string> patterns_read_by(const ListedCall& call, std::span<const ListedCall> all) {
  if (!call.path_parts.front().empty()) return {call.reference.path};
  std::vector<std::string> listed;
  for (const ListedCall& other : all) {
    if (&kind_of(other.reference) == &kNomadVarListKind && other.where.file == call.where.file)
      listed.push_back(other.path_parts.front() + "*");
  }
  return listed;
}

/// Nomad obeys the closest rule alone, so each rule also gets the rights of the wider ones that it would hide. A rule
/// that adds nothing to those is dropped.
VariableRules with_wider_rights(const VariableRules& rules) {
  VariableRules merged;
  for (const auto& [path, own] : rules) {
    Capabilities covered;
    Capabilities all = own;
    for (const auto& [other, granted] : rules) {
      if (other == path) continue;
      const bool overlaps = path.ends_with('*') && other.find('*') != std::string::npos &&
                            path.starts_with(other.substr(0, other.find('*')));
      if (glob_matches(other, path) && !glob_matches(path, other)) covered.insert(granted.begin(), granted.end());
      if (glob_matches(other, path) || (overlaps && path.size() + 1 >= other.size()))
        all.insert(granted.begin(), granted.end());
    }
    if (!std::ranges::includes(covered, own)) merged[path] = all;
  }
  return merged;
}

}  // namespace

PolicyText nomad_policy(const PolicyRequest& request) {
  PolicyText policy;
  std::map<std::string, NamespaceRules> namespaces;
  const auto rules_in = [&](const std::string& own) -> NamespaceRules& {
    return namespaces[own.empty() ? one_namespace(request.services.block(kNomadService).constant("namespace")) : own];
  };
  for (const JobNeeds& job : request.jobs)
    add_job_rules(job, rules_in(job.name_space.empty() ? "" : one_namespace(job.name_space)));
  for (const ListedCall& call : request.calls) {
    const std::string name_space = parameter(call.reference, "namespace");
    const Kind* kind = &kind_of(call.reference);
    if (name_space == "?") {
      policy.omit("the policy has no rule for a namespace that is not known yet", call, "add one by hand");
    } else if (kind == &kNomadServiceKind || kind == &kNomadServicesKind) {
      rules_in(name_space).capabilities.insert("read-job");
    } else if (kind == &kNomadVarListKind) {
      policy.admit(call, true);
      rules_in(name_space).variables[call.path_parts.front() + "*"].insert("list");
    } else if (const auto patterns = patterns_read_by(call, request.calls); policy.admit(call, !patterns.empty())) {
      for (const std::string& pattern : patterns) rules_in(name_space).variables[pattern].insert("read");
    }
  }
  for (const auto& [name, rules] : namespaces) {
    policy.text += fmt::format("namespace {} {{\n", policy_string(name));
    if (!rules.capabilities.empty()) policy.text += fmt::format("  {}\n", capabilities_text(rules.capabilities));
    if (!rules.variables.empty()) policy.text += "  variables {\n";
    for (const auto& [path, capabilities] : with_wider_rights(rules.variables)) {
      policy.text += fmt::format("    path {} {{ {} }}\n", policy_string(path), capabilities_text(capabilities));
    }
    policy.text += rules.variables.empty() ? "}\n" : "  }\n}\n";
  }
  policy.text += volume_rules(request.jobs);
  return policy;
}

}  // namespace inlay::sources
