#pragma once
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "net/net.h"
#include "sources/aws/aws.h"
#include "sources/cloud.h"

/// What the files of this folder share.
namespace inlay::sources {

extern const Kind kAwsSecretKind;
extern const Kind kAwsRawSecretKind;
extern const Kind kAwsSecretsKind;
extern const Kind kAwsParameterKind;
extern const Kind kAwsParametersKind;

inline constexpr OptionRow kRegionOption = {"region"};
inline constexpr OptionRow kProfileOption = {"profile"};

/// One of AWS's own services.
struct AwsProduct {
  /// Its name in host names, signatures and policies.
  std::string_view name;
  /// Its name in the settings of endpoints.
  std::string_view id;
  /// What the header `X-Amz-Target` has before an action.
  std::string_view target;
};

inline constexpr AwsProduct kSecretsManager = {"secretsmanager", "secrets_manager", "secretsmanager"};
inline constexpr AwsProduct kParameterStore = {"ssm", "ssm", "AmazonSSM"};
inline constexpr AwsProduct kKeyManagement = {"kms", "kms", "TrentService"};
inline constexpr AwsProduct kTokenService = {"sts", "sts"};

// profiles.cpp

/// The files `~/.aws/config` and `~/.aws/credentials`, with one profile chosen.
class AwsProfiles {
 public:
  /// With no `name`, the environment chooses. Throws if a profile is named and does not exist.
  explicit AwsProfiles(const std::string& name);

  const std::string& chosen() const { return chosen_; }
  bool has(const std::string& profile) const { return sections_.contains(profile); }
  /// Gives an empty text for a key that is not set. The credentials file wins.
  std::string get(const std::string& profile, const std::string& key) const;
  bool has_keys_in_credentials_file(const std::string& profile) const { return with_saved_keys_.contains(profile); }

  /// Gives the region of the environment or else of the profile. It may be empty.
  std::string region() const;
  /// Gives the address that the user has set for `product`, or an empty text.
  std::string configured_address(const AwsProduct& product) const;
  /// Gives `limits` with the address and the CAs of `product` in `region`.
  net::Connection connection(const AwsProduct& product, const std::string& region, net::Connection limits) const;

 private:
  using Section = std::map<std::string, std::string>;

  std::string variable_or_key(const char* variable, const std::string& key) const;

  std::string chosen_;
  std::map<std::string, Section> sections_;
  /// The sections `[services NAME]`.
  std::map<std::string, Section> services_;
  std::set<std::string> with_saved_keys_;
};

enum class AwsEndpoints { kUsual, kFips };

/// Throws unless `region` has the form of AWS's regions. Another text could make the name of somebody's S3 bucket.
std::string default_aws_address(const AwsProduct& product, const std::string& region, AwsEndpoints endpoints);
/// Gives the second part of an ARN in `region`, such as `aws-cn`.
std::string_view aws_partition(std::string_view region);
/// Gives an empty text if `name` is no ARN, or has no region.
std::string region_of_arn(std::string_view name);

// credentials.cpp

struct AwsKeys {
  std::string key_id;
  std::string secret;
  std::string session_token;
  /// What messages call the owner, such as `the profile "prod"`.
  std::string identity;
  /// The region of the instance that the keys belong to, if they do.
  std::string region;
  CredentialEnd ends;
};

struct AwsRole {
  std::string arn;
  std::string session_name;
  std::string external_id;
  std::string duration_seconds;
};

/// Who is to call AWS, and where, as far as a call, a file or a block says. The usual chain gives the rest.
struct AwsAccess {
  std::string profile;
  std::string region;
  AwsKeys keys;
  /// They are assumed in this order.
  std::vector<AwsRole> roles;
  /// Only the timeout, the retries and the CAs count.
  net::Connection limits;

