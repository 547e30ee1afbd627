// Google's row and its client, the Cloud KMS keys of SOPS files, and the login to Vault.
#include "sources/gcp/gcp.h"

#include <ctime>

#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "secrets/sops/cloud_keys.h"
#include "sources/diagnosis.h"
#include "sources/exchange.h"
#include "sources/gcp/internal.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// No row names a variable. The chain reads those for every block, and `exec` leaves them to its program.
constexpr SettingRow kGoogleSettings[] = {
    {"project", "A secret with a short name is read in this project."},
    {.key = "credentials",
     .doc = "This is the JSON of a credentials file.",
     .credential = {.is_hidden = true},
     .group = "identity"},
    {.key = "credentials_file",
     .doc = "inlay takes its credentials from this JSON file.",
     .type = SettingType::kPath,
     .group = "identity"},
    {.key = "access_token",
     .doc = "inlay sends this OAuth token, and needs no other credentials.",
     .credential = {.is_hidden = true},
     .group = "identity"},
    {"timeout", kUsualMeaning, SettingType::kDuration},
    {"max_retries", kUsualMeaning, SettingType::kInteger},
};

/// A checksum against accidents, with Castagnoli's polynomial. A secret has at most 64 KiB, so it needs no table.
uint32_t crc32c(std::string_view bytes) {
  uint32_t sum = ~0U;
  for (const char byte : bytes) {
    sum ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1) ^ ((sum & 1) * 0x82F63B78U);
  }
  return ~sum;
}

GoogleAccess google_access(const Services& services, const ClusterBlock& block, const ServiceSettings& settings) {
  const Range named = block.where(settings.values.contains("credentials") ? "credentials" : "credentials_file");
  return {.credentials = first_given({credential(settings.text("credentials")), settings.text("credentials_file")}),
          .access_token = credential(settings.text("access_token")),
          .untrusted_file = services.inputs().refuses_programs && named ? named.file->name() : "",
          .limits = settings.connection};
}

std::unique_ptr<ServiceClient> connect_google(Services& services, const ClusterBlock& block) {
  const ServiceSettings settings = services.settings(block);
  return std::make_unique<GoogleAccount>(google_access(services, block, settings), settings.text("project"));
}

std::string project_of_environment() {
  return first_given(
      {variable_text("GOOGLE_CLOUD_PROJECT"), variable_text("GCLOUD_PROJECT"), variable_text("CLOUDSDK_CORE_PROJECT")});
}

bool names_google(const ClusterBlock& block) {
  return names_cloud(block, {"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_OAUTH_ACCESS_TOKEN",
                             "GOOGLE_CLOUD_PROJECT"});
}

void check_google(ClusterChecks& checks, const ServiceSettings& settings) {
  const GoogleToken token = google_token(google_access(checks.services(), checks.block(), settings));
  const std::string project = first_given({settings.text("project"), project_of_environment(), token.project});
  const std::string detail = token.identity + (project.empty() ? "; no project is set" : "; the project is " + project);
  if (!token.is_given) return checks.add(CheckStatus::kOk, detail);
  checks.add(CheckStatus::kUnchecked, detail, "only a read shows whether Google accepts this token");
}

/// The default block's client, which all the SOPS files of a process share.
struct GoogleKeyService {
  explicit GoogleKeyService(Services& services) : client(services.connect(kGoogleService, kDefaultCluster)) {}

  std::unique_ptr<ServiceClient> client;
};

/// Encrypts or decrypts `input`, which is the member `given` of the request. The result is `wanted` of the reply.
std::string call_cloud_kms(Services& services, const Value& key, const std::string& given, std::string_view input,
                           const std::string& wanted) {
  const bool encrypts = given == "plaintext";
  const std::string path = kms_key_path(text_or_empty(key["resource_id"])) + (encrypts ? ":encrypt" : ":decrypt");
  auto& account = services.shared<GoogleKeyService>().client->as<GoogleAccount>();
  const std::string for_sops = variable_text("SOPS_GCP_KMS_ENDPOINT");
  const bool lacks_scheme = for_sops.find("://") == std::string::npos;
  net::Client& http =
      account.http(for_sops.empty() ? google_address("cloudkms") : (lacks_scheme ? "https://" : "") + for_sops);

  const Value body = Value::map(
      {{given, Value::text(crypto::to_base64(input))}, {given + "Crc32c", Value::text(std::to_string(crc32c(input)))}});
  const Value reply = account.call(
      http, path, body,
      encrypts ? "cloudkms.cryptoKeyVersions.useToEncrypt" : "cloudkms.cryptoKeyVersions.useToDecrypt", "the key");
  std::string bytes = bytes_in_reply(http, reply, wanted);
  check_crc32c(http, bytes, reply[wanted + "Crc32c"], "the key");
  return bytes;
}

