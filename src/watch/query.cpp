#include "watch/query.h"

#include <algorithm>

#include "sources/exchange.h"
#include "sources/services.h"

namespace inlay::watch {
namespace {

/// Up to this many keys of a datacenter get a query each, which wakes for that key alone.
constexpr size_t kMostSingleKeys = 8;

std::string common_prefix(const std::string& a, const std::string& b) {
  const auto length = static_cast<size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  std::string prefix = a.substr(0, length);
  // A URL cannot end in the segment `.` or `..`.
  while (prefix.ends_with('.')) prefix.pop_back();
  return prefix;
}

void unless_misconfigured(FunctionRef<void()> step) {
  try {
    step();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): reading the references reports it
  }
}

}  // namespace

std::string Query::name() const {
  return fmt::format("{} {}{}", references.front().cluster, connection.address, request.path);
}

std::vector<Query> QueryPlanner::plan(std::span<const Reference> references) {
  std::map<std::pair<std::string, std::string>, std::vector<Reference>> keys_by_datacenter;
  for (const Reference& key : references) {
    if (key.source == "consul_key")
      keys_by_datacenter[{key.cluster, sources::parameter(key, "datacenter")}].push_back(key);
  }
  std::vector<Query> queries;
  for (const auto& group : keys_by_datacenter) unless_misconfigured([&] { add_keys(group.second, queries); });
  for (const Reference& reference : references) unless_misconfigured([&] { add(reference, queries); });
  return queries;
}

void QueryPlanner::forget_credentials() {
  consuls_.clear();
  kubernetes_.clear();
}

/// Many keys share a query for each top folder, on the longest prefix that they have there. None lists the whole store.
void QueryPlanner::add_keys(const std::vector<Reference>& keys, std::vector<Query>& queries) {
  std::map<std::string, std::vector<Reference>> groups;
  for (const Reference& key : keys) {
    const size_t slash = key.path.find('/');
    const size_t top = slash == std::string::npos ? 1 : slash + 1;
    groups[keys.size() <= kMostSingleKeys || key.path.starts_with('.') ? key.path : key.path.substr(0, top)].push_back(
        key);
  }
  for (auto& [top, group] : groups) {
    const bool is_one = group.size() == 1;
    const std::string path = is_one ? group.front().path : common_prefix(group.front().path, group.back().path);
    queries.push_back(
        consul_query(Query::Kind::kConsulKeys, std::move(group), "kv/" + path, {{"recurse", is_one ? "" : "true"}}));
  }
}

void QueryPlanner::add(const Reference& reference, std::vector<Query>& queries) {
  const auto& [source, path] = std::tie(reference.source, reference.path);
  if (source == "consul_tree") {
    queries.push_back(consul_query(Query::Kind::kBlocking, {reference}, "kv/" + path + "/", {{"recurse", "true"}}));
  } else if (source == "consul_service") {
    queries.push_back(
        consul_query(Query::Kind::kBlocking, {reference}, "health/service/" + path, {{"passing", "true"}}));
  } else if (source == "nomad_var") {
    queries.push_back(nomad_query(reference, "var/" + net::escape_path(path)));
  } else if (source == "nomad_service") {
    queries.push_back(nomad_query(reference, "service/" + net::escape(path)));
  } else if (source == "kubernetes_secret") {
    queries.push_back(kubernetes_query(reference));
  }
}

Query QueryPlanner::consul_query(Query::Kind kind, std::vector<Reference> references, const std::string& path,
                                 net::Query options) {
  const std::string cluster = references.front().cluster;
  if (!consuls_.contains(cluster)) consuls_.try_emplace(cluster, services_.settings().consul(cluster));
  sources::ConsulClient& consul = consuls_.at(cluster);
  net::Request request = consul.request(references.front(), path, std::move(options));
  return {kind, consul.http().connection(), std::move(request), std::move(references)};
}

Query QueryPlanner::nomad_query(const Reference& reference, const std::string& path) {
  sources::NomadClient& nomad = services_.nomad();
  net::Request request = nomad.request("GET", path, {{"namespace", sources::parameter(reference, "namespace")}});
  return {Query::Kind::kBlocking, nomad.http().connection(), std::move(request), {reference}};
}

Query QueryPlanner::kubernetes_query(const Reference& secret) {
  if (!kubernetes_.contains(secret.cluster)) {
    kubernetes_.emplace(secret.cluster, sources::find_kubernetes(services_.settings().kubernetes(secret.cluster)));
  }
  const sources::KubernetesAccess& access = kubernetes_.at(secret.cluster);
  const auto [name_space, name] = access.name_of(secret.path);
  const std::string selector = net::query_text({{"fieldSelector", "metadata.name=" + name}});
  const std::string path = fmt::format("/api/v1/namespaces/{}/secrets{}", net::escape(name_space), selector);
  return {Query::Kind::kKubernetes, access.connection, {.path = path, .headers = access.headers}, {secret}};
}

}  // namespace inlay::watch
