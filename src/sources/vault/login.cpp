// The half of VaultClient that gets its token and gives it up.
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "base/turn.h"
#include "formats/json.h"
#include "sources/aws/aws.h"
#include "sources/azure/azure.h"
#include "sources/exchange.h"
#include "sources/gcp/gcp.h"
#include "sources/vault/internal.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

std::string required(std::string value, std::string_view keys) {
  if (!value.empty()) return value;
  throw Error({.summary = "the auth block of a Vault cluster lacks a key",
               .detail = fmt::format("set {}", keys),
               .hint = "add it to the block"});
}

/// Gives the body of a login with this machine's identity in a cloud.
Value cloud_login_body(const ServiceSettings& settings) {
  const std::string method = settings.text("auth");
  const std::string type = settings.text("auth.type");
  const bool is_served = method == "gcp" ? required(type, R"(type to "gce" or "iam")") == "gce" || type == "iam"
                                         : type.empty() || (method == "aws" && type == "iam");
  if (!is_served) {
    throw Error({.summary = "no such way to log in to Vault",
                 .detail = fmt::format("\"{}\" with the type \"{}\"", method, type),
                 .hint = "aws has the type iam, gcp has gce and iam, and azure has none"});
  }
  if (method == "aws") return aws_login_body(settings);
  const std::string role = required(settings.text("auth.role"), "role");
  if (method == "gcp")
    return Value::map({{"role", Value::text(role)}, {"jwt", Value::text(google_login_jwt(settings))}});
  required(settings.text("auth.resource"), "resource");
  return azure_login_body(settings);
}

/// Gives the credentials in the body of a login, which a refusal may repeat. AWS's are in the headers that it signed.
std::vector<std::string> credentials_in_login(const Value& body) {
  const std::string encoded = text_or_empty(body["iam_request_headers"]);
  std::vector<std::string> sent = {text_or_empty(body["secret_id"]), text_or_empty(body["jwt"]), encoded};
  const Value headers = encoded.empty() ? Value() : formats::parse_json(decoded(Value::text(encoded)).as_text());
  for (const char* name : {"Authorization", "X-Amz-Security-Token"})
    std::ranges::move(texts_or_none(headers[name]), std::back_inserter(sent));
  return sent;
}

/// Joins the contents of a login's files. A file that cannot be read counts as empty.
std::string credential_files(const ServiceSettings& settings) {
  std::string contents;
  for (const char* key : {"auth.token_file", "auth.role_id_file", "auth.secret_id_file", "auth.jwt_file"}) {
    try {
      if (settings.values.contains(key)) contents += credential_in(settings.text(key));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a login reports it
    }
  }
  return contents;
}

}  // namespace

const std::string& VaultClient::token() {
  std::optional<TurnLock> first_login;
  if (!token_) first_login.emplace(token_mutex_);
  if (login_failure_) throw Error(*login_failure_);
  if (token_) return *token_;
  if (login() == Login::kGiven) return token_.emplace(usable_token(credential(settings_.text("token"))));
  try {
    log_in_again();
  } catch (const Error& error) {
    login_failure_ = error;  // Vault locks a role after a few refusals.
    throw;
  }
  return *token_;
}

VaultClient::Login VaultClient::login() const {
  if (!settings_.values.contains("auth")) return Login::kGiven;
  return settings_.text("auth") == "token_file" ? Login::kFromFile : Login::kByMethod;
}

bool VaultClient::has_new_credentials() const {
  if (!credential_files_) return false;
  const std::string contents = credential_files(settings_);
  return !contents.empty() && contents != credential_files_;
}

bool VaultClient::risks_lockout() const { return login_refused_ && settings_.text("auth") == "approle"; }

