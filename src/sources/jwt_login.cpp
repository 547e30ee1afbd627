#include "sources/jwt_login.h"

#include "base/strings.h"
#include "base/time.h"
#include "base/turn.h"
#include "formats/json.h"
#include "formats/time.h"
#include "sources/exchange.h"
#include "value/plain.h"
#include "value/text.h"

namespace inlay::sources {
namespace {

constexpr std::chrono::seconds kLeastTokenLife(10);
constexpr std::chrono::seconds kLogoutTimeout(5);
constexpr size_t kLongestLoginRefusal = 300;

/// An auth method does the work of both a mount and a role of Vault, so either key names it.
std::string auth_method_of(const ServiceSettings& settings) {
  const std::string mount = settings.text("login.mount");
  const std::string role = settings.text("login.role");
  if (mount.empty() && role.empty()) return "jwt";
  if (mount.empty() || role.empty() || mount == role) return mount.empty() ? role : mount;
  throw Error({.summary = "a login block names two auth methods",
               .detail = fmt::format("mount and role differ in the {} block", settings.service->name),
               .hint = "keep the one that is the auth method's name: its binding rules choose the token's roles",
               .cause = Cause::kUnavailable});
}

std::string jwt_of(const ServiceSettings& settings) {
  const std::string file = settings.text("login.jwt_file");
  std::string jwt = file.empty() ? credential(settings.text("login.jwt")) : credential_in(file);
  if (!jwt.empty()) return jwt;
  throw Error({.summary = "a login block has no JWT",
               .detail = file.empty() ? fmt::format("in the {} block", settings.service->name) : file + " is empty",
               .hint = R"(set jwt_file, or jwt = env("NAME") for the variable in which your CI gives it)",
               .cause = Cause::kUnavailable});
}

/// The server's reason may repeat the JWT, or one of its three parts.
std::string without_jwt(std::string_view reason, const std::string& jwt) {
  constexpr size_t kShortestPart = 4;
  std::string shown(trim(reason));
  for (const std::string_view part : split(jwt, ".")) {
    if (part.size() >= kShortestPart) shown = replace_all(shown, part, kHidden);
  }
  return shown.substr(0, kLongestLoginRefusal);
}

}  // namespace

void check_login_label(const std::string& label) {
  if (label == "jwt") return;
  throw Error({.summary = "no such way to log in to Consul or Nomad",
               .detail = fmt::format("\"{}\"", label),
               .hint = R"(write login "jwt", and name the auth method with mount)"});
}

JwtLogins::~JwtLogins() {
  for (auto& [cluster, granted] : granted_) {
    const std::string_view header = cluster.first->login->logout_header;
    if (header.empty()) continue;
    granted.connection.max_retries = 0;
    granted.connection.timeout = kLogoutTimeout;
    try {
      net::Client(granted.connection)
          .send({.method = "POST", .path = "/v1/acl/logout", .headers = {{std::string(header), granted.token}}});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the token then lasts as its auth method says
    }
  }
}

void JwtLogins::add_token(ServiceSettings& settings, const std::string& cluster) {
  const std::pair key(settings.service, cluster);
  const TurnLock alone(logging_in_[key]);
  auto known = granted_.find(key);
  const auto soon = std::chrono::system_clock::now() + kLeastTokenLife;
  if (known == granted_.end() || known->second.ends.value_or(soon) < soon) {
    known = granted_.insert_or_assign(key, log_in(settings)).first;
  }
  settings.set("token", known->second.token);
}

JwtLogins::Granted JwtLogins::log_in(const ServiceSettings& settings) {
  const LoginRules& rules = *settings.service->login;
  const std::string method = auth_method_of(settings);
  const std::string jwt = jwt_of(settings);
  const Value body = Value::map(
      {{std::string(rules.method_member), Value::text(method)}, {std::string(rules.jwt_member), Value::text(jwt)}});
  Granted granted{.connection = rules.connection(settings)};
  net::Client client(granted.connection);
  const std::string query = rules.scope != nullptr ? net::query_text(rules.scope(settings)) : "";
  const net::HttpResponse response = client.send({.method = "POST",
                                                  .path = "/v1/acl/login" + query,
                                                  .body = formats::to_json(body),
                                                  .repeat = net::Repeat::kNever});
  if (response.status >= 400 && response.status <= 500 && response.status != 429) {
    throw Error({.summary = "the login with a JWT is refused",
                 .detail = fmt::format("the auth method \"{}\" of {} at {}: {}", method, rules.title, client.address(),
                                       without_jwt(response.body, jwt)),
                 .hint = "check the method's name, its audiences and binding rules, and that the JWT has not expired",
                 .cause = Cause::kUnavailable});
  }
  if (!response.ok()) throw Error(general_failure(rules.title, client, response, "the login"));
  expect_reply(client, [&] {
    const Value token = formats::parse_json(response.body);
    granted.token = token["SecretID"].as_text();
    if (const auto ends = formats::parse_rfc3339(text_or_empty(token["ExpirationTime"]))) {
      granted.ends = moment_after(ends->unix_seconds);
    }
  });
  return granted;
}

}  // namespace inlay::sources
