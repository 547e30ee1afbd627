#include "sources/vault_client.h"

#include <algorithm>

#include "base/calendar.h"
#include "formats/json.h"
#include "sources/credential.h"
#include "sources/exchange.h"

namespace inlay::sources {
namespace {

constexpr size_t kMostQuotedBytes = 400;
/// Shorter texts of a request are names, and would match ordinary words of a message.
constexpr size_t kShortestCredential = 8;

/// Vault's own account of a failure, on one line.
std::string errors_of(const net::Response& response) {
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
  return join(lines, "; ");
}

/// A server may repeat what it was sent.
std::string without(std::string message, const std::string& sent) {
  return sent.size() < kShortestCredential ? std::move(message) : replace_all(message, sent, "(sensitive)");
}

Term term_of(const Value& seconds, const Value& renewable) {
  Term term{.renewable = renewable.is_bool() && renewable.as_bool()};
  if (seconds.as_integer() > 0) {
    term.ends = moment_after(seconds.as_integer(), std::chrono::system_clock::now());
  }
  return term;
}

/// A key of an `auth` block, or the content of the file that `KEY_file` names.
std::string given(const std::string& text, const std::string& file) {
  if (!text.empty() || file.empty()) return credential(text);
  std::string content = credential_in(file);
  if (content.empty()) throw Error({.summary = "the file of a Vault login is empty", .detail = file});
  return content;
}

std::string required(std::string value, std::string_view keys) {
  if (!value.empty()) return value;
  throw Error({.summary = "the auth block of a Vault cluster lacks a key", .detail = fmt::format("set {}", keys)});
}

/// A file that cannot be read counts as empty.
std::string credential_files(const VaultAuth& auth) {
  std::string contents;
  for (const std::string* file : {&auth.token_file, &auth.role_id_file, &auth.secret_id_file, &auth.jwt_file}) {
    try {
      if (!file->empty()) contents += credential_in(*file);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a login reports it
    }
  }
  return contents;
}

}  // namespace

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
  const std::string errors = without(errors_of(response), token_.value_or("")).substr(0, kMostQuotedBytes);
  const auto refusal = [&](Literal summary, const std::string& detail, Literal hint) {
    return Diagnostic{
        .summary = summary, .detail = detail + " at " + address(), .hint = hint, .cause = Cause::kUnavailable};
  };
  was_refused_ = response.status == 400 || response.status == 403;
  if (response.status == 503 && errors.find("sealed") != std::string::npos) {
    return refusal("Vault is sealed", "nothing can be read", "have it unsealed, then try again");
  }
  if (response.status == 403 && token_ == "") {
    return refusal("there is no Vault token", "all is forbidden without one",
                   "run 'vault login', set VAULT_TOKEN, or give the cluster an auth block in inlay.hcl");
  }
  if (response.status == 403 && errors.find("invalid token") != std::string::npos) {
    token_invalid_ = true;
    return refusal("the Vault token is not valid", "permission denied: it is expired, revoked or unknown",
                   "log in again, and check that the token is for this cluster");
  }
  if (response.status == 403) {
    return refusal("Vault denies permission", fmt::format("{} is forbidden to this token", path),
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

const std::string& VaultClient::token() {
  if (login_failure_) throw Error(*login_failure_);
  if (token_) return *token_;
  if (!settings_.auth) return token_.emplace(credential(settings_.token));
  try {
    log_in(*settings_.auth);
  } catch (Error& error) {
    error.diagnostics().front().cause = Cause::kUnavailable;
    login_failure_ = error;  // Vault locks a role after a few refusals.
    throw;
  }
  return *token_;
}

bool VaultClient::has_settings(const VaultSettings& settings) const {
  const auto all = [](const VaultSettings& of) { return std::tie(of.connection, of.token, of.name_space, of.headers); };
  const auto login = [](const VaultAuth& of) {
    return std::tuple(of.method, of.mount, of.role, of.token_file, of.role_id, of.role_id_file, of.secret_id,
                      of.secret_id_file, of.secret_id_wrapped, of.jwt, of.jwt_file);
  };
  return all(settings) == all(settings_) && settings.auth.has_value() == settings_.auth.has_value() &&
         login(settings.auth.value_or(VaultAuth())) == login(settings_.auth.value_or(VaultAuth()));
}

VaultClient::Login VaultClient::login() const {
  if (!settings_.auth) return Login::kGiven;
  return settings_.auth->method == VaultAuth::Method::kTokenFile ? Login::kFromFile : Login::kByMethod;
}

bool VaultClient::has_new_credentials() const {
  if (!settings_.auth || !credential_files_) return false;
  const std::string contents = credential_files(*settings_.auth);
  return !contents.empty() && contents != credential_files_;
}

bool VaultClient::risks_lockout() const {
  return login_refused_ && settings_.auth && settings_.auth->method == VaultAuth::Method::kAppRole;
}

bool VaultClient::log_in_again() {
  if (!settings_.auth) return false;
  const std::optional<std::string> before = token_;
  try {
    log_in(*settings_.auth);
  } catch (Error& error) {
    error.diagnostics().front().cause = Cause::kUnavailable;
    if (login_failure_) login_failure_ = error;
    throw;
  }
  if (token_ == before) return false;
  if (login() == Login::kFromFile) token_term_.reset();
  login_failure_.reset();
  token_invalid_ = false;
  return true;
}

void VaultClient::log_in(const VaultAuth& auth) {
  credential_files_ = credential_files(auth);
  login_refused_ = false;
  if (auth.method == VaultAuth::Method::kTokenFile) {
    token_ = required(given("", auth.token_file), "token_file");
    return;
  }
  const std::string_view mount =
      auth.mount.empty() ? kAuthMethods.at(static_cast<size_t>(auth.method)) : trim(auth.mount, "/");
  const std::string path = fmt::format("{}{}/login", mount.starts_with("auth/") ? "" : "auth/", mount);
  const Value granted = reply_to_login(path, "", credentials(auth))["auth"];
  expect_reply(http_, [&] {
    token_term_ = term_of(granted["lease_duration"], granted["renewable"]);
    if (granted["client_token"].as_text().empty()) throw Error({.summary = "the login needs a second factor"});
    token_ = granted["client_token"].as_text();
  });
  logged_in_ = true;
}

Value VaultClient::credentials(const VaultAuth& auth) {
  std::vector<Entry> fields;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) fields.push_back({name, Value::text(value)});
  };
  switch (auth.method) {
    case VaultAuth::Method::kAppRole: {
      add("role_id", required(given(auth.role_id, auth.role_id_file), "role_id or role_id_file"));
      const std::string secret_id = given(auth.secret_id, auth.secret_id_file);
      add("secret_id",
          auth.secret_id_wrapped ? unwrap_secret_id(required(secret_id, "secret_id or secret_id_file")) : secret_id);
      break;
    }
    case VaultAuth::Method::kJwt:
      add("role", auth.role);
      add("jwt", required(given(auth.jwt, auth.jwt_file), "jwt or jwt_file"));
      break;
    case VaultAuth::Method::kKubernetes:
      add("role", required(auth.role, "role"));
      add("jwt", given(auth.jwt, auth.jwt_file.empty() ? path_from(kPodAccountFolder, "token") : auth.jwt_file));
      break;
    case VaultAuth::Method::kCert:
      required(settings_.connection.tls.cert_file, "cert_file and key_file in the vault block");
      add("name", auth.role);
      break;
    case VaultAuth::Method::kTokenFile: break;
  }
  return Value::map(std::move(fields));
}

std::string VaultClient::unwrap_secret_id(const std::string& wrapping_token) {
  if (unwrapped_.first == wrapping_token) return unwrapped_.second;
  const Value reply = reply_to_login("sys/wrapping/unwrap", wrapping_token, Value::map({}));
  if (reply["data"]["secret_id"].is_text()) {
    unwrapped_ = {wrapping_token, reply["data"]["secret_id"].as_text()};
    return unwrapped_.second;
  }
  throw Error({.summary = "the wrapping token holds no secret id",
               .hint = "make one with: vault write -wrap-ttl=5m -f auth/approle/role/ROLE/secret-id"});
}

Value VaultClient::reply_to_login(std::string_view path, const std::string& token, const Value& body) {
  net::Request request = request_as(token, "POST", path, body);
  request.repeat = net::Repeat::kNever;
  net::Response response = http_.send(request);
  login_refused_ = response.status == 400 || response.status == 403;
  // Whatever the status, its message may repeat a credential.
  if (!response.ok()) {
    response.body = without(std::move(response.body), token);
    for (const char* field : {"secret_id", "jwt"}) {
      response.body = without(std::move(response.body), text_or_empty(body[field]));
    }
  }
  const std::string errors = response.ok() ? "" : errors_of(response).substr(0, kMostQuotedBytes);
  if (errors.empty() || response.status == 429 || response.status == 503) return reply_in(response, path);
  throw Error({.summary = "Vault refuses the login",
               .detail = fmt::format("{} at {}: {}", path, address(), errors),
               .hint = "check the auth block's mount, role and credentials; a wrapped secret id works only once"});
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

bool VaultClient::log_out() {
  if (!logged_in_ || token_kept_) return false;
  if (logged_out_) return true;
  try {
    call("POST", "auth/token/revoke-self", Value::map({}), net::Repeat::kNever);
    logged_out_ = true;
  } catch (const Error&) {
    logged_in_ = false;  // It may not, or it is a batch token: either way it ends by itself.
  }
  return logged_out_;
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
