// `vault_token()`, which gives the token that inlay itself uses.
#include "sources/source_call.h"
#include "sources/vault/internal.h"

namespace inlay::sources {
namespace {

std::vector<resolve::Result> fetch_own_token(ServiceClient& client, References references) {
  VaultClient& vault = client.as<VaultCluster>().server().vault;
  resolve::SourceAnswer answer{Value::text(vault.own_token())};
  if (const std::optional<LeaseTerm> term = vault.known_token_term(); term && term->ends) {
    answer.lease = resolve::Lease{.ends = *term->ends, .bound_to_token = true};
  }
  return {references.size(), answer};
}

std::vector<resolve::ReadPermission> check_own_token(ServiceClient& /*client*/, References references) {
  return {references.size(), {resolve::ReadPermission::Verdict::kAllowed}};
}

Value vault_token(const call::Call& call) {
  constexpr const char* kPath = "self";
  if (call.size() == 0) return call.read({.source = "vault_token", .path = kPath});
  return call.read(make_reference(call, kVaultTokenKind, kPath));
}

constexpr OptionRow kTokenOptions[] = {kClusterOption};

}  // namespace

const Kind kVaultTokenKind = {
    .function = {.signature = "vault_token(options?: object) -> string",
                 .doc = "The token with which inlay reads Vault. Only `inlay.hcl` may call it. Options: `cluster`.",
                 .example = {"vault_token()"},
                 .run = vault_token,
                 .marking = call::Marking::kSecretAnswer},
    .service = &kVaultService,
    .options = kTokenOptions,
    .fetch = fetch_own_token,
    .check = check_own_token,
    .shares_connections = true,
    .is_for_configuration = true,
};

}  // namespace inlay::sources
