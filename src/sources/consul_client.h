#pragma once
#include <span>
#include <string>
#include <vector>

#include "net/url.h"
#include "resolve/source.h"
#include "sources/settings.h"

namespace inlay::sources {

/// The summary of a failure for want of a rule, for a caller that knows better which rule is lacking.
inline constexpr Literal kConsulDenies = "Consul denies permission";

/// One Consul cluster's HTTP API.
class ConsulClient {
 public:
  /// Something that a policy lets a token read.
  struct Resource {
    /// `key`, `service` or `node`.
    std::string_view type;
    std::string name;
  };

  explicit ConsulClient(ConsulSettings settings);

  net::Client& http() { return http_; }

  /// A GET in the datacenter of `reference`. `path` follows `/v1/` and is not yet escaped.
  net::Request request(const Reference& reference, std::string_view path, net::Query query = {}) const;
  /// Whether the KV store itself says that it has no such key.
  static bool is_absence(const net::Response& response);
  /// Whether Consul says that it left out what the token may not read.
  static bool is_filtered(const net::Response& response);
  /// Whether the call, or else the cluster, accepts such an answer.
  bool accepts_partial(const Reference& reference) const;
  /// Throws for a filtered answer that is not accepted.
  void expect_whole(const Reference& reference, const net::Response& response, std::string_view what) const;
  /// Why `what`, such as `key "a/b"`, failed. Never quotes the body.
  Diagnostic failure(const net::Response& response, std::string_view what) const;
  /// Asks whether the token may read each.
  std::vector<resolve::Access> check(std::span<const Resource> resources);

 private:
  ConsulSettings settings_;
  net::Client http_;
};

}  // namespace inlay::sources
