#include "sources/policy.h"

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/nomad_acl.h"
#include "sources/table.h"
#include "sources/vault_connection.h"
#include "sources/vault_reply.h"

namespace inlay::sources {
namespace {

using Capabilities = std::set<std::string_view>;

/// Policies are HCL 1, whose strings are JSON's, but for `${`, which would run on to a closing brace.
std::string in_quotes(std::string_view text) {
  return replace_all(formats::to_json(Value::text(text)), "${", "\\u0024{");
}

std::string capabilities_text(const Capabilities& capabilities) {
  return fmt::format(R"(capabilities = ["{}"])", join(capabilities, R"(", ")"));
}

void warn(PolicyText& policy, Literal summary, const Mention& mention, Literal hint) {
  policy.warnings.push_back({.summary = summary,
                             .where = mention.where,
                             .detail = describe(mention.reference),
                             .hint = hint,
                             .severity = Severity::kWarning});
}

/// Whether enough of the path is known to write a rule. It warns unless all is.
bool admit(PolicyText& policy, const Mention& mention, bool enough) {
  if (mention.path_known()) return true;
  if (enough) {
    warn(policy, "a rule is wider than needed, since part of its path is not known yet", mention,
         "narrow it by hand to the paths that will be read");
  } else {
    warn(policy, "the policy has no rule for a path that is not known yet", mention, "add one by hand");
  }
  return enough;
}

/// Vault's `+` stands for a whole part of a path, and its `*` only for the end.
std::string vault_pattern(const std::vector<std::string>& parts) {
  std::string pattern = parts.front();
  for (size_t i = 1; i < parts.size(); ++i) {
    if (!pattern.ends_with('/') || !parts[i].starts_with('/')) return pattern + "*";
    pattern += "+" + parts[i];
  }
  return pattern;
}

bool reads_as_a_pattern(const std::string& path) {
  return path.ends_with('*') || ("/" + path + "/").find("/+/") != std::string::npos ||
         path.find("{{") != std::string::npos;
}

/// Whether a path that no mount is known for has the look of a database's or a cloud's, not of KV.
bool looks_like_another_engine(const std::string& path) { return path.find("/static-cred") != std::string::npos; }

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
    hcl += fmt::format("host_volume {} {{ {} }}\n", in_quotes(name), capabilities_text({capability}));
  }
  return hcl;
}

}  // namespace

PolicyText vault_policy(std::span<const Mention> mentions, const Mounts& mounts) {
  PolicyText policy;
  std::map<std::string, Capabilities> rules;
  std::set<std::string> guessed;
  for (const Mention& mention : mentions) {
    const Reference& reference = mention.reference;
    if (reference.source != "vault" && reference.source != "vault_issue") continue;
    if (has_own_credentials(reference.connection)) continue;
    const size_t slash = mention.path_parts.front().find('/');
    if (!admit(policy, mention, slash != std::string::npos)) continue;
    const std::string path = vault_pattern(mention.path_parts);
    if (mention.path_known() && reads_as_a_pattern(path)) {
      warn(policy, "the policy has no rule for a path that Vault would take as a pattern", mention,
           "rename the secret");
    } else if (reference.effect == Effect::kIssue) {
      rules[path].insert(capability_to_issue(reference).name);
    } else if (const Mount* mount = mounts.find(path)) {
      rules[mount->api_path(path)].insert("read");
    } else {
      const Mount guess{.path = path.substr(0, slash + 1),
                        .versioned = slash != std::string::npos && !looks_like_another_engine(path)};
      if (guess.versioned && guess.api_path(path) != path) guessed.insert(guess.path);
      rules[guess.api_path(path)].insert("read");
      rules[path].insert("read");
    }
  }
  for (const auto& [path, capabilities] : rules) {
    policy.hcl += fmt::format("path {} {{ {} }}\n", in_quotes(path), capabilities_text(capabilities));
  }
  if (!guessed.empty()) {
    policy.warnings.push_back(
        {.summary = "the policy has the rules of both KV versions for these, since Vault could not be asked",
         .detail = join(guessed, ", "),
         .hint = "set VAULT_ADDR and a token, or name each mount with -kv2 MOUNT or -kv1 MOUNT",
         .severity = Severity::kWarning});
  }
  return policy;
}

