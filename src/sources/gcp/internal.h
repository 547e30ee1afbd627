#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "net/net.h"
#include "sources/cloud.h"
#include "sources/gcp/gcp.h"

/// What the files of this folder share.
namespace inlay::sources {

extern const Kind kGoogleSecretKind;

// credentials.cpp

/// What a block says of who is to call Google. The usual chain gives the rest.
struct GoogleAccess {
  /// The JSON of a credentials file, or the path of one.
  std::string credentials;
  std::string access_token;
  /// The configuration file that names `credentials`, if that file may start no program.
  std::string untrusted_file;
  /// Only the timeout and the retries count.
  net::Connection limits;
};

struct GoogleToken {
  std::string secret;
  /// What messages call its owner.
  std::string identity;
  /// These three are empty where the credentials do not say.
  std::string service_account;
  std::string project;
  std::string quota_project;
  /// Whether the user gave the token itself, so that Google has not seen it yet.
  bool is_given = false;
  CredentialEnd ends;
};

GoogleToken google_token(const GoogleAccess& access);
void doubt_google_tokens();
/// Gives a JWT in which Google says which instance this is.
std::string instance_identity(const std::string& service_account, const std::string& audience,
                              const net::Connection& limits);

// gcp.cpp

/// Gives the address of an API such as `secretmanager`, in `location` if that is not empty.
std::string google_address(std::string_view api, const std::string& location = "");
/// Gives `path` back, and throws unless it names a key. A file chooses it, so it must lead to no other part of the API.
std::string kms_key_path(const std::string& path);
/// Throws if `checksum` is there, and is not the CRC32C of `bytes` in decimal.
void check_crc32c(const net::Client& client, std::string_view bytes, const Value& checksum, const std::string& subject);
/// Whether Secret Manager says that the secret's version is in `state`, such as `DESTROYED`. The same word in the
/// secret's name, or said of the KMS key that encrypts it, does not count.
bool has_version_in_state(const net::HttpResponse& response, std::string_view state);

/// The client of one `gcp` block. It keeps a connection to each address.
class GoogleAccount final : public ServiceClient {
 public:
  GoogleAccount(GoogleAccess access, std::string project) : access_(std::move(access)), project_(std::move(project)) {}

  /// Gives the project of a name that has none, and throws if none is set.
  std::string project() const;
  std::string identity() const { return google_token(access_).identity; }
  net::Client& http(const std::string& address);
  /// Makes a GET, or a POST if there is a `body`. `path` follows `/v1/`, and is safe as it stands.
  net::HttpRequest request(const std::string& path, const Value& body = {}) const;
  /// Says why a request that needs `permission` failed. It never gives an absence.
  Diagnostic failure(const net::Client& client, const net::HttpResponse& response, std::string_view permission,
                     const std::string& subject) const;
  /// Sends one POST, and gives the JSON of its reply.
  Value call(net::Client& client, const std::string& path, const Value& body, std::string_view permission,
             const std::string& subject) const;

 private:
  GoogleAccess access_;
  std::string project_;
  std::map<std::string, net::Client> clients_;
};

// secrets.cpp

PolicyText google_policy(const PolicyRequest& request);

}  // namespace inlay::sources
