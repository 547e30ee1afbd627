// AWS's row and its client, the KMS keys of SOPS files, and the login to Vault.
#include "sources/aws/aws.h"

#include <ctime>

#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "secrets/sops/cloud_keys.h"
#include "sources/aws/internal.h"
#include "sources/diagnosis.h"
#include "sources/exchange.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// No row names a variable. The chain reads those for every block, and `exec` leaves them to its program.
constexpr SettingRow kAwsSettings[] = {
    {"region", "Secrets are read in this region, unless a call or an ARN names another."},
    {"profile", "inlay takes its credentials from this profile of the AWS tools."},
    {"access_key", "This is the id of an access key, which inlay uses in place of a profile."},
    {.key = "secret_key", .doc = "This is the secret half of `access_key`.", .credential = {.is_hidden = true}},
    {.key = "session_token",
     .doc = "This token goes with an `access_key` that is temporary.",
     .credential = {.is_hidden = true}},
    {"role_arn", "inlay assumes this role before it reads."},
    {"role_session_name", "The session of `role_arn` gets this name."},
    {"external_id", "inlay sends this id when it assumes `role_arn`."},
    {"ca_file", kUsualMeaning, SettingType::kPath},
    {"timeout", kUsualMeaning, SettingType::kDuration},
    {"max_retries", kUsualMeaning, SettingType::kInteger},
};

bool names_aws(const ClusterBlock& block) {
  return names_cloud(block, {"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
                             "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"});
}

void check_aws(ClusterChecks& checks, const ServiceSettings& settings) {
  const AwsAccess access = AwsAccess::of(settings);
  const AwsKeys keys = aws_keys(access);
  const AwsProfiles profiles(access.profile);
  const std::string caller = fmt::format("{}, from {}", TokenService(profiles, access).caller_arn(keys), keys.identity);
  const std::string region = access.region_for(profiles, keys);
  if (!region.empty()) return checks.add(CheckStatus::kOk, fmt::format("{}; the region is {}", caller, region));
  checks.add(CheckStatus::kWarning, caller + "; no region is set", "set AWS_REGION, unless each call names its region");
}

/// The default block's client, which all the SOPS files of a process share.
struct AwsKeyService {
  explicit AwsKeyService(Services& services) : account(services.settings(services.block(kAwsService))) {}

  AwsAccount account;
};

/// sops names its sessions so, and a role's trust policy may demand that.
std::string sops_session_name() {
  constexpr size_t kLongest = 64;
  std::string host = machine_name();
  std::erase_if(host, [](char c) { return !is_alphanumeric_or(c, "=,.@_-"); });
  return ("sops@" + host).substr(0, kLongest);
}

/// Gives the member `wanted` of KMS's reply. `key` is the key's entry in a SOPS file.
std::string call_kms(Services& services, const Value& key, const char* action, Entry given, const char* wanted) {
  const std::string arn = text_or_empty(key["arn"]);
  const std::string region = region_of_arn(arn);
  if (region.empty()) refuse_cloud_name(arn, "the ARN of a KMS key, such as arn:aws:kms:REGION:ACCOUNT:key/ID");
  AwsAccount& account = services.shared<AwsKeyService>().account;
  AwsAccess access = account.access().with(text_or_empty(key["aws_profile"]), region);
  if (const std::string role = text_or_empty(key["role"]); !role.empty())
    access.roles.push_back({role, sops_session_name()});

  std::vector<Entry> body = {{"KeyId", Value::text(arn)}, std::move(given)};
  if (const Value context = secrets::sops::encryption_context(key["context"]); !context.is_null())
    body.push_back({"EncryptionContext", context});
  AwsApi& api = account.api(kKeyManagement, access);
  const Value reply =
      api.reply_in(api.http().send(api.request(action, Value::map(std::move(body)))), action, "the key");
  return bytes_in_reply(api.http(), reply, wanted);
}

constexpr const Kind* kAwsKinds[] = {&kAwsSecretKind, &kAwsRawSecretKind, &kAwsSecretsKind, &kAwsParameterKind,
                                     &kAwsParametersKind};

}  // namespace

