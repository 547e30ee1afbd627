// `consul_key()` and `consul_tree()`. The raw view of a tree is Consul's listing. In consul-template's spelling, the
// path of a tree is a plain prefix, to which no slash is added. With the parameter `keys`, only the names of a tree are
// read, and each value is empty.
#include <algorithm>
#include <functional>
#include <map>

#include "base/credential_name.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "sources/cluster_read.h"
#include "sources/consul/consul.h"
#include "sources/exchange.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// Up to this many keys of a datacenter get a query each, which wakes for that key alone.
constexpr size_t kMostSingleKeys = 8;

std::string tree_prefix(const Reference& tree) {
  return tree.spelling == PathSpelling::kInlay ? tree.path + "/" : tree.path;
}
bool is_names_only(const Reference& tree) { return tree.params.contains("keys"); }
std::string describe_tree(const Reference& tree) { return fmt::format("prefix \"{}\"", tree_prefix(tree)); }

resolve::SourceAnswer key_answer(ConsulClient& consul, const Reference& key, const net::HttpResponse& response) {
  if (ConsulClient::is_absence(response)) {
    throw Error(absent_at(consul.http(), "no such key in Consul", key.path + " does not exist",
                          "write it with 'consul kv put', or give a default with try(..., DEFAULT)"));
  }
  if (!response.ok()) throw Error(consul.failure(response, fmt::format("key \"{}\"", key.path)));
  const Value entries = formats::parse_json(response.body);
  if (entries.items().size() != 1 || !entries.items().front()["Key"].is_text()) {
    throw Error({.summary = "it is not one key"});
  }
  return {decoded(entries.items().front()["Value"])};
}

std::vector<resolve::Result> fetch_keys(ServiceClient& client, References keys) {
  auto& consul = client.as<ConsulClient>();
  return exchange(
      consul.http(), keys, [&](const Reference& key) { return consul.request(key, "kv/" + key.path); },
      std::bind_front(key_answer, std::ref(consul)));
}

resolve::SourceAnswer tree_answer(ConsulClient& consul, const Reference& tree, const net::HttpResponse& response) {
  const std::string prefix = tree_prefix(tree);
  consul.expect_whole(tree, response, describe_tree(tree));
  if (ConsulClient::is_absence(response)) {
    throw Error(absent_at(consul.http(), "no such prefix in Consul", "no key begins with " + prefix,
                          "if it may be empty, write try(consul_tree(...), {})"));
  }
  if (!response.ok()) throw Error(consul.failure(response, describe_tree(tree)));
  const Value listing = formats::parse_json(response.body);
  if (listing.items().empty()) throw Error({.summary = "it lists no key"});
  std::vector<Entry> entries;
  for (const Value& entry : listing.items()) {
    const std::string& key = (is_names_only(tree) ? entry : entry["Key"]).as_text();
    if (!key.starts_with(prefix) || key.ends_with('/')) continue;
    entries.push_back({key.substr(prefix.size()), is_names_only(tree) ? Value::text("") : decoded(entry["Value"])});
  }
  return {.value = Value::map(std::move(entries), MapKind::kMap, Type::string()), .raw = listing};
}

std::vector<resolve::Result> fetch_trees(ServiceClient& client, References trees) {
  auto& consul = client.as<ConsulClient>();
  std::vector<resolve::Result> results = exchange(
      consul.http(), trees,
      [&](const Reference& tree) {
        return consul.request(tree, "kv/" + tree_prefix(tree), {{is_names_only(tree) ? "keys" : "recurse", "true"}});
      },
      std::bind_front(tree_answer, std::ref(consul)));
  // An older Consul does not say that it filtered, so a forbidden tree looks absent. A plain read tells them apart.
  for (size_t i = 0; i < trees.size(); ++i) {
    const auto* failure = std::get_if<Diagnostic>(&results[i]);
    if (failure == nullptr || failure->cause != Cause::kAbsent) continue;
    const net::HttpResponse probe = consul.http().send(consul.request(trees[i], "kv/" + tree_prefix(trees[i])));
    if (!probe.ok() && !ConsulClient::is_absence(probe)) results[i] = consul.failure(probe, describe_tree(trees[i]));
  }
  return results;
}

