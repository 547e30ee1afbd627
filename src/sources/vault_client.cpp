#include "sources/vault_client.h"

#include <algorithm>

#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/vault_mounts.h"
#include "sources/vault_reply.h"

namespace inlay::sources {

VaultClient::VaultClient(VaultSettings settings)
    : settings_(std::move(settings)), http_(with_default_address(settings_.connection, kDefaultVaultAddress)) {}

net::Request VaultClient::request_as(const std::string& token, std::string method, std::string_view path,
                                     const Value& body) const {
  net::Request request{.method = std::move(method),
                       .path = "/v1/" + net::escape_path(path),
                       .headers = settings_.headers,
                       .body = body.is_null() ? "" : formats::to_json(body)};
  request.headers["X-Vault-Request"] = "true";  // Vault Agent and Vault Proxy may demand it.
  request.headers["X-Vault-Token"] = token;
  request.headers["X-Vault-Namespace"] = settings_.name_space;
  return request;
}

net::Request VaultClient::request(std::string method, std::string_view path, const Value& body,
                                  const net::Query& query) {
  net::Request request = request_as(token(), std::move(method), path, body);
  request.path += net::query_text(query);
  spend_use(path);
  return request;
}

void VaultClient::spend_use(std::string_view path) {
  if (!token_state_.uses_left || path.starts_with(kMountsPath)) return;
  const bool revokes = path.starts_with("sys/leases/revoke") || path.starts_with("auth/token/revoke");
  if (token_state_.holds_lease && *token_state_.uses_left <= 1 && !revokes) refuse_last_use();
  --*token_state_.uses_left;
}

void VaultClient::refuse_last_use() {
  token_state_.is_spent = true;
  throw Error(unavailable_at(
      http_, "the Vault token has too few uses left", "its last use would revoke its leases",
      "raise num_uses: allow one for each request, one for inlay to look the token up, and one that stays unspent"));
}

void VaultClient::hold_lease() {
  token_term();
  token_state_.holds_lease = true;
  if (token_state_.uses_left.value_or(1) <= 0) refuse_last_use();
}

Value VaultClient::call(std::string method, std::string_view path, const Value& body, net::Repeat repeat) {
  was_refused_ = false;
  net::Request one = request(std::move(method), path, body);
  one.repeat = repeat;
  return reply_in(http_.send(one), path);
}

Value VaultClient::reply_in(const net::Response& response, std::string_view path) const {
  if (!response.ok()) throw Error(failure(response, path));
  note_granted(path);
  Value reply;
  if (!response.body.empty()) expect_reply(http_, [&] { reply = formats::parse_json(response.body); });
  return reply;
}

Diagnostic VaultClient::failure(const net::Response& response, std::string_view path) const {
  const std::string errors = errors_of(response, token_.value_or(""));
  was_refused_ = response.status == 400 || response.status == 403;
  if (response.status == 503 && errors.find("sealed") != std::string::npos) {
    return unavailable_at(http_, "Vault is sealed", "nothing can be read", "have it unsealed, then try again");
  }
  if (response.status == 403 && token_ == "") {
    return unavailable_at(
        http_, "there is no Vault token", "all is forbidden without one",
        "run 'vault login', set VAULT_TOKEN (BAO_TOKEN with BAO_ADDR), or give the cluster an auth block in inlay.hcl");
  }
  if (response.status == 403 && errors.find("invalid token") != std::string::npos) {
    token_state_.is_spent = true;
    return unavailable_at(http_, "the Vault token is not valid", "permission denied: it is expired, revoked or unknown",
                          "log in again, and check that the token is for this cluster");
  }
  // OpenBao and older Vaults say no more of a revoked token than of a path that is forbidden.
  if (response.status == 403 && token_state_.granted_paths.contains(path)) {
    token_state_.is_spent = true;
    return unavailable_at(http_, "Vault denies permission", fmt::format("{} is now forbidden to this token", path),
                          "it was allowed before: the token may be revoked or expired, or its policy changed");
  }
  if (response.status == 403) {
    return unavailable_at(http_, "Vault denies permission", fmt::format("{} is forbidden to this token", path),
                          "'inlay refs -policy vault FILE' prints the policy that a file needs");
  }
  Diagnostic general = general_failure("Vault", http_, response, path);
  if (!errors.empty() && response.status != 429) general.detail += ": " + errors;
  if (!errors.empty() && (response.status == 400 || response.status == 404 || response.status == 405)) {
    general.summary = "Vault refuses the request";
    general.hint = "check the path and the parameters";
  }
  return general;
}

std::optional<Term> VaultClient::token_term() {
  try {
    token();  // A login tells the term itself.
    if (token_state_.term || !token_state_.may_look_itself_up) return token_state_.term;
    const Value data = call("GET", "auth/token/lookup-self")["data"];
    Term term = term_of(data["ttl"], data["renewable"]);
    // Under a second is rounded to 0, which otherwise means for ever.
    if (!term.ends && data["expire_time"].is_text()) term.ends = std::chrono::system_clock::now();
    token_state_.term = term;
    token_state_.uses_left = uses_of(data["num_uses"]);
  } catch (const Error&) {
    token_state_.may_look_itself_up = !was_refused_;  // A refusal costs a use too.
  }
  return token_state_.term;
}

Term VaultClient::renew_token() {
  const Value granted = call("POST", "auth/token/renew-self", Value::map({}))["auth"];
  expect_reply(http_, [&] { token_state_.term = term_of(granted["lease_duration"], granted["renewable"]); });
  return *token_state_.term;
}

Term VaultClient::renew(const std::string& lease_id) {
  const Value reply = call("PUT", "sys/leases/renew", Value::map({{"lease_id", Value::text(lease_id)}}));
  Term term;
  expect_reply(http_, [&] { term = term_of(reply["lease_duration"], reply["renewable"]); });
  return term;
}

void VaultClient::revoke(const std::string& lease_id) {
  // With the id in the path, a policy can allow it for one role alone.
  const Value wait = Value::map({{"sync", Value::boolean(true)}});
  try {
    call("PUT", "sys/leases/revoke/" + lease_id, wait);
  } catch (const Error&) {
    call("PUT", "sys/leases/revoke", Value::map({{"lease_id", Value::text(lease_id)}, {"sync", wait["sync"]}}));
  }
}

}  // namespace inlay::sources
