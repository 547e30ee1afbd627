#pragma once
#include <optional>
#include <string>
#include <vector>

#include "sources/watch_query.h"
#include "watch/planner/messages.h"

namespace inlay::watch {

/// Reads the responses to one query, each of which is for what came after the one before.
class QueryReader {
 public:
  /// Whether the next request waits for a change. The first one asks for the present state.
  bool waits() const { return !position_.empty(); }
  net::HttpRequest next_request(const sources::WatchQuery& query, std::chrono::seconds longest_wait) const;
  /// Gives what may have changed. Throws if the query failed. Its references are in the order of their paths.
  std::vector<PossibleChange> take(const sources::WatchQuery& query, const net::HttpResponse& response);

 private:
  struct ListedItem {
    size_t digest;
    std::string path;
  };

  std::vector<PossibleChange> take_listing(const sources::WatchQuery& query, std::string_view listing);

  std::string position_;
  std::optional<size_t> digest_;
  /// The items of the last listing, so that only those which differ need be parsed.
  std::optional<std::vector<ListedItem>> items_;
};

}  // namespace inlay::watch