/// Has IAM sign the JWT with a key of the service account.
std::string signed_login_jwt(const ServiceSettings& vault, const std::string& audience, const net::Connection& limits) {
  constexpr int64_t kUsualMinutes = 10;  // A role of Vault takes up to 15, so this clock may be ahead of Vault's.
  const GoogleAccess access{.credentials = credential(vault.text("auth.credentials")), .limits = limits};
  if (!access.credentials.empty() && !access.credentials.starts_with('{'))
    refuse_credential_source("the auth block", "its credentials must be the JSON itself, such as file(PATH) gives");
  const std::string named = vault.text("auth.service_account");
  const std::string email = named.empty() || named == "default" ? google_token(access).service_account : named;
  if (email.empty())
    refuse_credential_source(google_token(access).identity, "it is no service account, so set service_account");

  const int64_t minutes = vault.number("auth.jwt_exp");
  const Value claims =
      Value::map({{"aud", Value::text(audience)},
                  {"sub", Value::text(email)},
                  {"exp", Value::integer(std::time(nullptr) + 60 * (minutes > 0 ? minutes : kUsualMinutes))}});
  GoogleAccount account(access, "");
  net::Client& http = account.http(google_address("iamcredentials"));
  const Value reply =
      account.call(http, fmt::format("projects/-/serviceAccounts/{}:signJwt", percent_encoded(email, "@._-")),
                   object_of_texts({{"payload", formats::to_json(claims)}}), "iam.serviceAccounts.signJwt", email);
  return needed_text(http.address(), reply, "signedJwt");
}

constexpr const Kind* kGoogleKinds[] = {&kGoogleSecretKind};

}  // namespace

const Service kGoogleService = {
    .name = "gcp",
    .doc =
        "This block chooses the identity and the project with which inlay reads from Google Cloud. What it leaves out "
        "comes from where Google's own tools look, such as `GOOGLE_APPLICATION_CREDENTIALS`. See docs/clouds.md.",
    .settings = kGoogleSettings,
    .kinds = kGoogleKinds,
    .connect = connect_google,
    .diagnose = {check_google, "GOOGLE_CLOUD_PROJECT", "Google Cloud, which neither a block nor a variable names",
                 names_google},
    .policy = google_policy,
};

std::string google_address(std::string_view api, const std::string& location) {
  if (!is_alphanumeric_or(location, "-")) refuse_cloud_name(location, "a location");
  return first_given({variable_text(("CLOUDSDK_API_ENDPOINT_OVERRIDES_" + ascii_upper(api)).c_str()),
                      fmt::format("https://{}.{}googleapis.com", api, location.empty() ? "" : location + ".rep.")});
}

std::string kms_key_path(const std::string& path) {
  const std::vector<std::string_view> words = split(path, "/");
  const auto is_safe = [](std::string_view word) {
    return is_alphanumeric_or(word, "_-.:") && !trim(word, ".").empty();
  };
  if (words.size() == 8 && words[0] == "projects" && words[2] == "locations" && words[4] == "keyRings" &&
      words[6] == "cryptoKeys" && std::ranges::all_of(words, is_safe) && is_alphanumeric_or(words[7], "_-")) {
    return path;
  }
  refuse_cloud_name(path, "a key like projects/PROJECT/locations/LOCATION/keyRings/RING/cryptoKeys/KEY");
}