const Service kAwsService = {
    .name = "aws",
    .doc =
        "This block chooses the identity and the region with which inlay reads from AWS. What it leaves out comes from "
        "where the AWS tools look, such as `AWS_PROFILE`. See docs/clouds.md.",
    .settings = kAwsSettings,
    .kinds = kAwsKinds,
    .connect = connect_with_settings<AwsAccount>,
    .diagnose = {check_aws, "AWS_PROFILE", "AWS, which neither a block nor a variable names", names_aws},
    .policy = aws_policy,
};

Reference aws_reference(const call::Call& call, const Kind& kind, std::string path) {
  if (path.empty()) refuse_cloud_name(path, "the name of a secret or a parameter");
  Reference reference = make_reference(call, kind, std::move(path));
  const std::string own = region_of_arn(reference.path);
  const std::string named = parameter(reference, "region");
  if (!own.empty() && !named.empty() && own != named)
    refuse_contradiction(fmt::format("the ARN is in {}, and region is {}", own, named));
  if (reference.params.contains("profile") && reference.cluster != kDefaultCluster)
    refuse_contradiction("it has both a profile and a cluster");
  return reference;
}

AwsApi& AwsAccount::api(const AwsProduct& product, const AwsAccess& access) {
  const std::string key = fmt::format("{} {} {}", product.name, access.region, access.identity_key());
  return apis_.try_emplace(key, access, product).first->second;
}

std::vector<resolve::Result> AwsAccount::fetch_all(const AwsProduct& product, References references, Fetch fetch) {
  const auto access_of = [&](const Reference& reference) {
    return access_.with(parameter(reference, "profile"),
                        first_given({region_of_arn(reference.path), parameter(reference, "region")}));
  };
  return fetch_in_groups(
      references,
      [&](const Reference& reference) { return access_of(reference).region + " " + parameter(reference, "profile"); },
      [&](const std::string& /*group*/, References members) {
        return fetch(api(product, access_of(members.front())), members);
      });
}

secrets::SopsKeyKind aws_key_kind(Services& services) {
  const auto wrap = [&services](const Value& key, std::string_view share) {
    const Entry given{"Plaintext", Value::text(crypto::to_base64(share))};
    return crypto::to_base64(call_kms(services, key, "Encrypt", given, "CiphertextBlob"));
  };
  const auto unwrap = [&services](const Value& key) {
    return call_kms(services, key, "Decrypt", {"CiphertextBlob", Value::text(text_or_empty(key["enc"]))}, "Plaintext");
  };
  return secrets::sops::cloud_key_kind("kms", {wrap, unwrap});
}

Value aws_login_body(const ServiceSettings& vault) {
  AwsAccess access = AwsAccess::of(vault, "auth.");
  access.limits = limits_of(vault.connection);
  const AwsKeys keys = aws_keys(access);
  const AwsProfiles profiles(access.profile);

  // Vault sends the request to its own endpoint, which is the global one unless its operator has chosen a region.
  const std::string address =
      access.region.empty() ? first_given({profiles.configured_address(kTokenService), "https://sts.amazonaws.com"})
                            : profiles.connection(kTokenService, access.region, {}).address;
  net::HttpRequest request = form_request({{"Action", "GetCallerIdentity"}, {"Version", "2011-06-15"}});
  if (vault.values.contains("auth.header_value"))
    request.headers["X-Vault-AWS-IAM-Server-ID"] = vault.text("auth.header_value");
  const SigningScope scope{address, kTokenService.name, first_given({access.region, "us-east-1"})};
  std::vector<Entry> headers;
  for (const auto& [name, value] : with_signature(request.headers, request.body, scope, keys, std::time(nullptr)))
    headers.push_back({name, list_of_texts({value})});

  return object_of_texts(
      {{"role", vault.text("auth.role")},
       {"iam_http_request_method", request.method},
       {"iam_request_url", crypto::to_base64(fmt::format("{}/", trim_end(address, "/")))},
       {"iam_request_body", crypto::to_base64(request.body)},
       {"iam_request_headers", crypto::to_base64(formats::to_json(Value::map(std::move(headers))))}});
}

}  // namespace inlay::sources
