// `vault_issue()`. Its raw view is Vault's whole reply.
#include <algorithm>
#include <functional>

#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/source_call.h"
#include "sources/vault/internal.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// Gives the mount in `MOUNT/issue/ROLE`, `MOUNT/issuer/NAME/sign/ROLE` and the like, or else an empty text.
std::string pki_mount_of(const std::string& path) {
  const size_t end = std::min({path.find("/issuer/"), path.find("/issue/"), path.find("/sign")});
  return end == std::string::npos ? "" : path.substr(0, end);
}

/// Gives the `creds` of `MOUNT/creds/ROLE`.
std::string_view action_of(const Reference& reference) {
  const std::vector<std::string_view> parts = split(reference.path, "/");
  return parts.size() < 3 ? "" : parts[parts.size() - 2];
}

bool takes_lease(const Reference& reference) {
  return action_of(reference) == "creds" || action_of(reference) == "sts";
}

/// Knows the usual paths. For any other issue, only its answer tells whether it expires.
bool will_expire(const Reference& reference) {
  const std::string_view action = action_of(reference);
  // Transit signs too, and its signatures last.
  const bool signs_key =
      action == "sign" && (reference.params.contains("csr") || reference.params.contains("public_key"));
  return takes_lease(reference) || action == "issue" || signs_key || reference.path.starts_with("identity/oidc/token/");
}

net::HttpRequest issue_request(VaultClient& vault, const Mounts& mounts, const Reference& reference) {
  const Mount* mount = mounts.find(reference.path);
  if (!reference.params.empty() && mount != nullptr && mount->is_kv()) {
    throw Error({.summary = "this call would overwrite a stored secret",
                 .detail = fmt::format("{} is in a KV engine, where parameters make a write", reference.path),
                 .hint = "to read it, give no parameters; write it with 'vault kv put'"});
  }
  std::vector<Entry> fields;
  fields.reserve(reference.params.size());
  for (const auto& [name, json] : reference.params) {
    if (!name.empty()) fields.push_back({name, formats::parse_json(json)});
  }
  net::HttpRequest request = reference.params.empty()
                                 ? vault.request("GET", reference.path)
                                 : vault.request("POST", reference.path, Value::map(std::move(fields)));
  request.repeat = net::Repeat::kNever;
  return request;
}

resolve::SourceAnswer issued_answer(const VaultClient& vault, const Reference& reference,
                                    const net::HttpResponse& response) {
  if (!response.ok()) {
    Diagnostic failure = vault.failure(response, reference.path);
    if (response.status == 405) failure.hint = "this path takes a write: give vault_issue its parameters";
    if (response.status == 0 || response.status >= 500)
      failure.notes = {"an issue is not asked for twice, since Vault may have acted on it"};
    throw Error(std::move(failure));
  }
  const Value reply = vault.reply_in(response, reference.path);
  const Value& fields = reply["data"].is_map() ? reply["data"] : reply["auth"];
  if (response.status != 204 && !reply["request_id"].is_text() && !fields.is_map()) {
    throw Error({.summary = "it is not what Vault answers"});
  }
  if (!fields.is_map()) {
    throw Error({.summary = "Vault issued nothing",
                 .detail = reference.path + " gave no data",
                 .hint = "check the path, which is like database/creds/ROLE or pki/issue/ROLE",
                 .cause = Cause::kUnavailable});
  }
  std::optional<resolve::Lease> lease = lease_of(reply);
  if (lease) lease->shared = is_from_cache(response);
  return {fields, lease, reply};
}

std::vector<resolve::Result> issue_all(ServiceClient& client, References references) {
  VaultCluster::Server& server = client.as<VaultCluster>().server();
  VaultClient& vault = server.vault;
  std::vector<Reference> writes(references.begin(), references.end());
  std::erase_if(writes, [](const Reference& reference) { return reference.params.empty(); });
  if (!writes.empty()) server.mounts.discover(vault, writes);
  if (std::ranges::any_of(references, takes_lease)) vault.hold_lease();
  std::vector<resolve::Result> results =
      exchange(vault.http(), references, std::bind_front(issue_request, std::ref(vault), std::cref(server.mounts)),
               std::bind_front(issued_answer, std::cref(vault)));
  std::vector<resolve::Lease*> leases;
  for (resolve::Result& result : results) {
    auto* answer = std::get_if<resolve::SourceAnswer>(&result);
    if (answer != nullptr && answer->lease && answer->lease->bound_to_token) leases.push_back(&*answer->lease);
  }
  if (leases.empty()) return results;
  vault.hold_lease();
  const std::optional<LeaseTerm> token = vault.token_term();
  // Vault ends a lease with the token that took it, whatever the lease says.
  for (resolve::Lease* lease : leases) {
    lease->ends_with_token = token && token->ends && *token->ends < lease->ends;
    if (lease->ends_with_token) lease->ends = *token->ends;
  }
  return results;
}

