#pragma once
#include <chrono>
#include <string>
#include <vector>

#include "net/net.h"
#include "sources/service.h"

/// How a service tells `watch` of changes, so that it need not poll.
namespace inlay::sources {

/// What one response to a query says.
struct WatchReply {
  /// The index or version that the next request waits beyond. An empty one asks for the present state.
  std::string position;
  /// A digest of the state. If it differs from the last one, every reference of the query is read again.
  size_t digest = 0;
};

/// How one kind of server is made to wait for a change.
struct WatchProtocol {
  /// Gives what to add to the query of a request, so that the server holds it until `position` is out of date.
  std::string (*wait_beyond)(const std::string& position, std::chrono::seconds longest);
  /// Reads the response to a request that was made from `position`. Throws if the query failed.
  WatchReply (*read)(const WatchQuery& query, const net::HttpResponse& response, const std::string& position);
  /// When a request that waits has its answer.
  net::ResponseEnd end = net::ResponseEnd::kWithBody;
  /// The warning, if there is one, for a server that forbids the query.
  Literal forbidden_summary;
  Literal forbidden_hint;
  /// For a response that is a JSON list of the values themselves, this gives the path and the value in one item. The
  /// items that have changed then take the place of the digest.
  Entry (*listed_value)(const Value& item) = nullptr;
};

/// A request that a server answers when one of some references may have changed.
struct WatchQuery {
  const WatchProtocol* protocol;
  net::Connection connection;
  /// The request for the present state, which does not wait.
  net::HttpRequest request;
  std::vector<Reference> references;
  /// False if some changes do not wake the query, so that its references must be polled as well.
  bool sees_every_change = true;
};

/// Serves as `Kind::watch` for a kind that has one query for each reference.
template <WatchQuery (*kQueryFor)(ServiceClient& client, const Reference& reference)>
std::vector<WatchQuery> watch_each(ServiceClient& client, References references) {
  std::vector<WatchQuery> queries;
  for (const Reference& reference : references) queries.push_back(kQueryFor(client, reference));
  return queries;
}

// The blocking queries of Consul and Nomad, which differ only in the header that holds the index.
std::string wait_beyond_index(const std::string& position, std::chrono::seconds longest);
WatchReply read_blocking_reply(const net::HttpResponse& response, const std::string& position, const char* header);

}  // namespace inlay::sources
