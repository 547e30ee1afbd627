// Google's Application Default Credentials, and the two variables that sops adds to them.
#include <unistd.h>

#include <ctime>

#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/gcp/internal.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

constexpr const char* kCloudScope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* kTokenUrl = "https://oauth2.googleapis.com/token";
constexpr const char* kInstanceAccounts = "/computeMetadata/v1/instance/service-accounts/";
constexpr int64_t kTokenSeconds = 3600;

CredentialCache<GoogleToken>& found_google_tokens() {
  static CredentialCache<GoogleToken> cache;
  return cache;
}

/// The address is a number, since looking a name up can take longer than the probe may.
std::string metadata_address() {
  return "http://" + first_given({variable_text("GCE_METADATA_HOST"), "169.254.169.254"});
}

net::HttpRequest metadata_request(std::string path) {
  return {.path = std::move(path), .headers = {{"Metadata-Flavor", "Google"}}};
}

/// Other clouds have a service at the same address. Only Google's sends this header.
bool is_google_metadata(const net::HttpResponse& probed) { return probed.header("metadata-flavor") == "Google"; }

GoogleToken token_in_reply(const std::string& identity, std::string_view body) {
  const Value reply = credential_json(identity, body);
  return {.secret = needed_text(identity, reply, "access_token"),
          .identity = identity,
          .ends = end_in(reply["expires_in"])};
}

/// A file of credentials, or its JSON in a variable or a block.
class GoogleCredentials {
 public:
  /// `given` is the JSON or the path. `origin` says where it comes from.
  GoogleCredentials(std::string origin, const std::string& given, const GoogleAccess& access)
      : origin_(std::move(origin)), access_(access) {
    if (!given.starts_with('{')) path_ = given;
    // The text is not quoted, since it may be a key that was mangled.
    if (!path_.empty() && ::access(path_.c_str(), F_OK) != 0)
      refuse_credential_source(origin_, "it is neither JSON nor the path of a file that exists");
    fields_ = credential_json(origin_, path_.empty() ? given : credential_file(origin_, path_));
  }

  GoogleToken token() const {
    const std::string type = needed(fields_, "type");
    GoogleToken token = type == "service_account"                            ? of_service_account()
                        : type == "authorized_user"                          ? of_user()
                        : type == "external_account" && has_plain_exchange() ? of_external_account()
                                                                             : of_gcloud();
    token.project = text_or_empty(fields_["project_id"]);
    token.quota_project = text_or_empty(fields_["quota_project_id"]);
    return token;
  }

 private:
  std::string needed(const Value& object, std::string_view key) const { return needed_text(origin_, object, key); }

  GoogleToken grant(const std::string& identity, const std::string& url, const net::UrlQuery& form) const {
    return token_in_reply(identity, ask_credential_source(identity, url, form_request(form), access_.limits));
  }

  std::string token_url() const { return first_given({text_or_empty(fields_["token_uri"]), kTokenUrl}); }

