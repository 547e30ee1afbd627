// The half of VaultClient that gets its token and gives it up.
#include "sources/credential.h"
#include "sources/exchange.h"
#include "sources/vault_client.h"
#include "sources/vault_reply.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// A key of an `auth` block, or the content of the file that `KEY_file` names.
std::string given(const std::string& text, const std::string& file) {
  if (!text.empty() || file.empty()) return credential(text);
  std::string content = credential_in(file);
  if (content.empty())
    throw Error({.summary = "the file of a Vault login is empty",
                 .detail = file,
                 .hint = "check what should have written it, such as a Vault Agent"});
  return content;
}

std::string required(std::string value, std::string_view keys) {
  if (!value.empty()) return value;
  throw Error({.summary = "the auth block of a Vault cluster lacks a key",
               .detail = fmt::format("set {}", keys),
               .hint = "add it to the block"});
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
  login_failure_.reset();
  return true;
}

void VaultClient::use_token(std::string token, TokenState state) {
  if (token_ == token) return;
  token_ = std::move(token);
  token_state_ = std::move(state);
}

void VaultClient::log_in(const VaultAuth& auth) {
  credential_files_ = credential_files(auth);
  login_refused_ = false;
  if (auth.method == VaultAuth::Method::kTokenFile) {
    use_token(required(given("", auth.token_file), "token_file"), {});
    return;
  }
  const std::string_view mount =
      auth.mount.empty() ? kAuthMethods.at(static_cast<size_t>(auth.method)) : trim(auth.mount, "/");
  const std::string path = fmt::format("{}{}/login", mount.starts_with("auth/") ? "" : "auth/", mount);
  const net::Response response = send_login(path, "", credentials(auth));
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
      required(settings_.connection.tls.cert_file + settings_.connection.tls.cert_bytes,
               "cert_file and key_file in the vault block");
      add("name", auth.role);
      break;
    case VaultAuth::Method::kTokenFile: break;
  }
  return Value::map(std::move(fields));
}

std::string VaultClient::unwrap_secret_id(const std::string& wrapping_token) {
  if (unwrapped_.first == wrapping_token) return unwrapped_.second;
  constexpr std::string_view kPath = "sys/wrapping/unwrap";
  const Value reply = reply_in(send_login(kPath, wrapping_token, Value::map({})), kPath);
  if (reply["data"]["secret_id"].is_text()) {
    unwrapped_ = {wrapping_token, reply["data"]["secret_id"].as_text()};
    return unwrapped_.second;
  }
  throw Error({.summary = "the wrapping token holds no secret id",
               .hint = "make one with: vault write -wrap-ttl=5m -f auth/approle/role/ROLE/secret-id"});
}

net::Response VaultClient::send_login(std::string_view path, const std::string& token, const Value& body) {
  net::Request request = request_as(token, "POST", path, body);
  request.repeat = net::Repeat::kNever;
  if (settings_.auth->name_space) request.headers["X-Vault-Namespace"] = *settings_.auth->name_space;
  net::Response response = http_.send(request);
  login_refused_ = response.status == 400 || response.status == 403;
  // Whatever the status, its message may repeat a credential.
  if (!response.ok()) {
    response.body = without_credential(std::move(response.body), token);
    for (const char* field : {"secret_id", "jwt"}) {
      response.body = without_credential(std::move(response.body), text_or_empty(body[field]));
    }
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
    logged_in_ = false;  // It may not, or it is a batch token: either way it ends by itself.
  }
  return logged_out_;
}

}  // namespace inlay::sources
