// Vault's mounts, and what a token needs on their paths.
#include <algorithm>
#include <set>

#include "base/strings.h"
#include "sources/exchange.h"
#include "sources/vault/internal.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

Mount described_mount(std::string path, const Value& description) {
  return {std::move(path), description["type"].as_text(), text_or_empty(description["options"]["version"]) == "2"};
}

/// Vault names a mount from its own namespace, which `secret` may begin with.
std::string with_namespace(const std::string& mount, const std::string& secret) {
  const size_t at = ("/" + secret + "/").find("/" + mount);
  return at == std::string::npos ? mount : secret.substr(0, at) + mount;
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

/// `refs` takes a Go template's `secret` for an issue by its path alone, so its mount may yet be of KV.
bool is_surely_issued(const Reference& reference) {
  return reference.effect == Effect::kIssue &&
         (reference.spelling == PathSpelling::kInlay || !reference.params.empty());
}

/// Gives the mounts that `-kv1` and `-kv2` name. Vault is asked about the others, if it has an address and answers.
Mounts mounts_for(const PolicyRequest& request) {
  Mounts mounts;
  bool must_ask = false;
  const auto take_flags = [&] {
    for (const auto& [flag, value] : request.flags) {
      if (flag == "kv1" || flag == "kv2")
        mounts.add({.path = fmt::format("{}/", trim(value, "/")), .versioned = flag == "kv2"});
      if (flag == "ask-mounts") must_ask = value == "true";
    }
  };
  take_flags();
  std::vector<Reference> unnamed;
  for (const ListedCall& call : request.calls) {
    if (is_surely_issued(call.reference) || is_own_token(call.reference) || mounts.find(call.reference.path) != nullptr)
      continue;
    if (!call.path_parts.front().empty()) unnamed.push_back({.path = call.path_parts.front()});
  }
  try {
    if (!unnamed.empty() && (must_ask || has_own_address(request.services.block(kVaultService, request.cluster)))) {
      mounts.discover(request.services.shared<VaultClients>().get(request.cluster), unnamed);
    }
  } catch (const Error&) {
    if (must_ask) throw;
  }
  take_flags();  // A flag wins over what Vault says.
  return mounts;
}

}  // namespace

std::string Mount::api_path(std::string_view secret, PathSpelling spelling) const {
  const std::string_view name = secret.substr(std::min(path.size(), secret.size()));
  const bool is_other_view =
      spelling == PathSpelling::kConsulTemplate && (name.starts_with("metadata/") || name.starts_with("subkeys/"));
  return versioned && !name.starts_with("data/") && !is_other_view ? fmt::format("{}data/{}", path, name)
                                                                   : std::string(secret);
}

std::string Mount::list_path(std::string_view folder) const {
  const std::string whole = fmt::format("{}{}", folder, folder.ends_with('*') ? "" : "/");
  const std::string name = whole.substr(std::min(path.size(), whole.size()));
  return versioned && !name.starts_with("metadata/") ? fmt::format("{}metadata/{}", path, name) : whole;
}

void Mounts::add(Mount mount) {
  const std::string path = mount.path;
  by_path_[path] = std::move(mount);
}

void Mounts::discover(VaultClient& vault, References references) {
  if (!listed_) {
    const Value listing = vault.call("GET", kMountsPath);
    expect_reply(vault.http(), [&] {
      for (const Entry& entry : entries_or_none(listing["data"]["secret"]))
        add(described_mount(entry.key, entry.value));
    });
    listed_ = true;
  }

  std::vector<const std::string*> unlisted;
  std::vector<net::HttpRequest> requests;
  for (const Reference& reference : references) {
    if (find(reference.path) != nullptr) continue;
    unlisted.push_back(&reference.path);
    requests.push_back(vault.request("GET", fmt::format("{}/{}", kMountsPath, reference.path)));
  }
  vault.http().send_all(requests, [&](size_t i, const net::HttpResponse& response) {
    if (response.status == 403) return;
    const Value mount = vault.reply_in(response, kMountsPath)["data"];
    expect_reply(vault.http(),
                 [&] { add(described_mount(with_namespace(mount["path"].as_text(), *unlisted[i]), mount)); });
  });
}

