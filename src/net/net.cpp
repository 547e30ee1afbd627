#include "net/net.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <list>
#include <optional>

#include "base/error.h"
#include "base/strings.h"
#include "base/time.h"
#include "net/transfer.h"

namespace inlay::net {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr std::chrono::seconds kLongestBackOff(8);
constexpr int kMostRedirects = 5;
/// After a Vault leader steps down, its nodes redirect to one another for 10 seconds.
constexpr std::chrono::seconds kElectionTime(15);

milliseconds retry_after(const HttpResponse& response) {
  return std::chrono::seconds(number_from<uint32_t>(response.header("retry-after")).value_or(0));
}

bool may_repeat(const HttpRequest& request, CURLcode code, int status) {
  // A Vault node answers 412, before it acts, while it lacks a write that another node has.
  if (code == CURLE_COULDNT_CONNECT || status == 412 || status == 429) return true;
  if (request.repeat == Repeat::kNever) return false;
  static constexpr std::array kBroken = {CURLE_GOT_NOTHING,  CURLE_SEND_ERROR, CURLE_RECV_ERROR,
                                         CURLE_PARTIAL_FILE, CURLE_HTTP2,      CURLE_HTTP2_STREAM};
  static constexpr std::array kPassing = {500, 502, 503, 504};
  return std::ranges::count(kBroken, code) > 0 || std::ranges::count(kPassing, status) > 0;
}

bool is_redirect(const HttpRequest& request, const HttpResponse& response) {
  const bool keeps_method = response.status == 307 || response.status == 308;
  const bool moved = (response.status == 301 || response.status == 302) && request.method == "GET";
  return (keeps_method || moved) && response.headers.contains("location");
}

/// Gives where a redirect leads, or nothing if following it would expose the request.
std::optional<Endpoint> redirected(Endpoint from, const std::string& location) {
  if (location.starts_with('/') && !location.starts_with("//")) {
    from.url.path = location;
    return from;
  }
  const std::optional<Url> url = Url::parse(location);
  const bool was_protected = from.url.secure() || !from.socket.empty();
  if (!url || (was_protected && !url->secure())) return std::nullopt;
  return Endpoint{*url};
}

/// The requests of one call to `send_all`.
class RequestBatch {
 public:
  RequestBatch(CURLM* multi, const Connection& connection, const Endpoint& root, std::span<const HttpRequest> requests,
               FunctionRef<void(size_t, HttpResponse&&)> take)
      : multi_(multi), connection_(connection), root_(root), requests_(requests), take_(take) {}

  void run() {
    while (next_ < requests_.size() || !slots_.empty()) {
      admit();
      const milliseconds idle = start_those_due();
      int running = 0;
      curl().multi_perform(multi_, &running);
      if (collect() || slots_.empty()) continue;
      curl().multi_poll(multi_, nullptr, 0, static_cast<int>(idle.count()), nullptr);
    }
  }

 private:
  /// A request that is in flight, or waits for its next try.
  struct Slot {
    size_t index;
    Endpoint destination;
    std::optional<Transfer> transfer;
    steady_clock::time_point admitted = steady_clock::now();
    steady_clock::time_point due;
    int retries = 0;
    BackOff back_off{kLongestBackOff};
    int redirects = 0;
    size_t answered_at_last_try = 0;
  };

  Endpoint first_destination(size_t index) const {
    Endpoint destination = root_;
    destination.url.path += requests_[index].path;
    return destination;
  }

  void admit() {
    for (; next_ < requests_.size() && slots_.size() < connection_.max_in_flight; ++next_) {
      if (unreachable_) {
        take_(next_, {.failure = *unreachable_});
      } else {
        slots_.emplace_back(next_, first_destination(next_));
      }
    }
  }

  /// Starts the tries that are due, and gives the time until the next one is.
  milliseconds start_those_due() {
    const steady_clock::time_point now = steady_clock::now();
    steady_clock::duration idle = std::chrono::seconds(1);
    for (Slot& slot : slots_) {
      if (slot.transfer) continue;
      if (slot.due <= now) {
        slot.transfer.emplace(multi_, connection_, slot.destination, requests_[slot.index]);
      } else {
        idle = std::min(idle, slot.due - now);
      }
    }
    return std::chrono::ceil<milliseconds>(idle);
  }

  /// Deals with the transfers that have ended, and gives whether there was any.
  bool collect() {
    bool any = false;
    int queued = 0;
    while (const CURLMsg* message = curl().multi_info_read(multi_, &queued)) {
      any = true;
      const CURLcode code = message->data.result;
      const auto slot = std::ranges::find_if(
          slots_, [&](const Slot& s) { return s.transfer && s.transfer->handle() == message->easy_handle; });
      HttpResponse response = slot->transfer->finish(code);
      slot->transfer.reset();
      if (const auto asks_to_wait = requests_[slot->index].asks_to_wait; asks_to_wait && asks_to_wait(response))
        response.status = 429;
      if (follow(*slot, response) || retry(*slot, code, response)) continue;
      conclude(*slot, std::move(response));
      slots_.erase(slot);
    }
    return any;
  }

