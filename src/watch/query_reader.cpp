#include "watch/query_reader.h"

#include <algorithm>
#include <map>

#include "base/functional.h"
#include "base/strings.h"
#include "formats/json.h"

namespace inlay::watch {
namespace {

/// Gives the place of the quote that ends the JSON string which starts at `start`.
size_t end_of_string(std::string_view json, size_t start) {
  for (size_t at = json.find('"', start + 1); at != std::string_view::npos; at = json.find('"', at + 1)) {
    if ((at - json.find_last_not_of('\\', at - 1)) % 2 == 1) return at;
  }
  return json.size();
}

/// Cuts a JSON list of objects into the texts of those objects, far quicker than it could be parsed.
std::vector<std::string_view> objects_of(std::string_view json) {
  std::vector<std::string_view> objects;
  size_t depth = 0;
  size_t start = 0;
  for (size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '"') {
      at = end_of_string(json, at);
    } else if (json[at] == '{' && depth++ == 0) {
      start = at;
    } else if (json[at] == '}' && --depth == 0) {
      objects.push_back(json.substr(start, at + 1 - start));
    }
  }
  const bool is_list = depth == 0 && trim(json).starts_with('[') && trim(json).ends_with(']');
  if (!is_list) throw Error({.summary = "not the answer to a blocking query"});
  return objects;
}

}  // namespace

net::HttpRequest QueryReader::next_request(const sources::WatchQuery& query, std::chrono::seconds longest_wait) const {
  net::HttpRequest request = query.request;
  if (!waits()) return request;
  request.path += request.path.find('?') == std::string::npos ? '?' : '&';
  request.path += query.protocol->wait_beyond(position_, longest_wait);
  request.end = query.protocol->end;
  return request;
}

std::vector<PossibleChange> QueryReader::take(const sources::WatchQuery& query, const net::HttpResponse& response) {
  const sources::WatchReply reply = query.protocol->read(query, response, position_);
  position_ = reply.position;
  if (std::exchange(digest_, reply.digest) == reply.digest) return {};
  if (query.protocol->listed_value != nullptr)
    return take_listing(query, response.ok() ? std::string_view(response.body) : "[]");
  return vector_of<PossibleChange>(query.references, [](const Reference& one) { return PossibleChange{one}; });
}

std::vector<PossibleChange> QueryReader::take_listing(const sources::WatchQuery& query, std::string_view listing) {
  std::map<std::string, Value> changed;
  if (!items_) {
    for (const Reference& reference : query.references) changed[reference.path] = Value();
    items_.emplace();
  }
  const std::vector<std::string_view> texts = objects_of(listing);
  const auto digests = vector_of<size_t>(texts, std::hash<std::string_view>());

  // The server keeps its order, so the changes lie between the items that both listings start and end with.
  std::vector<ListedItem>& items = *items_;
  const auto is_same = [](const ListedItem& item, size_t digest) { return item.digest == digest; };
  const auto [old_begin, new_begin] =
      std::mismatch(items.begin(), items.end(), digests.begin(), digests.end(), is_same);
  const auto [old_end, new_end] = std::mismatch(items.rbegin(), std::reverse_iterator(old_begin), digests.rbegin(),
                                                std::reverse_iterator(new_begin), is_same);
  std::map<size_t, std::string> gone;
  for (auto item = old_begin; item != old_end.base(); ++item) gone[item->digest] = std::move(item->path);
  std::vector<ListedItem> between;
  for (auto digest = new_begin; digest != new_end.base(); ++digest) {
    if (auto kept = gone.extract(*digest)) {
      between.push_back({*digest, std::move(kept.mapped())});
      continue;
    }
    Entry listed =
        query.protocol->listed_value(formats::parse_json(texts[static_cast<size_t>(digest - digests.begin())]));
    changed[listed.key] = std::move(listed.value);
    between.push_back({*digest, std::move(listed.key)});
  }
  for (auto& [digest, path] : gone) changed.try_emplace(std::move(path));
  items.insert(items.erase(old_begin, old_end.base()), between.begin(), between.end());

  std::vector<PossibleChange> changes;
  for (const auto& [path, value] : changed) {
    for (const Reference& reference : std::ranges::equal_range(query.references, path, {}, &Reference::path)) {
      changes.push_back({reference, value});
    }
  }
  return changes;
}

}  // namespace inlay::watch