std::vector<resolve::ReadPermission> check_issues(ServiceClient& client, References references) {
  std::vector<Capability> needed;
  for (const Reference& reference : references) needed.push_back(capability_to_issue(reference));
  return check_capabilities(client.as<VaultCluster>().server().vault, needed);
}

/// A token that may not revoke its lease can still end it by logging out.
void revoke_lease(VaultClient& vault, const std::string& id) {
  try {
    vault.revoke(id);
  } catch (const Error&) {
    if (!vault.log_out()) throw;
  }
}

void revoke_issue(ServiceClient& client, const Reference& reference, const resolve::SourceAnswer& answer) {
  VaultClient& vault = client.as<VaultCluster>().server().vault;
  if (answer.lease && answer.lease->shared) return;
  const std::string lease_id = answer.lease ? answer.lease->id : "";
  const std::string serial = text_or_empty(answer.value["serial_number"]);
  const std::string mount = pki_mount_of(reference.path);
  try {
    if (!lease_id.empty()) {
      revoke_lease(vault, lease_id);
    } else if (!mount.empty() && answer.value["certificate"].is_text()) {
      vault.call("POST", mount + "/revoke", Value::map({{"serial_number", Value::text(serial)}}));
    } else if (answer.value["client_token"].is_text()) {
      vault.call("POST", "auth/token/revoke-accessor", Value::map({{"accessor", answer.value["accessor"]}}));
    }
  } catch (const Error& error) {
    std::string what = serial.empty() ? "what " + reference.path + " gave" : "certificate " + serial;
    if (!lease_id.empty()) what = "lease " + lease_id;
    throw Error({.summary = "a credential that this run took could not be revoked",
                 .detail = fmt::format("{} holds until it expires\n{}: {}", what, error.what(), error.first().detail),
                 .hint = "to end it sooner, revoke it with a token that may"});
  }
}

Value vault_issue(const call::Call& call) {
  // With two arguments, the options stand among the parameters.
  const bool options_apart = call.size() > 2;
  Reference reference = options_apart ? make_reference(call, kVaultIssueKind, path_argument(call))
                                      : Reference{.source = "vault_issue", .path = path_argument(call)};
  reference.effect = Effect::kIssue;
  const Value parameters = call.size() > 1 ? call[1] : Value();
  for (const auto& [name, value] : entries_or_none(parameters)) {
    if (value.is_null()) continue;
    const auto option = std::ranges::find(kVaultIssueKind.options, name, &OptionRow::name);
    if (!options_apart && option != kVaultIssueKind.options.end()) {
      set_option(reference, *option, value, call.where(1));
    } else {
      reference.params[name] = formats::to_json(value, {.keys = formats::JsonStyle::Keys::kSorted});
    }
  }
  return call.read(reference);
}

constexpr OptionRow kIssueOptions[] = {kClusterOption, kWatchOption};
constexpr IssueRules kIssueRules = {will_expire, revoke_issue};

}  // namespace

const Kind kVaultIssueKind = {
    .function =
        {.signature = "vault_issue(path: string, params?: object, options?: object) -> object",
         .doc = "A new credential or certificate from Vault. Equal calls in a run share one. With `params` it is a "
                "write. Options: `cluster`, `watch`; they may also stand among `params`.",
         .example = {R"(vault_issue("pki/issue/web", { common_name = "web.example.com" }).certificate)"},
         .run = vault_issue,
         .marking = call::Marking::kSecretAnswer,
         .known_as = "pkiCert"},
    .service = &kVaultService,
    .options = kIssueOptions,
    .fetch = issue_all,
    .check = check_issues,
    .cluster_read = read_vault_in_cluster,
    .issue = &kIssueRules,
    .mock = {AnswerShape::kFields, mock_vault_reply},
};

}  // namespace inlay::sources