bool is_tree(const Reference& reference) { return reference.source == kConsulTreeKind.function.name(); }

std::vector<resolve::ReadPermission> check_keys_or_trees(ServiceClient& client, References references) {
  std::vector<ConsulClient::Resource> keys;
  for (const Reference& one : references) keys.push_back({"key", is_tree(one) ? tree_prefix(one) : one.path});
  return client.as<ConsulClient>().check(keys);
}

Entry listed_key(const Value& item) { return {item["Key"].as_text(), decoded(item["Value"])}; }

constexpr WatchProtocol kKeyListingQuery = {
    .wait_beyond = wait_beyond_index,
    .read = [](const WatchQuery& query, const net::HttpResponse& response,
               const std::string& position) { return kConsulBlockingQuery.read(query, response, position); },
    .listed_value = listed_key};

std::string common_prefix(const std::string& a, const std::string& b) {
  const std::string prefix(a.begin(), std::ranges::mismatch(a, b).in1);
  return std::string(trim_end(prefix, "."));  // A URL cannot end in the segment `.` or `..`.
}

/// Consul allows an address few connections. So many keys share a query for each top folder, on the longest prefix that
/// they have there. No query lists the whole store.
std::vector<WatchQuery> watch_keys(ServiceClient& client, References keys) {
  std::map<std::string, size_t> in_datacenter;
  const auto place_of = [](const Reference& key) {
    return fmt::format("{}/{}/{}", parameter(key, "datacenter"), parameter(key, "partition"),
                       parameter(key, "namespace"));
  };
  for (const Reference& key : keys) ++in_datacenter[place_of(key)];
  std::map<std::pair<std::string, std::string>, std::vector<Reference>> groups;
  for (const Reference& key : keys) {
    const std::string datacenter = place_of(key);
    const size_t slash = key.path.find('/');
    const bool is_single = in_datacenter[datacenter] <= kMostSingleKeys || key.path.starts_with('.');
    groups[{datacenter, is_single ? key.path : key.path.substr(0, slash == std::string::npos ? 1 : slash + 1)}]
        .push_back(key);
  }
  std::vector<WatchQuery> queries;
  for (auto& [top, group] : groups) {
    const bool is_one = group.size() == 1;
    const std::string path = is_one ? group.front().path : common_prefix(group.front().path, group.back().path);
    queries.push_back(client.as<ConsulClient>().watch(std::move(group), "kv/" + path,
                                                      {{"recurse", is_one ? "" : "true"}}, kKeyListingQuery));
  }
  return queries;
}

WatchQuery watch_tree(ServiceClient& client, const Reference& tree) {
  return client.as<ConsulClient>().watch({tree}, "kv/" + tree_prefix(tree), {{"recurse", "true"}});
}

TemplateActions read_key_in_cluster(const std::string& variable, const Placeholder& hole) {
  if (hole.path.size() != (is_tree(hole.reference) ? 1 : 0))
    refuse_cluster_read(hole, "only the string of one key can be used");
  const std::string key = hole.path.empty() ? hole.reference.path : tree_prefix(hole.reference) + hole.path.front();
  return {
      fmt::format("{} = key {}", variable, quoted_with_option(hole, plain_name(hole, key, "@?"), "@", "datacenter"))};
}

std::string without_last_slash(std::string key) { return key.erase(trim_end(key, "/").size()); }

resolve::SourceAnswer mock_tree(const Reference& tree, const std::string& /*key*/, const Value& values) {
  static const Value unlocked =
      formats::parse_json(R"({"LockIndex": 0, "Flags": 0, "CreateIndex": 1, "ModifyIndex": 1})");
  std::vector<Value> listing;
  for (const Entry* entry : values.sorted_entries()) {
    const Value named =
        with_entry(unlocked, "Key", Value::text(fmt::format("{}/{}", trim_end(tree.path, "/"), entry->key)));
    listing.push_back(with_entry(named, "Value", Value::text(crypto::to_base64(text_or_empty(entry->value)))));
  }
  return {.value = Value::map({values.entries().begin(), values.entries().end()}, MapKind::kMap, Type::string()),
          .raw = Value::seq(std::move(listing))};
}