bool VaultClient::log_in_again() {
  if (login() == Login::kGiven) return false;
  const TurnLock alone(token_mutex_);
  const std::optional<std::string> before = token_;
  try {
    log_in();
  } catch (Error& error) {
    error.diagnostics().front().cause = Cause::kUnavailable;
    if (login_failure_) login_failure_ = error;
    throw;
  }
  if (token_ == before) return false;
  login_failure_.reset();
  return true;
}

void VaultClient::use_token(std::string token, TokenState state) {
  if (token_ == token) return;
  ++tokens_used_;
  token_ = std::move(token);
  token_state_ = std::move(state);
}

void VaultClient::log_in() {
  credential_files_ = credential_files(settings_);
  login_refused_ = false;
  if (login() == Login::kFromFile)
    return use_token(usable_token(required(login_credential("token"), "token_file")), {});
  const std::string mount(trim(settings_.text(settings_.values.contains("auth.mount") ? "auth.mount" : "auth"), "/"));
  const std::string path = fmt::format("{}{}/login", mount.starts_with("auth/") ? "" : "auth/", mount);
  const net::HttpResponse response = send_login(path, "", login_body());
  const Value granted = reply_in(response, path)["auth"];
  expect_reply(http_, [&] {
    TokenState state{.term = term_of(granted["lease_duration"], granted["renewable"]),
                     .uses_left = uses_of(granted["num_uses"])};
    if (granted["client_token"].as_text().empty()) {
      throw Error(unavailable_at(
          http_, "the login needs a second factor", path,
          "run 'vault login' and use its token in place of the auth block, or exempt this role from MFA"));
    }
    use_token(granted["client_token"].as_text(), std::move(state));
  });
  logged_in_ = !is_from_cache(response);  // An earlier run has the same token, and may have leases under it.
  if (settings_.is_true("auth.remove_file")) remove_credential_file();
}

/// The credential stays in memory for later logins, until the file is there again.
void VaultClient::remove_credential_file() {
  const std::string key = settings_.text("auth") == "approle" ? "secret_id" : "jwt";
  const std::string file = settings_.text("auth." + key + "_file");
  if (file.empty()) return;
  removed_ = {file, login_credential(key)};
  // Like Vault Agent, it goes on where the file cannot be removed, as on a volume that is read-only.
  ::unlink(file.c_str());
  credential_files_ = credential_files(settings_);
}

std::string VaultClient::usable_token(const std::string& given) {
  return settings_.is_true("unwrap_token") && !given.empty() ? unwrapped(given, "auth", "client_token") : given;
}

/// Gives a key of the `auth` block, or else the content of the file that `KEY_file` names, or else that of
/// `usual_file`.
std::string VaultClient::login_credential(const std::string& key, const std::string& usual_file) const {
  const std::string text = settings_.text("auth." + key);
  std::string file = settings_.text("auth." + key + "_file");
  if (file.empty()) file = usual_file;
  if (!text.empty() || file.empty()) return credential(text);
  if (file == removed_.first && ::access(file.c_str(), F_OK) != 0) return removed_.second;
  if (std::string content = credential_in(file); !content.empty()) return content;
  throw Error({.summary = "the file of a Vault login is empty",
               .detail = file,
               .hint = "check what should have written it, such as a Vault Agent"});
}

Value VaultClient::login_body() {
  std::vector<Entry> fields;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) fields.push_back({name, Value::text(value)});
  };
  const std::string method = settings_.text("auth");
  const std::string role = settings_.text("auth.role");
  if (method == "aws" || method == "gcp" || method == "azure") return cloud_login_body(settings_);
  if (method == "approle") {
    add("role_id", required(login_credential("role_id"), "role_id or role_id_file"));
    const std::string secret_id = login_credential("secret_id");
    const bool is_wrapped =
        settings_.is_true("auth.secret_id_wrapped") || settings_.values.contains("auth.secret_id_wrapping_path");
    add("secret_id",
        is_wrapped ? unwrapped(required(secret_id, "secret_id or secret_id_file"), "data", "secret_id") : secret_id);
  } else if (method == "jwt") {
    add("role", role);
    add("jwt", required(login_credential("jwt"), "jwt or jwt_file"));
  } else if (method == "kubernetes") {
    add("role", required(role, "role"));
    add("jwt", login_credential("jwt", path_from(kPodAccountFolder, "token")));
  } else {
    required(settings_.connection.tls.cert_file + settings_.connection.tls.cert_bytes,
             "cert_file and key_file in the vault block");
    add("name", role);
  }
  return Value::map(std::move(fields));
}