  /// Follows a redirect, and gives whether `slot` goes on. A redirect that is not followed turns `response` into a
  /// failure.
  bool follow(Slot& slot, HttpResponse& response) {
    if (!connection_.follow_redirects || !is_redirect(requests_[slot.index], response)) return false;
    if (++slot.redirects > kMostRedirects) {
      response = {.failure = "it redirects without end"};
      const bool patient = connection_.max_retries > 0 && steady_clock::now() - slot.admitted < kElectionTime;
      if (patient) start_over(slot, std::chrono::seconds(1));
      return patient;
    }
    const std::optional<Endpoint> next = redirected(slot.destination, response.headers["location"]);
    if (next) {
      slot.destination = *next;
    } else {
      response = {.failure = "it redirects to an address without TLS, where inlay takes no token"};
    }
    return next.has_value();
  }

  bool retry(Slot& slot, CURLcode code, const HttpResponse& response) {
    const bool limited = response.status == 429;
    // Under a rate limit a request waits its turn, for as long as others get theirs.
    if (limited && std::exchange(slot.answered_at_last_try, answered_) != answered_) {
      slot.retries = 0;
      slot.back_off = BackOff(kLongestBackOff);
    }
    if (failing_ || slot.retries >= connection_.max_retries) return false;
    if (!may_repeat(requests_[slot.index], code, response.status)) return false;
    if (retry_after(response) > connection_.timeout) return false;
    ++slot.retries;
    start_over(slot, retry_after(response) + slot.back_off.next());
    return true;
  }

  void start_over(Slot& slot, milliseconds wait) const {
    slot.destination = first_destination(slot.index);
    slot.redirects = 0;
    slot.due = steady_clock::now() + wait;
  }

  void conclude(const Slot& slot, HttpResponse response) {
    const bool answered = response.status != 0 && response.status != 429 && response.status < 500;
    if (answered) ++answered_;
    if (!answered && slot.retries >= connection_.max_retries) failing_ = true;
    if (response.status == 0) {
      // One outage gets one wording, though libcurl's has the milliseconds in it.
      if (!unreachable_) unreachable_ = response.failure;
      response.failure = *unreachable_;
    }
    take_(slot.index, std::move(response));
  }

  CURLM* multi_;
  const Connection& connection_;
  const Endpoint& root_;
  std::span<const HttpRequest> requests_;
  FunctionRef<void(size_t, HttpResponse&&)> take_;
  std::list<Slot> slots_;
  size_t next_ = 0;
  size_t answered_ = 0;
  /// Whether one request has used up its retries, so that the others get none.
  bool failing_ = false;
  std::optional<std::string> unreachable_;
};

}  // namespace

Endpoint parse_address(std::string_view text) {
  const std::string_view address = trim(text);
  constexpr std::string_view kUnix = "unix://";
  if (address.starts_with(kUnix) && address.size() > kUnix.size()) {
    return {Url{.scheme = "http", .host = "localhost"}, std::string(address.substr(kUnix.size()))};
  }
  if (const std::optional<Url> url = Url::parse(trim_end(address, "/"))) return {*url};
  throw Error({.summary = "not a server's address",
               .detail = fmt::format("\"{}\"", address.substr(address.rfind('@') + 1)),
               .hint = "write it like https://HOST:PORT, http://HOST:PORT or unix://PATH",
               .cause = Cause::kUnavailable});
}

Client::Client(Connection connection) : connection_(std::move(connection)), root_(parse_address(connection_.address)) {
  const auto& [url, socket] = root_;
  address_ = socket.empty() ? url.scheme + "://" + url.authority() + url.path : "unix://" + socket;
}

const Connection& Client::connection() {
  Tls& tls = connection_.tls;
  if (root_.url.secure() && !tls.ca_path.empty() && tls.ca_file.empty() && tls.ca_bytes.empty()) {
    tls.ca_bytes = certificates_under(tls.ca_path);
  }
  return connection_;
}

HttpResponse Client::send(const HttpRequest& request) {
  HttpResponse only;
  send_all({&request, 1}, [&](size_t /*index*/, HttpResponse&& response) { only = std::move(response); });
  return only;
}

void Client::send_all(std::span<const HttpRequest> requests, FunctionRef<void(size_t, HttpResponse&&)> take) {
  if (requests.empty()) return;
  if (!multi_) {
    multi_ = make_multi();
    curl().multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(connection_.max_in_flight));
  }
  RequestBatch(multi_.get(), connection(), root_, requests, take).run();
}

struct LongRequests::State {
  struct Running {
    std::string name;
    Connection connection;
    HttpRequest request;
    LongRequests::End end;
    std::optional<Transfer> transfer;
  };

  /// The handle is null until the first request, so that libcurl is not loaded for nothing.
  Multi multi{nullptr, nullptr};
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

void LongRequests::start(std::string name, Connection connection, HttpRequest request, End end) {
  if (!state_->multi) state_->multi = make_multi();
  std::list<State::Running> added;
  State::Running& one = added.emplace_back(std::move(name), std::move(connection), std::move(request), end);
  Endpoint destination = parse_address(one.connection.address);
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