void check_crc32c(const net::Client& client, std::string_view bytes, const Value& checksum,
                  const std::string& subject) {
  if (checksum.is_null() || trim(formats::to_json(checksum), "\"") == std::to_string(crc32c(bytes))) return;
  throw Error(unavailable_at(client, "the cloud's answer does not match its checksum", subject + " was read",
                             "try again, and look for a proxy that changes what passes it"));
}

bool has_version_in_state(const net::HttpResponse& response, std::string_view state) {
  const Value error = json_of_failure(response)["error"];
  const std::string message = text_or_empty(error["message"]);
  return text_or_empty(error["status"]) == "FAILED_PRECONDITION" && message.find("/cryptoKeys/") == std::string::npos &&
         message.find(fmt::format(" is in {} state", state)) != std::string::npos;
}

std::string GoogleAccount::project() const {
  std::string project = first_given({project_, project_of_environment()});
  if (project.empty()) project = google_token(access_).project;
  if (!is_alphanumeric_or(project, "_-.:") || project.starts_with('.')) refuse_cloud_name(project, "a project");
  if (!project.empty()) return project;
  throw Error({.summary = "no Google Cloud project is set",
               .hint = "set GOOGLE_CLOUD_PROJECT, or write the name as projects/PROJECT/secrets/NAME",
               .cause = Cause::kUnavailable});
}

net::Client& GoogleAccount::http(const std::string& address) {
  net::Connection connection = access_.limits;
  connection.address = address;
  return clients_.try_emplace(address, std::move(connection)).first->second;
}

net::HttpRequest GoogleAccount::request(const std::string& path, const Value& body) const {
  const GoogleToken token = google_token(access_);
  const net::Headers headers = {
      {"Authorization", "Bearer " + token.secret},
      {"X-Goog-User-Project", first_given({variable_text("GOOGLE_CLOUD_QUOTA_PROJECT"), token.quota_project})}};
  return {.method = body.is_null() ? "GET" : "POST",
          .path = "/v1/" + path,
          .headers = headers,
          .body = body.is_null() ? "" : formats::to_json(body)};
}

Diagnostic GoogleAccount::failure(const net::Client& client, const net::HttpResponse& response,
                                  std::string_view permission, const std::string& subject) const {
  const CloudFailure failed{.cloud = "Google Cloud",
                            .client = client,
                            .response = response,
                            .code = error_name(text_or_empty(json_of_failure(response)["error"]["status"])),
                            .subject = subject,
                            .identity = identity()};
  const bool reads_secret = permission.starts_with("secretmanager.");
  if (response.status == 401) {
    doubt_google_tokens();
    return failed.not_accepted();
  }
  if (response.status == 403 && reads_secret) {
    return failed.denied(permission,
                         "'inlay refs -policy gcp FILE' prints the bindings that a file needs; check also "
                         "that the project exists and has the API enabled");
  }
  if (response.status == 403)
    return failed.denied(permission, "grant a role that has it, and check that the API is enabled");
  return reads_secret && has_version_in_state(response, "DISABLED") ? failed.disabled() : failed.other();
}

Value GoogleAccount::call(net::Client& client, const std::string& path, const Value& body, std::string_view permission,
                          const std::string& subject) const {
  const net::HttpResponse response = client.send(request(path, body));
  if (!response.ok()) throw Error(failure(client, response, permission, subject));
  return json_reply(client, response);
}

secrets::SopsKeyKind google_key_kind(Services& services) {
  const auto wrap = [&services](const Value& key, std::string_view share) {
    return crypto::to_base64(call_cloud_kms(services, key, "plaintext", share, "ciphertext"));
  };
  const auto unwrap = [&services](const Value& key) {
    return call_cloud_kms(services, key, "ciphertext", decoded(key["enc"]).as_text(), "plaintext");
  };
  return secrets::sops::cloud_key_kind("gcp_kms", {wrap, unwrap});
}

std::string google_login_jwt(const ServiceSettings& vault) {
  const std::string audience = "http://vault/" + vault.text("auth.role");
  const net::Connection limits = limits_of(vault.connection);
  if (vault.text("auth.type") == "iam") return signed_login_jwt(vault, audience, limits);
  return instance_identity(first_given({vault.text("auth.service_account"), "default"}), audience, limits);
}

}  // namespace inlay::sources