Value consul_key(const call::Call& call) {
  const Reference key = make_reference(call, kConsulKeyKind, path_argument(call));
  const Value value = read_by_name(call, key);
  return value.is_pending() ? value : value.marked(KeyMarker(call, key, call.list_settings())(key.path));
}

Value consul_tree(const call::Call& call) {
  const Reference tree = make_reference(call, kConsulTreeKind, path_argument(call));
  Value answer = read_by_name(call, tree);
  if (answer.is_pending()) return answer;
  const KeyMarker mark_of(call, tree, call.list_settings());
  const auto mark_of_member = [mark_of, prefix = tree_prefix(tree)](const std::string& name) {
    return mark_of(prefix + name);
  };
  if (answer.is_unknown()) {
    Unknown unread = answer.as_unknown();
    for (auto& piece : unread.pieces) {
      if (Placeholder* hole = std::get_if<Placeholder>(&piece)) hole->mark_of_member = mark_of_member;
    }
    return Value::unknown(std::move(unread));
  }
  std::vector<Entry> entries;
  entries.reserve(answer.entries().size());
  for (const auto& [name, value] : answer.entries()) entries.push_back({name, value.marked(mark_of_member(name))});
  return Value::map(std::move(entries), answer.map_kind(), answer.declared_type());
}

constexpr OptionRow kKeyOptions[] = {kDatacenterOption, kClusterOption, kWatchOption};
constexpr OptionRow kTreeOptions[] = {kDatacenterOption, kPartialOption, kClusterOption, kWatchOption};

}  // namespace

KeyMarker::KeyMarker(const call::Call& call, const Reference& reference, const call::ListSettings& settings)
    : globs_(settings ? settings(kConsulService.name, reference.cluster, "secret_keys") : std::vector<std::string>()),
      where_(call.where()),
      has_secret_argument_(std::ranges::any_of(call.arguments(), &Value::has_secret)) {}

Mark KeyMarker::operator()(const std::string& key) const {
  const auto matches = [&](const std::string& glob) { return glob_matches(std::string(trim_start(glob, "/")), key); };
  if (has_secret_argument_ || (!names_credential(key) && std::ranges::none_of(globs_, matches))) return {};
  return {Secrecy::kSecret, fmt::format("the secret Consul key \"{:.200}\"", key), where_};
}

const Kind kConsulKeyKind = {
    .function = {.signature = "consul_key(key: string, options?: object) -> string",
                 .doc =
                     "The value of a Consul key. It is secret if the key names a credential or matches `secret_keys`. "
                     "Options: `datacenter`, `cluster`, `watch`.",
                 .example = {R"(consul_key("web/count"))"},
                 .run = consul_key,
                 .marking = call::Marking::kPublicAnswer,
                 .known_as = "key keyOrDefault keyExists"},
    .service = &kConsulService,
    .options = kKeyOptions,
    .fetch = fetch_keys,
    .check = check_keys_or_trees,
    .watch = watch_keys,
    .cluster_read = read_key_in_cluster,
};

const Kind kConsulTreeKind = {
    .function = {.signature = "consul_tree(prefix: string, options?: object) -> map(string)",
                 .doc = "Every Consul key below `prefix`, by the rest of its path. Each is secret or not as for "
                        "`consul_key`. Options: `datacenter`, `partial`, `cluster`, `watch`.",
                 .example = {R"(consul_tree("web/env"))"},
                 .run = consul_tree,
                 .marking = call::Marking::kPublicAnswer,
                 .known_as = "tree ls safeTree safeLs"},
    .service = &kConsulService,
    .options = kTreeOptions,
    .fetch = fetch_trees,
    .check = check_keys_or_trees,
    .watch = watch_each<watch_tree>,
    .cluster_read = read_key_in_cluster,
    .mock = {AnswerShape::kTexts, mock_tree, without_last_slash},
};

}  // namespace inlay::sources
