// Azure's chain of credentials, in the order of its `DefaultAzureCredential`.
#include <ctime>

#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "sources/azure/internal.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

constexpr const char* kAssertionType = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
constexpr const char* kInstanceTokenPath = "/metadata/identity/oauth2/token";

CredentialCache<AzureToken>& found_azure_tokens() {
  static CredentialCache<AzureToken> cache;
  return cache;
}

std::string azure_metadata_address() {
  return std::string(
      trim_end(first_given({variable_text("AZURE_POD_IDENTITY_AUTHORITY_HOST"), "http://169.254.169.254"}), "/"));
}

/// Azure's service refuses a request without its header at once, whereas a token may take it seconds. Other clouds have
/// a service at the same address, which knows no such path.
net::HttpResponse probe_azure_metadata() {
  return probe_metadata(azure_metadata_address(), {.path = kInstanceTokenPath});
}

bool is_azure_metadata(const net::HttpResponse& probed) {
  return probed.status == 400 || probed.status == 410 || probed.ok() || probed.header("server").starts_with("IMDS");
}

/// The service answers 404 or 410 while it is being updated.
net::HttpRequest azure_metadata_request(std::string path) {
  return {.path = std::move(path),
          .headers = {{"Metadata", "true"}},
          .asks_to_wait = [](const net::HttpResponse& response) {
            return response.status == 404 || response.status == 410;
          }};
}

AzureToken azure_token_in(const std::string& identity, std::string_view body) {
  const Value reply = credential_json(identity, body);
  const CredentialEnd ends = end_at(reply["expires_on"]);
  return {.secret = needed_text(identity, reply, "access_token"),
          .identity = identity,
          .ends = ends ? ends : end_in(reply["expires_in"])};
}

/// Makes the JWT by which an application shows that it has the key of its certificate.
std::string certificate_assertion(const std::string& identity, const std::string& pem, const std::string& client_id,
                                  const std::string& token_url) {
  const std::vector<std::string_view> around = split(pem, "-----BEGIN CERTIFICATE-----");
  const auto certificate =
      around.size() > 1 ? crypto::from_base64(around[1].substr(0, around[1].find('-'))) : std::nullopt;
  if (!certificate) refuse_credential_source(identity, "its file must hold the certificate and its key as PEM");
  const int64_t now = std::time(nullptr);
  const Value claims = Value::map({{"aud", Value::text(token_url)},
                                   {"iss", Value::text(client_id)},
                                   {"sub", Value::text(client_id)},
                                   {"jti", Value::text(crypto::random_uuid())},
                                   {"nbf", Value::integer(now)},
                                   {"exp", Value::integer(now + 600)}});
  const Value header = object_of_texts({{"x5t", to_base64url(crypto::digest(crypto::Hash::kSha1, *certificate))}});
  return signed_jwt(identity, header, claims, pem);
}

/// Whether `access` has something by which an application shows who it is.
bool has_proof(const AzureAccess& access) {
  return !access.client_secret.empty() || !access.certificate_file.empty() || !access.federated_token_file.empty();
}

/// One search for a token. It notes each place that has none.
class AzureChain {
 public:
  AzureChain(const AzureAccess& access, std::string resource)
      : block_(access), access_(with_environment(access)), resource_(std::move(resource)) {}

  AzureToken find() {
    std::optional<AzureToken> token;
    if (block_.is_instance_only) {
      token = from_instance();
    } else {
      token = from_application();
      if (!token && allows("prod managedidentitycredential")) token = from_host();
      if (!token && allows("prod managedidentitycredential")) token = from_instance();
      if (!token && allows("dev azureclicredential")) token = from_program();
    }
    if (token) return *token;
    if (!choice_.empty() && !block_.is_instance_only)
      tried_.push_back("no others: AZURE_TOKEN_CREDENTIALS is " + choice_);
    refuse_without_credentials("Azure", tried_,
                               "run 'az login', set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or give "
                               "this machine a managed identity");
  }

 private:
  /// Whether `AZURE_TOKEN_CREDENTIALS` is not set, or is one of `choices`.
  bool allows(std::string_view choices) const {
    return choice_.empty() || std::ranges::count(split(choices, " "), choice_) > 0;
  }

  /// The environment's password and certificate belong to the environment's client, and to no other.
  AzureAccess with_environment(AzureAccess access) const {
    if (access.is_instance_only) return access;
    const std::string usual_client = variable_text("AZURE_CLIENT_ID");
    access.tenant_id = first_given({access.tenant_id, variable_text("AZURE_TENANT_ID")});
    access.client_id = first_given({access.client_id, usual_client});
    if (has_proof(access)) return access;
    if (access.client_id == usual_client && allows("prod environmentcredential")) {
      access.client_secret = variable_text("AZURE_CLIENT_SECRET");
      access.certificate_file = variable_text("AZURE_CLIENT_CERTIFICATE_PATH");
    }
    if (allows("prod workloadidentitycredential"))
      access.federated_token_file = variable_text("AZURE_FEDERATED_TOKEN_FILE");
    return access;
  }

  std::nullopt_t none(std::string place_and_outcome) {
    tried_.push_back(std::move(place_and_outcome));
    return std::nullopt;
  }

