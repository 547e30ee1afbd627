#include "sources/vault_client.h"

#include <algorithm>

#include "formats/json.h"
#include "sources/exchange.h"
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
  return request;
}

Value VaultClient::call(std::string method, std::string_view path, const Value& body, net::Repeat repeat) {
  was_refused_ = false;
  net::Request one = request(std::move(method), path, body);
  one.repeat = repeat;
  return reply_in(http_.send(one), path);
}

Value VaultClient::reply_in(const net::Response& response, std::string_view path) const {
  if (!response.ok()) throw Error(failure(response, path));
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
    return unavailable_at(http_, "there is no Vault token", "all is forbidden without one",
                          "run 'vault login', set VAULT_TOKEN, or give the cluster an auth block in inlay.hcl");
  }
  if (response.status == 403 && errors.find("invalid token") != std::string::npos) {
    token_invalid_ = true;
    return unavailable_at(http_, "the Vault token is not valid", "permission denied: it is expired, revoked or unknown",
                          "log in again, and check that the token is for this cluster");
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
  if (token_term_) return token_term_;
  try {
    const Value data = call("GET", "auth/token/lookup-self")["data"];
    token_term_ = term_of(data["ttl"], data["renewable"]);
    // Under a second is rounded to 0, which otherwise means for ever.
    if (!token_term_->ends && data["expire_time"].is_text()) token_term_->ends = std::chrono::system_clock::now();
  } catch (const Error&) {
    return std::nullopt;
  }
  return token_term_;
}

Term VaultClient::renew_token() {
  const Value granted = call("POST", "auth/token/renew-self", Value::map({}))["auth"];
  expect_reply(http_, [&] { token_term_ = term_of(granted["lease_duration"], granted["renewable"]); });
  return *token_term_;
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
