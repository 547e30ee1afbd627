// Speaks to one Key Vault, and decides which token its host gets.
#include "base/strings.h"
#include "formats/json.h"
#include "sources/azure/internal.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

constexpr std::string_view kPublicDomain = ".vault.azure.net";

/// Gives an empty text if the challenge has no such parameter.
std::string challenge_parameter(std::string_view challenge, std::string_view name) {
  for (const std::string_view parameter : split(challenge.substr(challenge.find(' ') + 1), ",")) {
    std::string_view value = trim(parameter);
    if (skip_prefix(value, name) && skip_prefix(value, "=")) return std::string(trim(value, "\""));
  }
  return "";
}

net::Connection key_vault_connection(const std::string& address, net::Connection limits) {
  limits.address = address;
  return limits;
}

}  // namespace

std::string key_vault_address(std::string_view vault) {
  if (!vault.empty() && is_alphanumeric_or(vault, "-"))
    return fmt::format("https://{}{}", ascii_lower(vault), kPublicDomain);
  const std::optional<net::Url> url = net::Url::parse(trim_end(vault, "/"));
  if (!url || !url->secure() || !url->credentials.empty() || !url->path.empty())
    refuse_cloud_name(vault, "a Key Vault's name, or its address such as https://NAME.vault.azure.net");
  return "https://" + ascii_lower(url->port == "443" ? url->host : url->authority());
}

std::optional<std::string> known_resource(const std::string& address) {
  return address.ends_with(kPublicDomain) ? std::optional<std::string>(kKeyVaultResource) : std::nullopt;
}

std::string challenged_resource(const std::string& address, std::string_view challenge) {
  const std::string scope = replace_all(challenge_parameter(challenge, "scope"), "/.default", "");
  const std::string resource = ascii_lower(first_given({challenge_parameter(challenge, "resource"), scope}));
  std::string_view domain = trim_end(resource, "/");
  if (skip_prefix(domain, "https://") && !domain.empty() && address.ends_with(fmt::format(".{}", domain)))
    return fmt::format("https://{}", domain);
  throw Error({.summary = "a host asks for a token that is not meant for it",
               .detail = address + " is not in the domain of the resource that it names, so it got none",
               .hint = "check the Key Vault's address",
               .cause = Cause::kUnavailable});
}

KeyVault::KeyVault(const std::string& address, AzureAccess access)
    : access_(std::move(access)),
      http_(key_vault_connection(address, access_.limits)),
      resource_(known_resource(address)) {}

std::string KeyVault::ask_for_resource(net::HttpRequest request) {
  request.body.clear();
  const net::HttpResponse response = http_.send(request);
  if (response.status != 401) throw Error(general_failure("Azure", http_, response, "a request without a token"));
  return challenged_resource(http_.address(), response.header("www-authenticate"));
}

net::HttpRequest KeyVault::request(std::initializer_list<std::string_view> path, const Value& body) {
  net::HttpRequest request{.method = body.is_null() ? "GET" : "POST",
                           .body = body.is_null() ? "" : formats::to_json(body)};
  for (const std::string_view name : path) {
    if (!name.empty()) request.path.append("/").append(key_vault_name(name));
  }
  request.path += "?api-version=7.5";
  if (!resource_) resource_ = ask_for_resource(request);
  const AzureToken token = azure_token(access_, *resource_);
  identity_ = token.identity;
  request.headers["Authorization"] = "Bearer " + token.secret;
  return request;
}

Value KeyVault::reply_in(const net::HttpResponse& response, std::string_view permission,
                         const std::string& subject) const {
  if (response.ok()) return json_reply(http_, response);
  const Value error = json_of_failure(response)["error"];
  const CloudFailure failed{.cloud = "Azure",
                            .client = http_,
                            .response = response,
                            .code = error_name(text_or_empty(error["code"])),
                            .subject = subject,
                            .identity = identity_};
  const bool reads_secret = permission.starts_with("secrets/");
  if (reads_secret && response.status == 404 && failed.code == "SecretNotFound")
    throw Error(absent_in_cloud(http_, subject, identity_));
  if (response.status == 401) {
    doubt_azure_tokens();
    throw Error(failed.not_accepted());
  }
  if (response.status != 403) throw Error(failed.other());
  if (text_or_empty(error["innererror"]["code"]) == "SecretDisabled") throw Error(failed.disabled());
  if (!reads_secret)
    throw Error(failed.denied(permission, "assign the role Key Vault Crypto User, and check the vault's firewall"));
  throw Error(failed.denied(permission,
                            "'inlay refs -policy azure FILE' prints the assignments that a file needs; check "
                            "also the vault's firewall"));
}

std::string_view key_vault_name(std::string_view name) {
  if (name.empty() || !is_alphanumeric_or(name, "-")) refuse_cloud_name(name, "a name of letters, digits and hyphens");
  return name;
}

}  // namespace inlay::sources
