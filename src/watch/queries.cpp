#include "watch/queries.h"

#include <algorithm>
#include <set>

#include "base/functional.h"
#include "base/trace.h"
#include "watch/log.h"

namespace inlay::watch {
namespace {

constexpr std::chrono::seconds kWait(60);
/// Consul adds up to a sixteenth to a wait.
constexpr std::chrono::seconds kGrace(15);
/// A query for an absent key wakes for every write to the store, so one that brought no change pauses.
constexpr std::chrono::milliseconds kFruitlessPause(100);

/// Two queries that ask the same have the same name.
std::string name_of(const sources::WatchQuery& query) {
  return fmt::format("{} {}{}", query.references.front().cluster, query.connection.address, query.request.path);
}

}  // namespace

std::vector<sources::WatchQuery> QueryPlanner::plan(std::span<const Reference> references) {
  std::vector<sources::WatchQuery> queries;
  for (const auto& [name, batch] : by_source_and_cluster(references)) {
    const sources::Kind& kind = sources::kind_of(batch.front());
    if (kind.watch == nullptr) continue;
    try {
      std::unique_ptr<sources::ServiceClient>& client = clients_[{kind.service, name.second}];
      if (!client) client = services_.connect(*kind.service, name.second);
      std::ranges::move(kind.watch(*client, batch), std::back_inserter(queries));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): reading the references reports it
    }
  }
  return queries;
}

void RepeatedQuery::start(const std::string& name, net::LongRequests& requests) {
  net::Connection connection = query.connection;
  net::HttpRequest request = query.request;
  if (!position_.empty()) {
    connection.timeout = kWait + kGrace;
    request.path += request.path.find('?') == std::string::npos ? '?' : '&';
    request.path += query.protocol->wait_beyond(position_, kWait);
  }
  started_ = TimerClock::now();
  try {
    const Override withholding(trace_withholds_paths, resolve::trace_must_withhold(query.references));
    requests.start(name, std::move(connection), std::move(request),
                   position_.empty() ? net::LongRequests::End::kWithBody : query.protocol->end);
    due_ = kNever;
  } catch (const Error&) {
    works_ = false;  // Reading its references meets the same fault, and reports it.
    due_ = started_ + back_off_.next();
  }
}

std::vector<PossibleChange> RepeatedQuery::take(const net::HttpResponse& response, const Answers& answers) {
  const bool waited = !position_.empty();
  try {
    const sources::WatchReply reply = query.protocol->read(query, response, position_);
    position_ = reply.position;
    std::vector<PossibleChange> changes = changes_in(reply, answers);
    if (waited) back_off_ = {};
    works_ = true;
    due_ = waited && changes.empty() ? started_ + kFruitlessPause : started_;
    return changes;
  } catch (const Error&) {
    position_.clear();
    digest_.reset();
    works_ = false;
    due_ = TimerClock::now() + back_off_.next();
    return {PossibleChange{query.references.front()}};
  }
}

std::vector<PossibleChange> RepeatedQuery::changes_in(const sources::WatchReply& reply, const Answers& answers) {
  std::vector<PossibleChange> changes;
  if (reply.values.empty() && std::exchange(digest_, reply.digest) != reply.digest) {
    for (const Reference& reference : query.references) changes.push_back({reference});
  }
  for (size_t i = 0; i < reply.values.size(); ++i) {
    const Value* held = answers.value(query.references[i]);
    // A reference that is not listed may be absent or forbidden, and only reading it tells which.
    if (reply.values[i].is_null()) {
      if (held != nullptr) changes.push_back({query.references[i]});
    } else if (held == nullptr || !same_data(*held, reply.values[i])) {
      changes.push_back({query.references[i], reply.values[i], started_});
    }
  }
  return changes;
}

void OpenQueries::keep_open(std::vector<sources::WatchQuery> queries, size_t most) {
  by_reference_.clear();
  for (auto& [name, one] : by_name_) one.query.references.clear();
  std::set<std::string> wanted;
  for (const sources::WatchQuery& query : queries) wanted.insert(name_of(query));
  std::erase_if(by_name_, [&](const auto& one) { return one.second.due() != kNever && !wanted.contains(one.first); });

  std::map<std::string, size_t> open;
  for (const auto& [name, one] : by_name_) ++open[one.query.connection.address];
  for (sources::WatchQuery& query : queries) {
    const std::string name = name_of(query);
    if (!by_name_.contains(name) && open[query.connection.address]++ >= most) {
      log_.warn_once({.summary = "there is more to watch than max_queries allows, so the rest is polled",
                      .hint = "raise max_queries in the watch block, or shorten poll"});
      continue;
    }
    RepeatedQuery& one = by_name_[name];
    for (const Reference& reference : query.references) by_reference_[reference] = &one;
    query.references.insert(query.references.end(), one.query.references.begin(), one.query.references.end());
    one.query = std::move(query);
  }
}

bool OpenQueries::covers(const Reference& reference) const {
  const auto found = by_reference_.find(reference);
  return found != by_reference_.end() && found->second->works();
}

OpenQueries::Result OpenQueries::wait(std::span<const int> descriptors, Time deadline, const Answers& answers) {
  for (auto& [name, one] : by_name_) {
    if (one.due() <= TimerClock::now()) one.start(name, requests_);
    deadline = std::min(deadline, one.due());
  }
  Result result;
  const auto longest = std::chrono::ceil<std::chrono::milliseconds>(deadline - TimerClock::now());
  for (const auto& [name, response] : requests_.wait(descriptors, longest)) {
    RepeatedQuery& one = by_name_.at(name);
    if (one.query.references.empty()) {
      by_name_.erase(name);
      result.wants_new_queries = true;
      continue;
    }
    std::ranges::move(one.take(response, answers), std::back_inserter(result.changes));
    if (response.status == 401 || response.status == 403) result.wants_new_queries = true;
    const sources::WatchProtocol& protocol = *one.query.protocol;
    if (response.status == 403 && !protocol.forbidden_summary.view().empty()) {
      log_.warn_once({.summary = protocol.forbidden_summary, .hint = protocol.forbidden_hint});
    }
  }
  return result;
}

}  // namespace inlay::watch
