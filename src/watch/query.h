#pragma once
#include <map>
#include <span>
#include <string>
#include <vector>

#include "net/http.h"
#include "sources/consul_client.h"
#include "sources/kubeconfig.h"
#include "value/reference.h"

namespace inlay::sources {
class Services;
}

namespace inlay::watch {

/// A request that a server answers when one of some references may have changed.
struct Query {
  enum class Kind {
    kConsulKeys,  ///< A blocking query that lists keys with their values.
    kBlocking,    ///< Any other of Consul or Nomad.
    kKubernetes,  ///< A list of one Secret, and then a watch.
  };

  Kind kind;
  net::Connection connection;
  /// Without what says how long to wait, and for what.
  net::Request request;
  std::vector<Reference> references;

  /// The same for two queries that ask the same.
  std::string name() const;
};

/// Covers references with few queries, since Consul and Nomad allow an address few connections.
class QueryPlanner {
 public:
  explicit QueryPlanner(sources::Services& services) : services_(services) {}

  /// `references` are in order. Those whose source cannot wait, or has faulty settings, are left out.
  std::vector<Query> plan(std::span<const Reference> references);
  /// Has the next plan read token files and run login plugins again.
  void forget_credentials();

 private:
  void add_keys(const std::vector<Reference>& keys, std::vector<Query>& queries);
  void add(const Reference& reference, std::vector<Query>& queries);
  Query consul_query(Query::Kind kind, std::vector<Reference> references, const std::string& path, net::Query options);
  Query nomad_query(const Reference& reference, const std::string& path);
  Query kubernetes_query(const Reference& secret);

  sources::Services& services_;
  std::map<std::string, sources::ConsulClient> consuls_;
  std::map<std::string, sources::KubernetesAccess> kubernetes_;
};

}  // namespace inlay::watch