/// A token that was made at another path than the expected one may have been swapped on its way.
void VaultClient::check_wrapping_path(const std::string& wrapping_token) {
  const std::string expected = settings_.text("auth.secret_id_wrapping_path");
  if (expected.empty()) return;
  constexpr std::string_view kPath = "sys/wrapping/lookup";
  const Value reply = reply_in(send_login(kPath, wrapping_token, Value::map({})), kPath);
  if (text_or_empty(reply["data"]["creation_path"]) == expected) return;
  throw Error({.summary = "the wrapping token was made at another path",
               .detail = fmt::format("{}, and not {}", text_or_empty(reply["data"]["creation_path"]), expected),
               .hint = "find out who made it: it may have been swapped on its way"});
}

/// `given` is a wrapping token, or the JSON that a sink of Vault Agent writes about one.
std::string VaultClient::unwrapped(const std::string& given, std::string_view part, std::string_view field) {
  if (unwrapped_.first == given) return unwrapped_.second;
  const std::string wrapping_token =
      given.starts_with('{')
          ? credential(
                text_or_empty(formats::parse_json(make_source("a wrapped token", given, Secrecy::kSecret))["token"]))
          : given;
  check_wrapping_path(wrapping_token);
  constexpr std::string_view kPath = "sys/wrapping/unwrap";
  const Value reply = reply_in(send_login(kPath, wrapping_token, Value::map({})), kPath);
  if (reply[part][field].is_text()) {
    unwrapped_ = {given, reply[part][field].as_text()};
    return unwrapped_.second;
  }
  throw Error({.summary = part == "auth" ? Literal("the wrapping token holds no token")
                                         : "the wrapping token holds no secret id",
               .hint = part == "auth" ? Literal("make one with: vault token create -wrap-ttl=5m")
                                      : "make one with: vault write -wrap-ttl=5m -f auth/approle/role/ROLE/secret-id"});
}

net::HttpResponse VaultClient::send_login(std::string_view path, const std::string& token, const Value& body) {
  net::HttpRequest request = request_as(token, "POST", path, body);
  request.repeat = net::Repeat::kNever;
  if (settings_.values.contains("auth.namespace"))
    request.headers["X-Vault-Namespace"] = settings_.text("auth.namespace");
  net::HttpResponse response = http_.send(request);
  login_refused_ = response.status == 400 || response.status == 403;
  // Whatever the status, the server's message may repeat a credential.
  if (!response.ok()) {
    response.body = without_credential(std::move(response.body), token);
    for (const std::string& sent : credentials_in_login(body))
      response.body = without_credential(std::move(response.body), sent);
  }
  const std::string errors = response.ok() ? "" : errors_of(response);
  if (errors.empty() || response.status == 429 || response.status == 503) return response;
  throw Error({.summary = "Vault refuses the login",
               .detail = fmt::format("{} at {}: {}", path, address(), errors),
               .hint = "check the auth block's mount, role and credentials; a wrapped secret id works only once"});
}

bool VaultClient::log_out() {
  if (!logged_in_ || token_kept_) return false;
  if (logged_out_) return true;
  try {
    call("POST", "auth/token/revoke-self", Value::map({}), net::Repeat::kNever);
    logged_out_ = true;
  } catch (const Error&) {
    logged_in_ = false;  // The token may not revoke itself, or is a batch token. Either way it ends by itself.
  }
  return logged_out_;
}

}  // namespace inlay::sources
