#include "formats/json.h"
#include "sources/consul_client.h"
#include "sources/consul_secrecy.h"
#include "sources/exchange.h"
#include "sources/kind.h"
#include "sources/services.h"
#include "sources/source_call.h"

namespace inlay::sources {
namespace {

class ConsulKeySource final : public resolve::Source {
 public:
  ConsulKeySource(Services& services, const std::string& cluster) : consul_(services.settings().consul(cluster)) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    return exchange(
        consul_.http(), references, [&](const Reference& key) { return consul_.request(key, "kv/" + key.path); },
        [&](const Reference& key, const net::Response& response) { return interpret(key, response); });
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    std::vector<ConsulClient::Resource> keys;
    for (const Reference& key : references) keys.push_back({"key", key.path});
    return consul_.check(keys);
  }

 private:
  resolve::Answer interpret(const Reference& key, const net::Response& response) {
    if (ConsulClient::is_absence(response)) {
      throw Error({.summary = "no such key in Consul",
                   .detail = fmt::format("{} does not exist at {}", key.path, consul_.http().address()),
                   .hint = "write it with 'consul kv put', or give a default with try(..., DEFAULT)",
                   .cause = Cause::kAbsent});
    }
    if (!response.ok()) throw Error(consul_.failure(response, fmt::format("key \"{}\"", key.path)));
    const Value entries = formats::parse_json(response.body);
    if (entries.items().size() != 1 || !entries.items().front()["Key"].is_text()) {
      throw Error({.summary = "it is not one key"});
    }
    return {decoded(entries.items().front()["Value"])};
  }

  ConsulClient consul_;
};

Value consul_key(const call::Call& call) {
  return read_consul_key(
      call, Options(call, {"datacenter", "cluster", "watch"}).reference("consul_key", path_argument(call)));
}

}  // namespace

Kind consul_key_kind() {
  return {{.signature = "consul_key(key: string, options?: object) -> string",
           .doc = "The value of a Consul key. It is secret if the key names a credential or matches `secret_keys`. "
                  "Options: `datacenter`, `cluster`, `watch`.",
           .example = {R"(consul_key("web/count"))"},
           .run = consul_key,
           .marking = call::Marking::kPublicAnswer},
          Shape::kText,
          open<ConsulKeySource>};
}

}  // namespace inlay::sources
