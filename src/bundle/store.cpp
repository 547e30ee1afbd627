#include "bundle/store.h"

#include <algorithm>
#include <charconv>

#include "base/limits.h"
#include "base/strings.h"
#include "bundle/bundle.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "formats/json.h"
#include "sources/consul/consul.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::bundle {
namespace {

constexpr std::string_view kScheme = "consul://";
constexpr int64_t kStoreVersion = 1;
/// Consul takes 512 KiB a key, less what it stores beside the value.
constexpr size_t kPartBytes = size_t{384} << 10;
constexpr size_t kMostParts = limits::kFileBytes / kPartBytes + 1;
/// A publisher may remove the parts between our reading of a head and of them.
constexpr int kMostFetches = 5;

std::string encode_head(const Head& head) {
  return formats::to_json(Value::map({{"version", Value::integer(kStoreVersion)},
                                      {"serial", Value::integer(head.serial)},
                                      {"created", Value::integer(head.created)},
                                      {"expires", Value::integer(head.expires)},
                                      {"fingerprint", Value::text(head.fingerprint)},
                                      {"id", Value::text(head.id)},
                                      {"parts", Value::integer(static_cast<int64_t>(head.parts))}}));
}

std::optional<Head> head_in(const Value& object) {
  Head head{.serial = object["serial"].as_integer(),
            .created = object["created"].as_integer(),
            .expires = object["expires"].as_integer(),
            .fingerprint = object["fingerprint"].as_text(),
            .id = object["id"].as_text(),
            .parts = static_cast<size_t>(object["parts"].as_integer())};
  if (head.parts == 0 || head.parts > kMostParts || head.created < 0 || head.expires < 0) return std::nullopt;
  return head;
}

/// Gives nothing when the head in `text` is damaged.
std::optional<Head> decode_head(std::string_view text, const std::string& key) {
  int64_t version = 0;
  std::optional<Head> head;
  try {
    const Value object = formats::parse_json(text);
    version = object["version"].as_integer();
    if (version == kStoreVersion) head = head_in(object);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (version <= kStoreVersion) return head;
  throw Error({.summary = "the bundle was published by a later release of inlay",
               .detail = fmt::format("{} has version {}, and this release reads {}", key, version, kStoreVersion),
               .hint = "upgrade inlay"});
}

/// An id begins with its bundle's serial.
int64_t serial_of(std::string_view id) {
  int64_t serial = 0;
  std::from_chars(id.begin(), id.end(), serial);
  return serial;
}

}  // namespace

bool Store::is_address(std::string_view text) { return text.starts_with(kScheme); }

Store::Store(sources::ConsulClient& consul, std::string_view address) : consul_(consul) {
  if (is_address(address)) prefix_ = trim(address.substr(kScheme.size()), "/");
  if (prefix_.empty()) {
    throw Error({.summary = "this is no place in Consul",
                 .detail = std::string(address),
                 .hint = "write it like consul://inlay/bundles; the server is CONSUL_HTTP_ADDR"});
  }
  prefix_ += '/';
}

std::string Store::head_key(const std::string& host) const {
  check_host_name(host);
  return prefix_ + host + "/current";
}

std::string Store::parts_folder(const std::string& host, const std::string& id) const {
  return fmt::format("{}{}/parts/{}/", prefix_, host, id);
}

net::HttpRequest Store::request(std::string method, const std::string& key, net::UrlQuery query,
                                std::string body) const {
  net::HttpRequest request = consul_.request({}, "kv/" + key, std::move(query));
  request.method = std::move(method);
  request.body = std::move(body);
  return request;
}

std::vector<net::HttpResponse> Store::send(std::span<const net::HttpRequest> requests, const std::string& what) {
  std::vector<net::HttpResponse> responses(requests.size());
  consul_.http().send_all(requests, [&](size_t i, net::HttpResponse response) { responses[i] = std::move(response); });
  for (size_t i = 0; i < requests.size(); ++i) {
    const net::HttpResponse& response = responses[i];
    const bool reads = requests[i].method == "GET";
    if (response.ok() || (reads && sources::ConsulClient::is_absence(response))) continue;
    Diagnostic failure = consul_.failure(response, fmt::format("{} under \"{}\"", reads ? "reading" : "writing", what));
    if (response.status == 403) {
      failure.hint = "a host's token needs read on key_prefix \"PREFIX/HOST/\", a publisher's write on \"PREFIX/\"";
    }
    throw Error(std::move(failure));
  }
  return responses;
}

net::HttpResponse Store::send(const net::HttpRequest& request, const std::string& what) {
  return std::move(send({&request, 1}, what).front());
}

std::optional<std::string> Store::fetch(const std::string& host) {
  const std::string key = head_key(host);
  const std::string folder = prefix_ + host + "/";
  for (int tries = 0; tries < kMostFetches; ++tries) {
    const net::HttpResponse current = send(request("GET", key, {{"raw", "true"}}), folder);
    if (!current.ok()) return std::nullopt;
    const std::optional<Head> head = decode_head(current.body, key);
    if (!head) break;
    std::vector<net::HttpRequest> requests;
    requests.reserve(head->parts);
    for (size_t i = 0; i < head->parts; ++i) {
      requests.push_back(request("GET", parts_folder(host, head->id) + std::to_string(i), {{"raw", "true"}}));
    }
    const std::vector<net::HttpResponse> parts = send(requests, folder);
    if (!std::ranges::all_of(parts, &net::HttpResponse::ok)) continue;
    std::string bytes;
    for (const net::HttpResponse& part : parts) bytes += part.body;
    return bytes;
  }
  throw Error({.summary = "the bundle in Consul is damaged",
               .detail = key + " does not lead to a whole bundle",
               .hint = "run 'inlay bundle publish' again",
               .cause = Cause::kUnavailable});
}

std::map<std::string, Published> Store::survey(std::span<const std::string> hosts) {
  std::vector<net::HttpRequest> requests;
  requests.reserve(hosts.size() + 1);
  for (const std::string& host : hosts) requests.push_back(request("GET", head_key(host)));
  requests.push_back(request("GET", hosts.size() == 1 ? prefix_ + hosts.front() + "/" : prefix_, {{"keys", "true"}}));
  const std::vector<net::HttpResponse> responses = send(requests, prefix_);

  std::map<std::string, Published> by_host;
  std::set<std::string> keys;
  std::map<std::string, std::string> heads;
  sources::expect_reply(consul_.http(), [&] {
    const Value listing = responses.back().ok() ? formats::parse_json(responses.back().body) : Value();
    for (const Value& key : items_or_none(listing)) keys.insert(key.as_text());
    for (size_t i = 0; i < hosts.size(); ++i) {
      const Value entries = responses[i].ok() ? formats::parse_json(responses[i].body) : Value();
      for (const Value& entry : items_or_none(entries)) {
        by_host[hosts[i]].index = entry["ModifyIndex"].as_integer();
        heads[hosts[i]] = sources::decoded(entry["Value"]).as_text();
      }
    }
  });
  for (const std::string& host : hosts) {
    Published& published = by_host[host];
    published.head = decode_head(heads[host], head_key(host));
    for (size_t i = 0; published.head && i < published.head->parts; ++i) {
      if (!keys.contains(parts_folder(host, published.head->id) + std::to_string(i))) published.head.reset();
    }
    const std::string parts = prefix_ + host + "/parts/";
    for (auto key = keys.lower_bound(parts); key != keys.end() && key->starts_with(parts); ++key) {
      const size_t end = key->find('/', parts.size());
      if (end != std::string::npos && end > parts.size())
        published.ids.insert(key->substr(parts.size(), end - parts.size()));
    }
  }
  return by_host;
}

void Store::publish(const std::string& host, const Published& published, Head head, std::string_view bytes) {
  const std::string folder = prefix_ + host + "/";
  const auto removal = [&](const std::string& id) {
    return request("DELETE", parts_folder(host, id), {{"recurse", "true"}});
  };
  head.id = fmt::format("{}-{}", head.serial, crypto::to_hex(crypto::random_bytes(4)));
  std::vector<net::HttpRequest> parts;
  for (size_t begin = 0; begin < bytes.size(); begin += kPartBytes) {
    const std::string key = parts_folder(host, head.id) + std::to_string(parts.size());
    parts.push_back(request("PUT", key, {}, std::string(bytes.substr(begin, kPartBytes))));
  }
  head.parts = parts.size();
  send(parts, folder);

  const std::string text = encode_head(head);
  const net::HttpResponse swap =
      send(request("PUT", head_key(host), {{"cas", std::to_string(published.index)}}, text), folder);
  // A write that was repeated after a broken connection loses against itself.
  if (trim(swap.body) != "true" && send(request("GET", head_key(host), {{"raw", "true"}}), folder).body != text) {
    send(removal(head.id), folder);
    throw Error({.summary = "another publisher came first",
                 .detail = head_key(host) + " changed during this run",
                 .hint = "run it again",
                 .cause = Cause::kUnavailable});
  }
  std::vector<net::HttpRequest> removals;
  for (const std::string& id : published.ids) {
    if (serial_of(id) <= head.serial || (published.head && id == published.head->id)) removals.push_back(removal(id));
  }
  send(removals, folder);
}

}  // namespace inlay::bundle
