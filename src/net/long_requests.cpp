#include "net/long_requests.h"

#include <poll.h>

#include <algorithm>
#include <list>

#include "net/transfer.h"

namespace inlay::net {

struct LongRequests::State {
  struct Running {
    std::string name;
    Connection connection;
    Request request;
    LongRequests::End end;
    std::optional<Transfer> transfer;
  };

  /// Null until the first request, so that libcurl is not loaded for nothing.
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{nullptr, nullptr};
  std::list<Running> running;

  std::vector<Ended> advance() {
    std::vector<Ended> ended;
    const auto finish = [&](std::list<Running>::iterator one, CURLcode code) {
      ended.push_back({std::move(one->name), one->transfer->finish(code)});
      return running.erase(one);
    };
    int count = 0;
    curl().multi_perform(multi.get(), &count);
    while (const CURLMsg* message = curl().multi_info_read(multi.get(), &count)) {
      const auto is_its = [&](const Running& one) { return one.transfer->handle() == message->easy_handle; };
      finish(std::ranges::find_if(running, is_its), message->data.result);
    }
    for (auto one = running.begin(); one != running.end();) {
      const bool is_enough = one->end == End::kWithFirstLine && one->transfer->has_line();
      one = is_enough ? finish(one, CURLE_OK) : std::next(one);
    }
    return ended;
  }
};

LongRequests::LongRequests() : state_(std::make_unique<State>()) {}

LongRequests::~LongRequests() = default;

void LongRequests::start(std::string name, Connection connection, Request request, End end) {
  if (!state_->multi) state_->multi = {curl().multi_init(), curl().multi_cleanup};
  if (!state_->multi) throw std::bad_alloc();
  std::list<State::Running> added;
  State::Running& one = added.emplace_back(std::move(name), std::move(connection), std::move(request), end);
  Destination destination = parse_address(one.connection.address);
  destination.url.path += one.request.path;
  one.transfer.emplace(state_->multi.get(), one.connection, destination, one.request);
  state_->running.splice(state_->running.end(), added);
}

std::vector<LongRequests::Ended> LongRequests::wait(std::span<const int> descriptors,
                                                    std::chrono::milliseconds longest) {
  const int timeout = static_cast<int>(std::clamp<int64_t>(longest.count(), 0, INT_MAX));
  if (!state_->multi) {
    std::vector<pollfd> polled;
    polled.reserve(descriptors.size());
    for (const int descriptor : descriptors) polled.push_back({descriptor, POLLIN, 0});
    ::poll(polled.data(), polled.size(), timeout);
    return {};
  }
  if (std::vector<Ended> ended = state_->advance(); !ended.empty()) return ended;
  std::vector<curl_waitfd> polled;
  polled.reserve(descriptors.size());
  for (const int descriptor : descriptors) polled.push_back({descriptor, CURL_WAIT_POLLIN, 0});
  curl().multi_poll(state_->multi.get(), polled.data(), static_cast<unsigned>(polled.size()), timeout, nullptr);
  return state_->advance();
}

}  // namespace inlay::net