const Mount* Mounts::find(std::string_view secret) const {
  const std::string folder = std::string(secret) + "/";
  for (size_t slash = folder.find('/'); slash != std::string::npos; slash = folder.find('/', slash + 1)) {
    const auto found = by_path_.find(std::string_view(folder).substr(0, slash + 1));
    if (found != by_path_.end()) return &found->second;
  }
  return nullptr;
}

Capability capability_to_issue(const Reference& reference) {
  return {reference.path, reference.params.empty() ? "read" : "update"};
}

std::vector<resolve::ReadPermission> check_capabilities(VaultClient& vault, std::span<const Capability> needed) {
  using Verdict = resolve::ReadPermission::Verdict;
  std::vector<Value> paths;
  for (const Capability& capability : needed) paths.push_back(Value::text(capability.path));
  const net::HttpResponse response =
      vault.http().send(vault.request("POST", "sys/capabilities-self", Value::map({{"paths", Value::seq(paths)}})));
  if (response.status == 403 && !body_has(response, "invalid token")) {
    return {needed.size(), {Verdict::kUnknown, "the token may not ask: it needs update on sys/capabilities-self"}};
  }

  const Value granted = vault.reply_in(response, "sys/capabilities-self")["data"];
  std::vector<resolve::ReadPermission> verdicts;
  for (const Capability& capability : needed) {
    const bool allowed = std::ranges::any_of(items_or_none(granted[capability.path]), [&](const Value& name) {
      return name.as_text() == capability.name || name.as_text() == "root";
    });
    verdicts.push_back(allowed_if(allowed, fmt::format("{} on {}", capability.name, capability.path)));
  }
  return verdicts;
}

/// A path under no known mount gets the rules of both KV versions, as if it were mounted at its first part.
PolicyText vault_policy(const PolicyRequest& request) {
  const Mounts mounts = mounts_for(request);
  PolicyText policy;
  std::map<std::string, Capabilities> rules;
  std::set<std::string> guessed;
  for (const ListedCall& call : request.calls) {
    const Reference& reference = call.reference;

    if (has_own_credentials(reference.connection) || is_own_token(reference)) continue;
    const size_t slash = call.path_parts.front().find('/');
    if (!policy.admit(call, slash != std::string::npos)) continue;
    const std::string path = vault_pattern(call.path_parts);
    const bool is_list = &kind_of(reference) == &kVaultListKind;
    const auto add_rule = [&](const Mount& mount) {
      std::string api_path = is_list ? mount.list_path(path) : mount.api_path(path, reference.spelling);
      rules[api_path].insert(is_list ? "list" : "read");
      return api_path;
    };
    if (call.path_known() && reads_as_a_pattern(path)) {
      policy.omit("the policy has no rule for a path that Vault would take as a pattern", call, "rename the secret");
    } else if (is_surely_issued(reference)) {
      rules[path].insert(capability_to_issue(reference).name);
    } else if (const Mount* mount = mounts.find(path + "/")) {
      add_rule(*mount);
    } else {
      const std::string guessed_mount = path.substr(0, path.find('/')) + "/";
      const Mount guess{.path = guessed_mount,
                        .versioned = (is_list || slash != std::string::npos) && !looks_like_another_engine(path) &&
                                     reference.effect == Effect::kRead};
      if (add_rule(guess) != add_rule({.path = guessed_mount})) guessed.insert(guessed_mount);
    }
  }
  for (const auto& [path, capabilities] : rules) {
    policy.text += fmt::format("path {} {{ {} }}\n", policy_string(path), capabilities_text(capabilities));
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

}  // namespace inlay::sources
