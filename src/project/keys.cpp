#include <algorithm>
#include <cstdlib>

#include "base/strings.h"
#include "config/blocks.h"
#include "project/project.h"
#include "secrets/sops/master_keys.h"
#include "sources/aws/aws.h"
#include "sources/azure/azure.h"
#include "sources/gcp/gcp.h"
#include "sources/vault/vault.h"

namespace inlay::project {
namespace {

/// git sets both for each program that it starts. `GIT_PREFIX` is mostly empty.
bool is_called_by_git() { return environment("GIT_EXEC_PATH") && std::getenv("GIT_PREFIX") != nullptr; }

void add_key_blocks(secrets::KeySettings& settings, Session& session) {
  for (const config::KeyBlock& block : config::key_blocks(session.configuration())) {
    const config::MergedBlock section = *session.configuration().root().block("key", block.id);
    const auto untrusted_file = [&](std::string_view name) { return session.untrusted_file(*section.setting(name)); };
    const auto origin = [&](const config::Setting& setting) {
      return fmt::format("key \"{}\" of {}", block.id, setting.origin());
    };
    if (block.password) {
      settings.configured_passwords.emplace_back(
          block.id, origin(*block.password),
          [setting = *block.password, &session] { return setting.resolve(session.sources()).as_text(); });
    }
    if (block.identity) {
      settings.configured_identities.emplace_back(
          block.id, origin(*block.identity), [setting = *block.identity, &session] {
            return secrets::without_untrusted_plugin(setting.resolve(session.sources()).as_text(),
                                                     session.untrusted_file(setting));
          });
    }
    if (!block.password_file.empty()) {
      settings.configured_password_files.push_back({block.id, block.password_file, untrusted_file("password_file")});
    }
    if (!block.identity_file.empty() && std::ranges::count(settings.identity_files, block.identity_file) == 0) {
      settings.identity_files.push_back(block.identity_file);
      settings.untrusted_identity_files[block.identity_file] = untrusted_file("identity_file");
    }
  }
}

/// A file may choose among the configured clusters by their address, and no more than that.
sources::VaultClient& vault_at(const std::string& address, Session& session) {
  std::vector<std::string> known;
  std::optional<Error> unusable;
  for (const config::MergedBlock& cluster : session.configuration().root().blocks("vault")) {
    try {
      sources::VaultClient& vault = session.services().shared<sources::VaultClients>().get(cluster.label());
      if (vault.is_at(address)) return vault;
      known.push_back(vault.address());
    } catch (const Error& error) {
      unusable = error;
    }
  }
  if (unusable) throw Error(*unusable);
  throw Error({.summary = "the file names a Vault that is not configured",
               .detail = fmt::format("it names {}, and inlay knows {}", address, join(known, ", ")),
               .hint = "to send it a token, put its address in VAULT_ADDR or a vault block",
               .cause = Cause::kUnavailable});
}

std::string call_transit(const secrets::sops::TransitRequest& request, Session& session) {
  const Value body = Value::map({{request.field, Value::text(request.value)}});
  return vault_at(request.address, session).call("POST", request.path, body)["data"][request.answer].as_text();
}

}  // namespace

secrets::KeySettings Session::with_configured_keys(secrets::KeySettings settings) {
  settings.trusts_local_ansible_cfg = !(refuses_found_programs() && is_called_by_git());
  add_key_blocks(settings, *this);
  const auto send = [this](const secrets::sops::TransitRequest& request) { return call_transit(request, *this); };
  settings.sops_key_kinds.push_back(secrets::sops::transit_key_kind(send));
  for (const auto key_kind : {sources::aws_key_kind, sources::google_key_kind, sources::azure_key_kind})
    settings.sops_key_kinds.push_back(key_kind(services()));
  return settings;
}

}  // namespace inlay::project
