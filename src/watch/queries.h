#pragma once
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "net/net.h"
#include "sources/watch_query.h"
#include "watch/answers.h"

namespace inlay::watch {

class Log;

/// Asks each kind of source for the queries that tell of changes to its references.
class QueryPlanner {
 public:
  explicit QueryPlanner(sources::Services& services) : services_(services) {}

  /// `references` are in order. Those whose source cannot wait, or has faulty settings, get no query.
  std::vector<sources::WatchQuery> plan(std::span<const Reference> references);
  /// Has the next plan read token files and run login plugins again.
  void forget_credentials() { clients_.clear(); }

 private:
  sources::Services& services_;
  std::map<std::pair<const sources::Service*, std::string>, std::unique_ptr<sources::ServiceClient>> clients_;
};

/// One query, asked again and again, each time for what came after the last answer.
class RepeatedQuery {
 public:
  /// A query with no references is no longer wanted, and only waits for its last answer.
  sources::WatchQuery query;

  /// When to ask next, which is `kNever` while a request is under way.
  Time due() const { return due_; }
  void start(const std::string& name, net::LongRequests& requests);
  /// Reads a response. After a failure it names one reference, whose reading tells what is wrong.
  std::vector<PossibleChange> take(const net::HttpResponse& response, const Answers& answers);

  /// Whether the query can be relied on to tell of every change.
  bool works() const { return works_ && query.sees_every_change; }

 private:
  std::vector<PossibleChange> changes_in(const sources::WatchReply& reply, const Answers& answers);

  std::string position_;
  std::optional<size_t> digest_;
  Time started_;
  Time due_;
  BackOff back_off_;
  bool works_ = true;
};

/// Waits for servers to tell of changes. It never breaks a query off, since Consul would still count its connection.
class OpenQueries {
 public:
  struct Result {
    std::vector<PossibleChange> changes;
    /// Whether `keep_open` should be called again, with credentials that are read anew.
    bool wants_new_queries = false;
  };

  explicit OpenQueries(Log& log) : log_(log) {}

  /// Keeps these queries open from now on, at most `most` to a server.
  void keep_open(std::vector<sources::WatchQuery> queries, size_t most);
  /// Whether a change to `reference` would be heard of. All other references must be polled.
  bool covers(const Reference& reference) const;
  size_t size() const { return by_name_.size(); }

  /// Sleeps until a server answers, one of `descriptors` can be read, or `deadline` has come. It may wake sooner.
  Result wait(std::span<const int> descriptors, Time deadline, const Answers& answers);

 private:
  Log& log_;
  net::LongRequests requests_;
  std::map<std::string, RepeatedQuery> by_name_;
  std::map<Reference, const RepeatedQuery*> by_reference_;
};

}  // namespace inlay::watch
