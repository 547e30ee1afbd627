#include "watch/lookout.h"

#include <algorithm>

#include "watch/log.h"

namespace inlay::watch {

void Lookout::follow(std::vector<Query> queries, size_t most) {
  feed_of_.clear();
  for (auto& [name, feed] : feeds_) feed.query.references.clear();
  std::set<std::string> wanted;
  for (const Query& query : queries) wanted.insert(query.name());
  std::erase_if(feeds_, [&](const auto& feed) { return feed.second.due() != kNever && !wanted.contains(feed.first); });

  std::map<std::string, size_t> open;
  for (const auto& [name, feed] : feeds_) ++open[feed.query.connection.address];
  for (Query& query : queries) {
    const std::string name = query.name();
    if (!feeds_.contains(name) && open[query.connection.address]++ >= most) {
      log_.warn_once({.summary = "there is more to watch than max_queries allows, so the rest is polled",
                      .hint = "raise max_queries in the watch block, or shorten poll"});
      continue;
    }
    Feed& feed = feeds_[name];
    for (const Reference& reference : query.references) feed_of_[reference] = &feed;
    query.references.insert(query.references.end(), feed.query.references.begin(), feed.query.references.end());
    feed.query = std::move(query);
  }
}

bool Lookout::covers(const Reference& reference) const {
  // No query of Nomad wakes for the result of a check.
  if (reference.source == "nomad_service") return false;
  const auto feed = feed_of_.find(reference);
  return feed != feed_of_.end() && feed->second->works();
}

Lookout::News Lookout::wait(std::span<const int> descriptors, Time deadline, const Answers& answers) {
  for (auto& [name, feed] : feeds_) {
    if (feed.due() <= Clock::now()) feed.start(name, requests_);
    deadline = std::min(deadline, feed.due());
  }
  News news;
  const auto longest = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  for (const auto& [name, response] : requests_.wait(descriptors, longest)) {
    Feed& feed = feeds_.at(name);
    if (feed.query.references.empty()) {
      feeds_.erase(name);
      news.wants_new_queries = true;
      continue;
    }
    for (Suspect& suspect : feed.take(response, answers)) news.suspects.push_back(std::move(suspect));
    if (response.status == 401 || response.status == 403) news.wants_new_queries = true;
    if (response.status == 403 && feed.query.kind == Query::Kind::kKubernetes) {
      log_.warn_once({.summary = "Kubernetes does not let inlay watch a Secret, so it is polled",
                      .hint = "add the verbs list and watch to the Role"});
    }
  }
  return news;
}

}  // namespace inlay::watch
