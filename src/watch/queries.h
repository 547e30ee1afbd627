#pragma once
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sources/sources.h"
#include "sources/watch_query.h"
#include "watch/clock.h"
#include "watch/planner/planner.h"
#include "watch/workers.h"

namespace inlay::watch {

class Log;

/// The clients through which queries are made. They belong to one reading of the configuration.
using QueryClients = std::map<SourceName, std::unique_ptr<sources::ServiceClient>>;

/// Waits for servers to tell of changes, with a job for each query. It never breaks a query off, since Consul would
/// still count its connection.
class Queries {
 public:
  Queries(WatchPlanner& planner, ForwardClock& clock, Workers& workers, Log& log, uint64_t seed)
      : planner_(planner), clock_(clock), workers_(workers), log_(log), chance_(seed) {}

  /// Carries the action out, with at most `most` queries to a server. It pauses if the service has to log in.
  void subscribe(const Subscribe& asked, sources::Services& services, QueryClients& clients, size_t most);
  size_t size() const { return open_.size(); }

 private:
  /// Two queries that ask the same have the same name.
  using Name = std::pair<SourceName, std::string>;

  struct OpenQuery {
    /// A query with no references is no longer wanted, and only waits for its last answer.
    sources::WatchQuery query;
    bool works = true;
  };

  /// The failures of one query since it last waited in peace.
  struct Failures {
    size_t in_a_row = 0;
    Retries refusals;
  };

  std::map<Name, sources::WatchQuery> make_queries(const Subscribe& asked, sources::Services& services,
                                                   QueryClients& clients);
  void replace(OpenQuery& open, sources::WatchQuery query);
  /// Asks again and again, for as long as the query is wanted.
  void follow(const Name& name);
  /// Gives the time of the next try.
  Time take_failure(const SourceName& source, OpenQuery& open, int status, Failures& failures);
  void set_works(OpenQuery& open, bool works);

  template <typename Event>
  void tell(const Event& event) {
    planner_.take(event, clock_.now());
    workers_.wake();
  }

  WatchPlanner& planner_;
  ForwardClock& clock_;
  Workers& workers_;
  Log& log_;
  PlanClock chance_;
  std::map<Name, OpenQuery> open_;
  /// The sources whose credentials a server has refused, and which therefore need a new client.
  std::set<SourceName> refused_;
};

}  // namespace inlay::watch