  GoogleToken of_service_account() const {
    const std::string email = needed(fields_, "client_email");
    const int64_t now = std::time(nullptr);
    const Value claims = Value::map({{"iss", Value::text(email)},
                                     {"aud", Value::text(kTokenUrl)},
                                     {"scope", Value::text(kCloudScope)},
                                     {"iat", Value::integer(now)},
                                     {"exp", Value::integer(now + kTokenSeconds)}});
    const Value header = object_of_texts({{"kid", text_or_empty(fields_["private_key_id"])}});
    const std::string assertion = signed_jwt(origin_, header, claims, needed(fields_, "private_key"));
    GoogleToken token =
        grant(fmt::format("{}, from {}", email, origin_), token_url(),
              {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"}, {"assertion", assertion}});
    token.service_account = email;
    return token;
  }

  GoogleToken of_user() const {
    net::UrlQuery form = {{"grant_type", "refresh_token"}};
    for (const char* key : {"client_id", "client_secret", "refresh_token"}) form[key] = needed(fields_, key);
    return grant("the user of " + origin_, token_url(), form);
  }

  /// Whether the token to exchange lies in a file or at a URL, and the exchange needs no client's password.
  bool has_plain_exchange() const {
    const Value& source = fields_["credential_source"];
    return (source["file"].is_text() || source["url"].is_text()) && source["environment_id"].is_null() &&
           fields_["client_id"].is_null();
  }

  std::string subject_token() const {
    const Value& source = fields_["credential_source"];
    const std::string origin = "the credential_source of " + origin_;
    net::HttpRequest request;
    for (const Entry& header : entries_or_none(source["headers"]))
      request.headers[header.key] = text_or_empty(header.value);
    const std::string content = source["file"].is_text()
                                    ? credential_file(origin, source["file"].as_text())
                                    : ask_credential_source(origin, source["url"].as_text(), request, access_.limits);
    if (text_or_empty(source["format"]["type"]) != "json") return credential(content);
    return needed_text(origin, credential_json(origin, content), needed(source["format"], "subject_token_field_name"));
  }

  GoogleToken of_external_account() const {
    net::UrlQuery form = {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                          {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                          {"scope", kCloudScope},
                          {"audience", needed(fields_, "audience")},
                          {"subject_token_type", needed(fields_, "subject_token_type")},
                          {"subject_token", subject_token()}};
    if (const Value& payer = fields_["workforce_pool_user_project"]; payer.is_text())
      form["options"] = formats::to_json(Value::map({{"userProject", payer}}));
    const GoogleToken federated = grant("the external account of " + origin_, needed(fields_, "token_url"), form);
    const std::string url = text_or_empty(fields_["service_account_impersonation_url"]);
    return url.empty() ? federated : impersonated(url, federated);
  }

  /// `url` ends in `/EMAIL:generateAccessToken`.
  GoogleToken impersonated(const std::string& url, const GoogleToken& caller) const {
    const std::string last = url.substr(url.rfind('/') + 1);
    const std::string email = last.substr(0, last.find(':'));
    const Value& lifetime = fields_["service_account_impersonation"]["token_lifetime_seconds"];
    const Value body = Value::map(
        {{"scope", list_of_texts({kCloudScope})},
         {"lifetime", Value::text(fmt::format("{}s", lifetime.is_integer() ? lifetime.as_integer() : kTokenSeconds))}});
    const net::HttpRequest request{.method = "POST",
                                   .headers = net::Headers{{"Authorization", "Bearer " + caller.secret}},
                                   .body = formats::to_json(body)};
    const std::string source = fmt::format("iam.serviceAccounts.getAccessToken on {} for {}", email, caller.identity);
    const Value reply = credential_json(source, ask_credential_source(source, url, request, access_.limits));
    return {.secret = needed_text(source, reply, "accessToken"),
            .identity = fmt::format("{}, from {}", email, origin_),
            .service_account = email,
            .ends = end_at_rfc3339(text_or_empty(reply["expireTime"]))};
  }

  GoogleToken of_gcloud() const {
    if (path_.empty()) refuse_credential_source(origin_, "only gcloud can use this type, so give the path of a file");
    if (!access_.untrusted_file.empty()) refuse_found_program(access_.untrusted_file, "gcloud for its credentials");
    const std::string identity = "the account of " + origin_;
    Process gcloud{.argv = {"gcloud", "auth", "application-default", "print-access-token"}};
    gcloud.environment["GOOGLE_APPLICATION_CREDENTIALS"] = path_;
    const std::string secret = credential(run_credential_program(identity, std::move(gcloud)));
    if (secret.empty()) refuse_credential_source(identity, "gcloud printed no token");
    return {.secret = secret, .identity = identity};
  }

  std::string origin_;
  const GoogleAccess& access_;
  /// It is empty if the JSON was given.
  std::string path_;
  Value fields_;
};

GoogleToken given_token(const std::string& secret, std::string_view origin) {
  return {.secret = secret, .identity = fmt::format("the token of {}", origin), .is_given = true};
}

GoogleToken instance_token(const GoogleAccess& access, std::vector<std::string> tried) {
  const std::string address = metadata_address();
  net::Client service(metadata_connection(address, access.limits));
  net::HttpResponse response = probe_metadata(address, metadata_request("/"));
  const bool is_instance = is_google_metadata(response);
  if (is_instance) response = service.send(metadata_request(kInstanceAccounts + std::string("default/token")));
  if (!is_instance || !response.ok()) {
    tried.push_back(metadata_outcome(address, response));
    refuse_without_credentials("Google Cloud", tried,
                               "run 'gcloud auth application-default login', or set GOOGLE_APPLICATION_CREDENTIALS");
  }
  const auto name_at = [&](std::string path) {
    const net::HttpResponse answer = service.send(metadata_request(std::move(path)));
    const std::string name = credential(answer.body);
    return answer.ok() && is_alphanumeric_or(name, "@.:_-") ? name : "";
  };
  GoogleToken token = token_in_reply("the instance's service account", response.body);
  token.service_account = name_at(kInstanceAccounts + std::string("default/email"));
  token.project = name_at("/computeMetadata/v1/project/project-id");
  if (!token.service_account.empty()) token.identity += " " + token.service_account;
  return token;
}

GoogleToken find_google_token(const GoogleAccess& access) {
  if (!access.access_token.empty()) return given_token(access.access_token, "the configuration");
  if (!access.credentials.empty()) return GoogleCredentials("the configuration", access.credentials, access).token();

  std::vector<std::string> tried;
  for (const std::string name : {"GOOGLE_CREDENTIALS", "GOOGLE_OAUTH_ACCESS_TOKEN", "GOOGLE_APPLICATION_CREDENTIALS"}) {
    const std::string given = variable_text(name.c_str());
    if (!given.empty())
      return name.ends_with("TOKEN") ? given_token(given, name) : GoogleCredentials(name, given, access).token();
    tried.push_back(name + ": not set");
  }
  const std::string folder = first_given({variable_text("CLOUDSDK_CONFIG"), user_home() + "/.config/gcloud"});
  const std::string path = folder + "/application_default_credentials.json";
  if (::access(path.c_str(), F_OK) == 0) return GoogleCredentials(path, path, access).token();
  tried.push_back(path + ": there is none");
  return instance_token(access, std::move(tried));
}

}  // namespace

GoogleToken google_token(const GoogleAccess& access) {
  return found_google_tokens().get(access.credentials + "\n" + access.access_token,
                                   [&] { return find_google_token(access); });
}

void doubt_google_tokens() { found_google_tokens().doubt(); }

std::string instance_identity(const std::string& service_account, const std::string& audience,
                              const net::Connection& limits) {
  const std::string address = metadata_address();
  if (const net::HttpResponse probed = probe_metadata(address, metadata_request("/")); !is_google_metadata(probed)) {
    refuse_without_credentials("Google Cloud", {metadata_outcome(address, probed)},
                               R"(outside Compute Engine, log in with type = "iam")");
  }
  const std::string url =
      fmt::format("{}{}{}/identity{}", address, kInstanceAccounts, percent_encoded(service_account, "@._-"),
                  net::query_text({{"audience", audience}, {"format", "full"}}));
  return credential(
      ask_credential_source("the instance's identity", url, metadata_request(""), metadata_connection("", limits)));
}

}  // namespace inlay::sources
