#include "sources/vault_issue.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/kind.h"
#include "sources/services.h"
#include "sources/source_call.h"
#include "sources/vault_reply.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// The mount in `MOUNT/issue/ROLE`, `MOUNT/issuer/NAME/sign/ROLE` and the like. Empty for another path.
std::string pki_mount_of(const std::string& path) {
  const size_t end = std::min({path.find("/issuer/"), path.find("/issue/"), path.find("/sign")});
  return end == std::string::npos ? "" : path.substr(0, end);
}

/// The `creds` of `MOUNT/creds/ROLE`.
std::string_view action_of(const Reference& reference) {
  const std::vector<std::string_view> parts = split(reference.path, "/");
  return parts.size() < 3 ? "" : parts[parts.size() - 2];
}

bool takes_lease(const Reference& reference) {
  return action_of(reference) == "creds" || action_of(reference) == "sts";
}

class VaultIssueSource final : public resolve::Source {
 public:
  VaultIssueSource(Services& services, const std::string& cluster) : vault_(services.vault(cluster)) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    if (std::ranges::any_of(references, takes_lease)) vault_.hold_lease();
    std::vector<resolve::Result> results = exchange(
        vault_.http(), references, [&](const Reference& reference) { return ask(reference); },
        [&](const Reference& reference, const net::Response& response) { return interpret(reference, response); });
    std::vector<resolve::Lease*> leases;
    for (resolve::Result& result : results) {
      auto* answer = std::get_if<resolve::Answer>(&result);
      if (answer != nullptr && answer->lease && answer->lease->bound_to_token) leases.push_back(&*answer->lease);
    }
    if (leases.empty()) return results;
    vault_.hold_lease();
    const std::optional<Term> token = vault_.token_term();
    for (resolve::Lease* lease : leases) end_with(token, *lease);
    return results;
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    std::vector<Capability> needed;
    for (const Reference& reference : references) needed.push_back(capability_to_issue(reference));
    return check_capabilities(vault_, needed);
  }

  void revoke(const Reference& reference, const resolve::Answer& answer) override {
    if (answer.lease && answer.lease->shared) return;
    const std::string lease_id = answer.lease ? answer.lease->id : "";
    const std::string serial = text_or_empty(answer.value["serial_number"]);
    const std::string mount = pki_mount_of(reference.path);
    try {
      if (!lease_id.empty()) {
        revoke_lease(lease_id);
      } else if (!mount.empty() && answer.value["certificate"].is_text()) {
        vault_.call("POST", mount + "/revoke", Value::map({{"serial_number", Value::text(serial)}}));
      } else if (answer.value["client_token"].is_text()) {
        vault_.call("POST", "auth/token/revoke-accessor", Value::map({{"accessor", answer.value["accessor"]}}));
      }
    } catch (const Error& error) {
      std::string what = serial.empty() ? "what " + reference.path + " gave" : "certificate " + serial;
      if (!lease_id.empty()) what = "lease " + lease_id;
      throw Error({.summary = "a credential that this run took could not be revoked",
                   .detail = fmt::format("{} holds until it expires\n{}: {}", what, error.what(), error.first().detail),
                   .hint = "to end it sooner, revoke it with a token that may"});
    }
  }

 private:
  /// Vault ends a lease with the token that took it, whatever the lease says.
  static void end_with(const std::optional<Term>& token, resolve::Lease& lease) {
    if (!token || !token->ends || *token->ends >= lease.ends) return;
    lease.ends = *token->ends;
    lease.ends_with_token = true;
  }

  void revoke_lease(const std::string& id) {
    try {
      vault_.revoke(id);
    } catch (const Error&) {
      if (!vault_.log_out()) throw;
    }
  }

  net::Request ask(const Reference& reference) {
    std::vector<Entry> fields;
    fields.reserve(reference.params.size());
    for (const auto& [name, json] : reference.params) fields.push_back({name, formats::parse_json(json)});
    net::Request request = fields.empty() ? vault_.request("GET", reference.path)
                                          : vault_.request("POST", reference.path, Value::map(std::move(fields)));
    request.repeat = net::Repeat::kNever;
    return request;
  }

  resolve::Answer interpret(const Reference& reference, const net::Response& response) const {
    if (!response.ok()) {
      Diagnostic failure = vault_.failure(response, reference.path);
      if (response.status == 405) failure.hint = "this path takes a write: give vault_issue its parameters";
      if (response.status == 0 || response.status >= 500)
        failure.notes = {"an issue is not asked for twice, since Vault may have acted on it"};
      throw Error(std::move(failure));
    }
    const Value reply = vault_.reply_in(response, reference.path);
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
    return {fields, lease};
  }

  VaultClient& vault_;
};

Value vault_issue(const call::Call& call) {
  const bool options_apart = call.size() > 2;
  Reference reference =
      (options_apart ? Options(call, {"cluster", "watch"}) : Options()).reference("vault_issue", path_argument(call));
  reference.effect = Effect::kIssue;
  for (const auto& [name, value] : entries_or_none(call.size() > 1 ? call[1] : Value())) {
    if (value.is_null() || (!options_apart && take_shared_option(reference, name, value, call.where(1)))) continue;
    reference.params[name] = formats::to_json(value, {.keys = formats::JsonStyle::Keys::kSorted});
  }
  return call.read(reference);
}

}  // namespace

bool is_expiring_issue(const Reference& reference) {
  if (reference.source != "vault_issue") return false;
  const std::string_view action = action_of(reference);
  // Transit signs too, and its signatures last.
  const bool signs_key =
      action == "sign" && (reference.params.contains("csr") || reference.params.contains("public_key"));
  return takes_lease(reference) || action == "issue" || signs_key || reference.path.starts_with("identity/oidc/token/");
}

Kind vault_issue_kind() {
  return {{.signature = "vault_issue(path: string, params?: object, options?: object) -> object",
           .doc = "A new credential or certificate from Vault. Equal calls in a run share one. With `params` it is a "
                  "write. Options: `cluster`, `watch`; they may also stand among `params`.",
           .example = {R"(vault_issue("pki/issue/web", { common_name = "web.example.com" }).certificate)"},
           .run = vault_issue,
           .marking = call::Marking::kSecretAnswer},
          Shape::kFields,
          open<VaultIssueSource>};
}

}  // namespace inlay::sources
