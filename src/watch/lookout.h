#pragma once
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "watch/feed.h"

namespace inlay::watch {

class Log;

/// Waits for servers to tell of changes. It never breaks a query off, since Consul would still count its connection.
class Lookout {
 public:
  explicit Lookout(Log& log) : log_(log) {}

  /// Keeps up these queries from now on, at most `most` to a server.
  void follow(std::vector<Query> queries, size_t most);
  /// Whether a change to it would be heard of. All others must be polled.
  bool covers(const Reference& reference) const;
  size_t size() const { return feeds_.size(); }

  struct News {
    std::vector<Suspect> suspects;
    /// Whether `follow` should be called again, with credentials that are read anew.
    bool wants_new_queries = false;
  };

  /// Sleeps until there is news, one of `descriptors` can be read, or `deadline` has come; or less long.
  News wait(std::span<const int> descriptors, Time deadline, const Answers& answers);

 private:
  Log& log_;
  net::LongRequests requests_;
  std::map<std::string, Feed> feeds_;
  std::map<Reference, const Feed*> feed_of_;
};

}  // namespace inlay::watch