PolicyText consul_policy(std::span<const Mention> mentions) {
  PolicyText policy;
  std::set<std::pair<std::string, std::string>> rules;
  for (const Mention& mention : mentions) {
    const std::string& source = mention.reference.source;
    const std::string& start = mention.path_parts.front();
    if (!source.starts_with("consul_") || !admit(policy, mention, !start.empty())) continue;
    const std::string resource = source == "consul_service" ? "service" : "key";
    if (!mention.path_known()) {
      rules.emplace(resource + "_prefix", start);
    } else if (source == "consul_tree") {
      rules.emplace("key_prefix", start + "/");
    } else {
      rules.emplace(resource, start);
    }
    if (source == "consul_service") rules.emplace("node_prefix", "");
  }
  const auto is_covered = [&](const std::string& resource, const std::string& name) {
    const bool is_prefix = resource.ends_with("_prefix");
    for (size_t length = 0; length + (is_prefix ? 1 : 0) <= name.size(); ++length) {
      if (rules.contains({is_prefix ? resource : resource + "_prefix", name.substr(0, length)})) return true;
    }
    return false;
  };
  for (const auto& [resource, name] : rules) {
    if (!is_covered(resource, name))
      policy.hcl += fmt::format("{} {} {{ policy = \"read\" }}\n", resource, in_quotes(name));
  }
  return policy;
}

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

PolicyText nomad_policy(std::span<const Mention> mentions, const NomadUse& use) {
  struct Rules {
    Capabilities capabilities;
    std::map<std::string, Capabilities> variables;
  };

  PolicyText policy;
  std::map<std::string, Rules> namespaces;
  if (!use.job_namespace.empty()) {
    Rules& rules = namespaces[use.job_namespace];
    rules.capabilities = {"read-job", "submit-job"};
    if (use.job.mounts_csi_volumes) rules.capabilities.insert("csi-mount-volume");
    if (use.job.registers_csi_plugins) rules.capabilities.insert("csi-register-plugin");
    if (!use.job.variables.empty()) {
      // Cleaning up looks for the job's periodic and dispatched children, which a purged job may have had too.
      rules.capabilities.insert("list-jobs");
      rules.variables[use.job.variables] = {"read", "write", "destroy"};
    }
  }
  for (const Mention& mention : mentions) {
    const std::string own = parameter(mention.reference, "namespace");
    const std::string& name_space = own.empty() ? use.name_space : own;
    if (own == "?") {
      warn(policy, "the policy has no rule for a namespace that is not known yet", mention, "add one by hand");
    } else if (mention.reference.source == "nomad_service") {
      namespaces[name_space].capabilities.insert("read-job");
    } else if (mention.reference.source == "nomad_var" && admit(policy, mention, !mention.path_parts.front().empty())) {
      // Nomad obeys the closest rule alone, so one for a task's own variable would take its other rights away.
      const bool is_covered =
          name_space == use.job_namespace && use.job.task_variables.contains(mention.reference.path);
      if (!is_covered) namespaces[name_space].variables[mention.reference.path].insert("read");
    }
  }
  for (const auto& [name, rules] : namespaces) {
    policy.hcl += fmt::format("namespace {} {{\n", in_quotes(name));
    if (!rules.capabilities.empty()) policy.hcl += fmt::format("  {}\n", capabilities_text(rules.capabilities));
    if (!rules.variables.empty()) policy.hcl += "  variables {\n";
    for (const auto& [path, capabilities] : rules.variables) {
      policy.hcl += fmt::format("    path {} {{ {} }}\n", in_quotes(path), capabilities_text(capabilities));
    }
    policy.hcl += rules.variables.empty() ? "}\n" : "  }\n}\n";
  }
  policy.hcl += volume_rules(use.job);
  return policy;
}

}  // namespace inlay::sources
