#pragma once
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "files/files.h"
#include "net/net.h"

namespace inlay::sources {
class ConsulClient;
}

namespace inlay::bundle {

/// What a host's `current` key says of its bundle. Nothing in it is trusted: the bundle is checked on its own.
struct Head {
  int64_t serial = 0;
  files::UnixTime created = 0;
  files::UnixTime expires = 0;
  /// A keyed digest of what went into the bundle, by which a publisher knows that nothing has changed.
  std::string fingerprint;
  /// The folder of its parts.
  std::string id;
  size_t parts = 0;
};

/// What a publisher finds for one host.
struct Published {
  /// `head` is unset when the host has no bundle, or one that is damaged or lacks a part.
  std::optional<Head> head;
  /// The index serves check-and-set, and is 0 when the key is absent.
  int64_t index = 0;
  /// The folders of parts that lie there.
  std::set<std::string> ids;
};

/// Bundles in Consul's KV store, under one prefix. A bundle's parts are written first and its head last, so that none
/// is ever half visible.
class Store {
 public:
  /// `is_address` says whether `text` is written as `consul://PREFIX`.
  static bool is_address(std::string_view text);

  /// `consul` must outlive the store. Throws unless `address` is `consul://PREFIX`.
  Store(sources::ConsulClient& consul, std::string_view address);

  /// The key that changes with each new bundle of `host`: the one to watch.
  std::string head_key(const std::string& host) const;
  /// The bytes of the host's current bundle, for `open`. It gives nothing when none is published.
  std::optional<std::string> fetch(const std::string& host);

  /// Reads what is published for each of `hosts`.
  std::map<std::string, Published> survey(std::span<const std::string> hosts);
  /// Makes `bytes` the host's current bundle, unless another publisher came first since `published` was seen, and
  /// removes the older ones. It fills in the `id` and `parts` of `head`.
  void publish(const std::string& host, const Published& published, Head head, std::string_view bytes);

 private:
  std::string parts_folder(const std::string& host, const std::string& id) const;
  net::HttpRequest request(std::string method, const std::string& key, net::UrlQuery query = {},
                           std::string body = {}) const;
  /// Throws unless each succeeded or found nothing.
  std::vector<net::HttpResponse> send(std::span<const net::HttpRequest> requests, const std::string& what);
  net::HttpResponse send(const net::HttpRequest& request, const std::string& what);

  sources::ConsulClient& consul_;
  /// The prefix ends in a slash.
  std::string prefix_;
};

}  // namespace inlay::bundle