  std::optional<AzureToken> from_application() {
    if (!has_proof(access_)) {
      if (!allows("prod environmentcredential workloadidentitycredential")) return std::nullopt;
      return none("AZURE_CLIENT_SECRET, AZURE_CLIENT_CERTIFICATE_PATH and AZURE_FEDERATED_TOKEN_FILE: not set");
    }
    if (access_.tenant_id.empty() || access_.client_id.empty())
      refuse_credential_source("the application's credential", "it needs AZURE_TENANT_ID and AZURE_CLIENT_ID");
    const std::string identity = "the application " + access_.client_id;
    const std::string host = first_given({variable_text("AZURE_AUTHORITY_HOST"), "login.microsoftonline.com"});
    const std::string url =
        fmt::format("{}{}/{}/oauth2/v2.0/token", host.find("://") == std::string::npos ? "https://" : "",
                    trim_end(host, "/"), net::escape(access_.tenant_id));
    net::UrlQuery form = {
        {"grant_type", "client_credentials"}, {"client_id", access_.client_id}, {"scope", resource_ + "/.default"}};
    if (!access_.client_secret.empty()) {
      form["client_secret"] = access_.client_secret;
    } else {
      form["client_assertion_type"] = kAssertionType;
      form["client_assertion"] =
          access_.certificate_file.empty()
              ? credential_file(identity, access_.federated_token_file)
              : certificate_assertion(identity, credential_file(identity, access_.certificate_file), access_.client_id,
                                      url);
    }
    return azure_token_in(identity, ask_credential_source(identity, url, form_request(form), access_.limits));
  }

  std::string managed_identity() const {
    const std::string id = access_.client_id + access_.object_id;
    return id.empty() ? "the machine's managed identity" : "the managed identity " + id;
  }

  std::string token_query(const char* version) const {
    return net::query_text({{"api-version", version},
                            {"resource", resource_},
                            {"client_id", access_.client_id},
                            {"object_id", access_.object_id}});
  }

  /// App Service, Functions and Container Apps have an endpoint of their own.
  std::optional<AzureToken> from_host() {
    const std::string url = variable_text("IDENTITY_ENDPOINT");
    const std::string password = variable_text("IDENTITY_HEADER");
    if (url.empty()) return none("IDENTITY_ENDPOINT: not set");
    const std::string identity = managed_identity();
    if (password.empty()) {
      refuse_credential_source(identity,
                               "IDENTITY_ENDPOINT has no IDENTITY_HEADER, as on Azure Arc, which inlay does not serve; "
                               "with AZURE_TOKEN_CREDENTIALS=dev it asks az");
    }
    return azure_token_in(identity, ask_credential_source(identity, url + token_query("2019-08-01"),
                                                          {.headers = {{"X-IDENTITY-HEADER", password}}},
                                                          metadata_connection("", access_.limits)));
  }

  std::optional<AzureToken> from_instance() {
    const std::string address = azure_metadata_address();
    if (const net::HttpResponse probed = probe_azure_metadata(); !is_azure_metadata(probed))
      return none(metadata_outcome(address, probed));
    const net::HttpResponse response =
        net::Client(metadata_connection(address, access_.limits))
            .send(azure_metadata_request(kInstanceTokenPath + token_query("2018-02-01")));
    if (response.ok()) return azure_token_in(managed_identity(), response.body);
    if (response.status == 400) return none(metadata_outcome(address, response) + ", so it has no such identity");
    refuse_credential_source(managed_identity(), metadata_outcome(address, response));
  }

  /// The user of `az` is not the client that a block names.
  std::optional<AzureToken> from_program() {
    if (!block_.client_id.empty()) return std::nullopt;
    if (!find_program("az")) return none("the program az: not on PATH");
    Process az{.argv = {"az", "account", "get-access-token", "--output", "json", "--resource", resource_}};
    if (!access_.tenant_id.empty()) az.argv.push_back("--tenant=" + access_.tenant_id);
    const std::string identity = "the user of az";
    std::string printed;
    try {
      printed = run_credential_program("the program az", std::move(az));
    } catch (const Error& error) {
      return none(error.first().detail);
    }
    const Value reply = credential_json(identity, printed);
    return AzureToken{.secret = needed_text(identity, reply, "accessToken"),
                      .identity = identity,
                      .ends = end_at(reply["expires_on"])};
  }

  const std::string choice_ = ascii_lower(variable_text("AZURE_TOKEN_CREDENTIALS"));
  const AzureAccess& block_;
  AzureAccess access_;
  std::string resource_;
  std::vector<std::string> tried_;
};

}  // namespace

AzureAccess AzureAccess::of(const ServiceSettings& settings) {
  return {.tenant_id = credential(settings.text("tenant_id")),
          .client_id = credential(settings.text("client_id")),
          .client_secret = credential(settings.text("client_secret")),
          .certificate_file = settings.text("client_certificate_file"),
          .federated_token_file = settings.text("federated_token_file"),
          .limits = settings.connection};
}

AzureToken azure_token(const AzureAccess& access, const std::string& resource) {
  const std::string key =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}", resource, access.tenant_id, access.client_id, access.client_secret,
                  access.certificate_file, access.federated_token_file, access.object_id, access.is_instance_only);
  return found_azure_tokens().get(key, [&] { return AzureChain(access, resource).find(); });
}

void doubt_azure_tokens() { found_azure_tokens().doubt(); }

Value azure_instance(const net::Connection& limits) {
  const std::string address = azure_metadata_address();
  if (const net::HttpResponse probed = probe_azure_metadata(); !is_azure_metadata(probed)) {
    refuse_without_credentials("Azure", {metadata_outcome(address, probed)},
                               "Vault's azure method works only on a virtual machine of Azure");
  }
  constexpr std::string_view kSource = "the instance's metadata service";
  const std::string reply = ask_credential_source(kSource, address + "/metadata/instance?api-version=2021-05-01",
                                                  azure_metadata_request(""), metadata_connection("", limits));
  return credential_json(kSource, reply)["compute"];
}

}  // namespace inlay::sources