  /// Reads the keys of a block, which start with `prefix`.
  static AwsAccess of(const ServiceSettings& settings, const std::string& prefix = "");
  /// Puts a profile in the place of the whole identity, and a region in that of the region. Either may be empty.
  AwsAccess with(const std::string& other_profile, const std::string& other_region) const;
  /// Gives the region in which `caller` is to read. It is empty if nothing names one.
  std::string region_for(const AwsProfiles& profiles, const AwsKeys& caller) const;
  /// Gives a text that is equal for equal identities.
  std::string identity_key() const;
};

AwsKeys aws_keys(const AwsAccess& access);
void doubt_aws_keys();
/// Gives the URL of a container's credentials from the two variables that may name it. Throws if the request could be
/// overheard.
std::string container_credentials_url(const std::string& relative_uri, const std::string& full_uri);

// requests.cpp

/// Where a signature is valid.
struct SigningScope {
  std::string address;
  std::string_view product;
  std::string region;
};

/// Gives `headers` and those of a Signature Version 4, for a POST of `body` to the root of `scope.address`.
net::Headers with_signature(net::Headers headers, std::string_view body, const SigningScope& scope, const AwsKeys& keys,
                            int64_t unix_seconds);

/// The Security Token Service, as a profile and an access reach it. Both must outlive this object.
class TokenService {
 public:
  TokenService(const AwsProfiles& profiles, const AwsAccess& access) : profiles_(profiles), access_(access) {}

  AwsKeys assume_role(const AwsRole& role, const AwsKeys& caller) const;
  AwsKeys assume_role_with_token(const AwsRole& role, const std::string& token_file) const;
  std::string caller_arn(const AwsKeys& caller) const;

 private:
  /// A `caller` with no keys signs nothing.
  std::string call(std::string_view source, net::UrlQuery form, const AwsKeys& caller) const;

  const AwsProfiles& profiles_;
  const AwsAccess& access_;
};

/// One product's JSON API in one region, for one identity.
class AwsApi {
 public:
  /// Finds the credentials, and throws if there are none or no region is set.
  AwsApi(AwsAccess access, const AwsProduct& product);

  net::Client& http() { return http_; }
  /// This object must outlive the request.
  net::HttpRequest request(std::string_view action, const Value& body);
  /// Gives the JSON of a success, and throws for any other response. `subject` is like `the secret "web"`.
  Value reply_in(const net::HttpResponse& response, std::string_view action, const std::string& subject) const;
  /// Says that there is no `subject`, which a reply with a success has told.
  Diagnostic absent(const std::string& subject) const;

  /// Lists something with `action`, to its last page, for each of `bodies` side by side. Each answer is the list of
  /// what the pages have under `member`.
  std::vector<resolve::Result> list_all(std::string_view action, std::string_view member,
                                        const std::vector<Value>& bodies, const std::vector<std::string>& subjects);

 private:
  Diagnostic failure(const net::HttpResponse& response, std::string_view action, const std::string& subject) const;

  AwsAccess access_;
  const AwsProduct& product_;
  /// The keys of the latest signature.
  AwsKeys keys_;
  AwsProfiles profiles_;
  std::string region_;
  net::Client http_;
};

/// The client of one `aws` block. It keeps a connection for each identity, region and product.
class AwsAccount final : public ServiceClient {
 public:
  using Fetch = std::vector<resolve::Result> (*)(AwsApi& api, References references);

  explicit AwsAccount(const ServiceSettings& settings) : access_(AwsAccess::of(settings)) {}

  const AwsAccess& access() const { return access_; }
  AwsApi& api(const AwsProduct& product, const AwsAccess& access);
  /// Has `fetch` answer the references of each profile and region.
  std::vector<resolve::Result> fetch_all(const AwsProduct& product, References references, Fetch fetch);

 private:
  AwsAccess access_;
  std::map<std::string, AwsApi> apis_;
};

// aws.cpp

/// Makes the reference to `path`, and throws if that is empty or the options contradict it or one another.
Reference aws_reference(const call::Call& call, const Kind& kind, std::string path);

// policy.cpp

PolicyText aws_policy(const PolicyRequest& request);

}  // namespace inlay::sources
