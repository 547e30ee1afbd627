#include "formats/json.h"
#include "sources/consul_client.h"
#include "sources/consul_secrecy.h"
#include "sources/exchange.h"
#include "sources/kind.h"
#include "sources/services.h"
#include "sources/source_call.h"

namespace inlay::sources {
namespace {

class ConsulTreeSource final : public resolve::Source {
 public:
  ConsulTreeSource(Services& services, const std::string& cluster) : consul_(services.settings().consul(cluster)) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    std::vector<resolve::Result> results = exchange(
        consul_.http(), references,
        [&](const Reference& tree) { return consul_.request(tree, "kv/" + folder(tree), {{"recurse", "true"}}); },
        [&](const Reference& tree, const net::Response& response) { return interpret(tree, response); });
    // An older Consul does not say that it filtered, so a forbidden tree looks absent. A plain read tells them apart.
    for (size_t i = 0; i < references.size(); ++i) {
      const auto* failure = std::get_if<Diagnostic>(&results[i]);
      if (failure == nullptr || failure->cause != Cause::kAbsent) continue;
      const net::Response probe = consul_.http().send(consul_.request(references[i], "kv/" + folder(references[i])));
      if (!probe.ok() && !ConsulClient::is_absence(probe)) results[i] = consul_.failure(probe, describe(references[i]));
    }
    return results;
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    std::vector<ConsulClient::Resource> keys;
    for (const Reference& tree : references) keys.push_back({"key", folder(tree)});
    return consul_.check(keys);
  }

 private:
  static std::string folder(const Reference& tree) { return tree.path + "/"; }
  static std::string describe(const Reference& tree) { return fmt::format("prefix \"{}\"", folder(tree)); }

  resolve::Answer interpret(const Reference& tree, const net::Response& response) {
    consul_.expect_whole(tree, response, describe(tree));
    if (ConsulClient::is_absence(response)) {
      throw Error({.summary = "no such prefix in Consul",
                   .detail = fmt::format("no key begins with {} at {}", folder(tree), consul_.http().address()),
                   .hint = "if it may be empty, write try(consul_tree(...), {})",
                   .cause = Cause::kAbsent});
    }
    if (!response.ok()) throw Error(consul_.failure(response, describe(tree)));
    const Value listing = formats::parse_json(response.body);
    if (listing.items().empty()) throw Error({.summary = "it lists no key"});
    const std::string prefix = folder(tree);
    std::vector<Entry> entries;
    for (const Value& entry : listing.items()) {
      const std::string& key = entry["Key"].as_text();
      if (!key.starts_with(prefix) || key.ends_with('/')) continue;
      entries.push_back({key.substr(prefix.size()), decoded(entry["Value"])});
    }
    return {Value::map(std::move(entries), MapKind::kMap, Type::string())};
  }

  ConsulClient consul_;
};

Value consul_tree(const call::Call& call) {
  const Options options(call, {"datacenter", "partial", "cluster", "watch"});
  return read_consul_tree(call, options.reference("consul_tree", path_argument(call)));
}

}  // namespace

Kind consul_tree_kind() {
  return {{.signature = "consul_tree(prefix: string, options?: object) -> map(string)",
           .doc = "Every Consul key below `prefix`, by the rest of its path. Each is secret or not as for "
                  "`consul_key`. Options: `datacenter`, `partial`, `cluster`, `watch`.",
           .example = {R"(consul_tree("web/env"))"},
           .run = consul_tree,
           .marking = call::Marking::kPublicAnswer},
          Shape::kTexts,
          open<ConsulTreeSource>};
}

}  // namespace inlay::sources
