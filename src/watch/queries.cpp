#include "watch/queries.h"

#include <algorithm>
#include <optional>

#include "base/functional.h"
#include "base/trace.h"
#include "base/turn.h"
#include "watch/log.h"
#include "watch/query_reader.h"

namespace inlay::watch {
namespace {

constexpr std::chrono::seconds kWait(60);
/// Consul adds up to a sixteenth to a wait.
constexpr std::chrono::seconds kGrace(15);
/// A query for an absent key wakes for every write to the store, so one that brought no change pauses.
constexpr std::chrono::milliseconds kFruitlessPause(100);
/// A server that goes away fails the queries of a whole fleet at one moment. Each comes back at a random time within a
/// span, which doubles with every failure.
constexpr std::chrono::seconds kFirstSpan(2);
constexpr std::chrono::seconds kLongestSpan(30);

/// A query's failure has no retry of its own, and no redirect.
net::Connection for_waiting(net::Connection connection) {
  connection.timeout = kWait + kGrace;
  connection.max_retries = 0;
  connection.follow_redirects = false;
  connection.stays_connected = true;
  return connection;
}

}  // namespace

std::map<Queries::Name, sources::WatchQuery> Queries::make_queries(const Subscribe& asked, sources::Services& services,
                                                                   QueryClients& clients) {
  const sources::Kind& kind = *sources::find_kind(asked.source.first);
  std::unique_ptr<sources::ServiceClient>& client = clients[asked.source];
  if (refused_.erase(asked.source) > 0) client.reset();
  std::map<Name, sources::WatchQuery> by_name;
  if (asked.references.empty()) return by_name;
  try {
    if (!client) client = services.connect(*kind.service, asked.source.second);
    for (sources::WatchQuery& query : kind.watch(*client, asked.references)) {
      const std::vector<Reference> references = std::exchange(query.references, {});
      query.connection = for_waiting(std::move(query.connection));
      const Name name(asked.source, query.connection.address + query.request.path);
      std::ranges::copy(references,
                        std::back_inserter(by_name.try_emplace(name, std::move(query)).first->second.references));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the references are polled, which reports it
  }
  for (auto& [name, query] : by_name) {
    if (!std::ranges::is_sorted(query.references, ByAnswer())) std::ranges::sort(query.references, ByAnswer());
  }
  return by_name;
}

void Queries::subscribe(const Subscribe& asked, sources::Services& services, QueryClients& clients, size_t most) {
  std::map<Name, sources::WatchQuery> wanted = make_queries(asked, services, clients);
  tell(CoverageChanged{asked.references, false});
  std::map<std::string, size_t> to_server;
  for (auto& [name, open] : open_) {
    ++to_server[open.query.connection.address];
    if (name.first == asked.source && !wanted.contains(name)) open.query.references.clear();
  }
  for (auto& [name, query] : wanted) {
    if (const auto known = open_.find(name); known != open_.end()) {
      replace(known->second, std::move(query));
    } else if (to_server[query.connection.address]++ < most) {
      set_works(open_[name] = {std::move(query)}, true);
      workers_.start([this, own = name] { follow(own); });
    } else {
      log_.warn_once({.summary = "there is more to watch than max_queries allows, so the rest is polled",
                      .hint = "raise max_queries in the watch block, or shorten poll"});
    }
  }
  tell(Subscribed{asked.source});
}

/// A reference that joins a query may have changed since it was read, and the query has gone past that.
void Queries::replace(OpenQuery& open, sources::WatchQuery query) {
  ChangesHeard joined;
  for (const Reference& reference : query.references) {
    if (!std::ranges::binary_search(open.query.references, reference, ByAnswer()))
      joined.changes.push_back({reference});
  }
  open.query = std::move(query);
  set_works(open, open.works);
  tell(joined);
}

void Queries::set_works(OpenQuery& open, bool works) {
  open.works = works;
  tell(CoverageChanged{open.query.references, works && open.query.sees_every_change});
}

void Queries::follow(const Name& name) {
  OpenQuery& open = open_.at(name);
  QueryReader reader;
  Failures failures;
  std::optional<net::Client> client;
  net::Connection connected;
  for (Time next = Time(); !open.query.references.empty() && !is_interrupted(); pause_for(next - clock_.now())) {
    const Time asked = clock_.now();
    const bool waits = reader.waits();
    net::HttpResponse response;
    try {
      if (!client || connected != open.query.connection) client.emplace(connected = open.query.connection);
      const Override withholding(trace_withholds_paths,
                                 trace_output != nullptr && resolve::trace_must_withhold(open.query.references));
      response = client->send(reader.next_request(open.query, kWait));
      const ChangesHeard heard{reader.take(open.query, response), asked};
      if (!open.works) set_works(open, true);
      if (!heard.changes.empty()) tell(heard);
      if (waits) failures = {};
      next = waits && heard.changes.empty() ? asked + kFruitlessPause : asked;
    } catch (const Error&) {
      reader = {};
      next = take_failure(name.first, open, response.status, failures);
    }
  }
  tell(QueryLost{name.first});
  open_.erase(name);
}

Time Queries::take_failure(const SourceName& source, OpenQuery& open, int status, Failures& failures) {
  chance_.now = clock_.now();
  if (open.query.references.empty()) return chance_.now;
  if (open.works) set_works(open, false);
  const bool is_away = status == 0 || status == 429 || status >= 500;
  if (is_away) tell(ServerAway{open.query.references});
  // Reading a reference tells what is wrong. After a server's going, that too must not be done by all at once.
  if (++failures.in_a_row > 1 || !is_away) tell(ChangesHeard{{{open.query.references.front()}}});
  if (status == 401 || status == 403) {
    refused_.insert(source);
    tell(QueryLost{source});
  }
  const sources::WatchProtocol& protocol = *open.query.protocol;
  if (status == 403 && !protocol.forbidden_summary.view().empty()) {
    log_.warn_once({.summary = protocol.forbidden_summary, .hint = protocol.forbidden_hint});
  }
  if (!is_away) return failures.refusals.next(chance_);
  const Duration span =
      std::min<Duration>(kFirstSpan * (1U << std::min<size_t>(failures.in_a_row - 1, 4)), kLongestSpan);
  return chance_.now + chance_.between(span / 10, span);
}

}  // namespace inlay::watch
