#pragma once
#include <span>
#include <string>
#include <vector>

#include "net/net.h"
#include "sources/service.h"
#include "sources/watch_query.h"

/// Consul: keys, trees of keys and the instances of services. Other folders use `ConsulClient`.
namespace inlay::sources {

extern const Service kConsulService;
extern const Kind kConsulKeyKind;
extern const Kind kConsulTreeKind;
extern const Kind kConsulServiceKind;
extern const Kind kConsulCatalogKind;
extern const Kind kConsulAgentKind;
/// A blocking query after whose change the references are read again.
extern const WatchProtocol kConsulBlockingQuery;

inline constexpr OptionRow kDatacenterOption = {"datacenter"};
inline constexpr OptionRow kPartialOption = {.name = "partial", .type = OptionRow::Type::kBool, .selects = false};

/// The summary of a failure for want of a rule, for a caller that knows better which rule is lacking.
inline constexpr Literal kConsulDenies = "Consul denies permission";

/// Gives a key its mark. A value is public, unless its key names a credential or matches the setting `secret_keys`.
class KeyMarker {
 public:
  KeyMarker(const call::Call& call, const Reference& reference, const call::ListSettings& settings);

  Mark operator()(const std::string& key) const;

 private:
  std::vector<std::string> globs_;
  Range where_;
  /// A secret argument makes the whole result secret, and no mark may quote it.
  bool has_secret_argument_;
};

/// One Consul cluster's HTTP API.
class ConsulClient final : public ServiceClient {
 public:
  /// Something that a policy lets a token read.
  struct Resource {
    /// The type is `key`, `service` or `node`.
    std::string_view type;
    std::string name;
  };

  explicit ConsulClient(ServiceSettings settings);

  net::Client& http() { return http_; }

  /// Makes a GET in the datacenter of `reference`. `path` follows `/v1/` and is not yet escaped.
  net::HttpRequest request(const Reference& reference, std::string_view path, net::UrlQuery query = {}) const;
  /// Makes the blocking query for `references`, which are of one datacenter.
  WatchQuery watch(std::vector<Reference> references, std::string_view path, net::UrlQuery query,
                   const WatchProtocol& protocol = kConsulBlockingQuery);

  /// Whether the KV store itself says that it has no such key.
  static bool is_absence(const net::HttpResponse& response);
  /// Whether Consul says that it left out what the token may not read.
  static bool is_filtered(const net::HttpResponse& response);
  /// Whether the call, or else the cluster, accepts a filtered answer.
  bool accepts_partial(const Reference& reference) const;
  /// Throws for a filtered answer that is not accepted.
  void expect_whole(const Reference& reference, const net::HttpResponse& response, std::string_view what) const;
  /// Says why `what`, such as `key "a/b"`, failed. It never quotes the body.
  Diagnostic failure(const net::HttpResponse& response, std::string_view what) const;
  /// Asks whether the token may read each resource.
  std::vector<resolve::ReadPermission> check(std::span<const Resource> resources);

 private:
  ServiceSettings settings_;
  std::string token_;
  net::Client http_;
};

}  // namespace inlay::sources
