#include "watch/feed.h"

#include <charconv>

#include "formats/json.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::watch {
namespace {

constexpr std::chrono::seconds kWait(60);
/// Consul adds up to a sixteenth to a wait.
constexpr std::chrono::seconds kGrace(15);
/// A query for an absent key wakes for every write to the store.
constexpr std::chrono::milliseconds kFruitlessPause(100);

uint64_t number_in(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

uint64_t index_of(const net::Response& response) {
  for (const char* name : {"x-consul-index", "x-nomad-index"}) {
    const auto header = response.headers.find(name);
    if (header != response.headers.end() && (response.ok() || response.status == 404)) return number_in(header->second);
  }
  throw Error({.summary = "not the answer to a blocking query"});
}

std::vector<Suspect> all_of(const Query& query) {
  std::vector<Suspect> suspects;
  suspects.reserve(query.references.size());
  for (const Reference& reference : query.references) suspects.push_back({reference});
  return suspects;
}

/// A key that is not listed may be absent or forbidden: reading it tells which.
std::vector<Suspect> keys_that_differ(const Query& query, Time asked, const net::Response& response,
                                      const Answers& answers) {
  const Value listing = response.ok() ? formats::parse_json(response.body) : Value();
  std::map<std::string_view, const Value*> listed;
  for (const Value& entry : items_or_none(listing)) listed[entry["Key"].as_text()] = &entry["Value"];
  std::vector<Suspect> keys;
  for (const Reference& key : query.references) {
    const Value* held = answers.value(key);
    if (const auto entry = listed.find(key.path); entry != listed.end()) {
      const Value now = sources::decoded(*entry->second);
      if (held == nullptr || !same_data(*held, now)) keys.push_back({key, now, asked});
    } else if (held != nullptr) {
      keys.push_back({key});
    }
  }
  return keys;
}

}  // namespace

void Feed::start(const std::string& name, net::LongRequests& requests) {
  net::Connection connection = query.connection;
  net::Request request = query.request;
  auto end = net::LongRequests::End::kWithBody;
  if (!position_.empty()) {
    connection.timeout = kWait + kGrace;
    request.path += request.path.find('?') == std::string::npos ? '?' : '&';
    if (query.kind == Query::Kind::kKubernetes) {
      request.path +=
          fmt::format("watch=1&resourceVersion={}&timeoutSeconds={}", net::escape(position_), kWait.count());
      end = net::LongRequests::End::kWithFirstLine;
    } else {
      request.path += fmt::format("index={}&wait={}s", position_, kWait.count());
    }
  }
  started_ = Clock::now();
  try {
    requests.start(name, std::move(connection), std::move(request), end);
    due_ = kNever;
  } catch (const Error&) {
    works_ = false;  // Reading its references meets the same fault, and reports it.
    due_ = started_ + back_off_.next();
  }
}

std::vector<Suspect> Feed::take(const net::Response& response, const Answers& answers) {
  const bool waited = !position_.empty();
  try {
    std::vector<Suspect> suspects =
        query.kind == Query::Kind::kKubernetes ? take_kubernetes(response) : take_blocking(response, answers);
    if (waited) back_off_ = {};
    works_ = true;
    due_ = waited && suspects.empty() ? started_ + kFruitlessPause : started_;
    return suspects;
  } catch (const Error&) {
    position_.clear();
    body_hash_.reset();
    works_ = false;
    due_ = Clock::now() + back_off_.next();
    return {Suspect{query.references.front()}};
  }
}

std::vector<Suspect> Feed::take_blocking(const net::Response& response, const Answers& answers) {
  // An index falls when a snapshot is restored, and 0 would never block.
  const uint64_t index = std::max<uint64_t>(index_of(response), 1);
  position_ = index < number_in(position_) ? "" : std::to_string(index);
  if (query.kind == Query::Kind::kConsulKeys) return keys_that_differ(query, started_, response, answers);
  // An entry that the token may not read changes only the header.
  const size_t hash = std::hash<std::string>()(response.body) + (sources::ConsulClient::is_filtered(response) ? 1 : 0);
  return std::exchange(body_hash_, hash) == hash ? std::vector<Suspect>() : all_of(query);
}

std::vector<Suspect> Feed::take_kubernetes(const net::Response& response) {
  if (!response.ok()) throw Error({.summary = "the watch failed"});
  if (position_.empty()) {
    position_ = formats::parse_json(response.body)["metadata"]["resourceVersion"].as_text();
    return all_of(query);
  }
  if (response.body.empty()) return {};
  const Value event = formats::parse_json(std::string_view(response.body).substr(0, response.body.find('\n')));
  if (event["type"].as_text() == "ERROR") throw Error({.summary = "the resource version is too old"});
  position_ = event["object"]["metadata"]["resourceVersion"].as_text();
  return all_of(query);
}

}  // namespace inlay::watch
