// The half of VaultClient that sends requests and reads their replies.
#include <algorithm>

#include "base/strings.h"
#include "base/time.h"
#include "base/turn.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/vault/internal.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

constexpr size_t kMostQuotedBytes = 400;
/// Shorter texts of a request are names, and would match ordinary words of a message.
constexpr size_t kShortestCredential = 8;

net::Connection vault_connection(const ServiceSettings& settings) {
  net::Connection connection = settings.addressed_connection();
  connection.follow_redirects = !settings.is_true("disable_redirects");
  return connection;
}

}  // namespace

net::Headers parse_headers(const std::string& json) {
  net::Headers headers;
  try {
    const Value object = formats::parse_json(json);
    for (const Entry& header : object.entries()) headers[header.key] = header.value.as_text();
  } catch (const Error&) {
    throw Error({.summary = "a setting has a value that does not fit it",
                 .detail = "headers",
                 .hint = "write a JSON object of strings"});
  }
  return headers;
}

std::string errors_of(const net::HttpResponse& response, const std::string& token) {
  std::vector<std::string_view> lines;
  Value reply;
  try {
    reply = formats::parse_json(response.body);
    for (const Value& error : items_or_none(reply["errors"])) {
      for (const std::string_view raw : split(error.as_text(), "\n")) {
        const std::string_view line = trim(raw, " \t\r*");
        if (!line.empty() && !line.ends_with("occurred:")) lines.push_back(line);
      }
    }
  } catch (const Error&) {
    return "";
  }
  return without_credential(join(lines, "; "), token).substr(0, kMostQuotedBytes);
}

std::string without_credential(std::string message, const std::string& sent) {
  return sent.size() < kShortestCredential ? std::move(message) : replace_all(message, sent, "(sensitive)");
}

LeaseTerm term_of(const Value& seconds, const Value& renewable) {
  LeaseTerm term{.renewable = renewable.is_bool() && renewable.as_bool()};
  if (seconds.as_integer() > 0) term.ends = moment_after(seconds.as_integer(), std::chrono::system_clock::now());
  return term;
}

std::optional<int64_t> uses_of(const Value& num_uses) {
  if (!num_uses.is_integer() || num_uses.as_integer() == 0) return std::nullopt;
  return std::max<int64_t>(num_uses.as_integer(), 0);
}

VaultClient::VaultClient(ServiceSettings settings)
    : settings_(std::move(settings)), http_(vault_connection(settings_)) {
  if (settings_.values.contains("headers")) headers_ = parse_headers(settings_.text("headers"));
}

net::HttpRequest VaultClient::request_as(const std::string& token, std::string method, std::string_view path,
                                         const Value& body) const {
  net::HttpRequest request{.method = std::move(method),
                           .path = "/v1/" + net::escape_path(path),
                           .headers = headers_,
                           .body = body.is_null() ? "" : formats::to_json(body)};
  request.headers["X-Vault-Request"] = "true";  // Vault Agent and Vault Proxy may demand it.
  request.headers["X-Vault-Token"] = token;
  request.headers["X-Vault-Namespace"] = settings_.text("namespace");
  return request;
}

net::HttpRequest VaultClient::request(std::string method, std::string_view path, const Value& body,
                                      const net::UrlQuery& query) {
  net::HttpRequest request = request_as(token(), std::move(method), path, body);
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
  net::HttpRequest one = request(std::move(method), path, body);
  one.repeat = repeat;
  const net::HttpResponse response = http_.send(one);
  was_refused_ = false;  // Another thread may have been refused meanwhile.
  return reply_in(response, path);
}

Value VaultClient::reply_in(const net::HttpResponse& response, std::string_view path) const {
  if (!response.ok()) throw Error(failure(response, path));
  note_granted(path);
  return response.body.empty() ? Value() : json_reply(http_, response);
}

Diagnostic VaultClient::failure(const net::HttpResponse& response, std::string_view path) const {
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

void VaultClient::look_token_up() {
  token();  // A login tells the term itself.
  if (known_token_term()) return;
  const TurnLock alone(token_mutex_);
  if (known_token_term()) return;
  try {
    const Value data = call("GET", "auth/token/lookup-self")["data"];
    LeaseTerm term = term_of(data["ttl"], data["renewable"]);
    // Under a second is rounded to 0, which otherwise means for ever.
    if (!term.ends && data["expire_time"].is_text()) term.ends = std::chrono::system_clock::now();
    token_state_.term = term;
    token_state_.uses_left = uses_of(data["num_uses"]);
  } catch (const Error&) {
    token_state_.may_look_itself_up = !was_refused_;  // A refusal costs a use too.
    throw;
  }
}

std::optional<LeaseTerm> VaultClient::known_token_term() const {
  return token_state_.term || token_state_.may_look_itself_up ? token_state_.term : LeaseTerm();
}

std::optional<LeaseTerm> VaultClient::token_term() {
  try {
    look_token_up();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the term stays unknown
  }
  return token_state_.term;
}

std::string VaultClient::own_token() {
  try {
    look_token_up();
  } catch (const Error&) {
    if (!has_token() || token_state_.is_spent || !known_token_term()) throw;
  }
  if (!has_token() || token_state_.is_spent) {
    throw Error(failure({.status = 403, .body = R"({"errors": ["invalid token"]})"}, "auth/token/lookup-self"));
  }
  return *token_;
}

LeaseTerm VaultClient::renew_token() {
  const uint64_t number = token_number();
  const Value granted = call("POST", "auth/token/renew-self", Value::map({}))["auth"];
  LeaseTerm term;
  expect_reply(http_, [&] { term = term_of(granted["lease_duration"], granted["renewable"]); });
  if (number == token_number()) token_state_.term = term;
  return term;
}

LeaseTerm VaultClient::renew(const std::string& lease_id) {
  const Value reply = call("PUT", "sys/leases/renew", Value::map({{"lease_id", Value::text(lease_id)}}));
  LeaseTerm term;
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
