#include "net/net.h"

#include <algorithm>
#include <array>
#include <list>
#include <optional>
#include <thread>

#include "base/error.h"
#include "base/strings.h"
#include "base/time.h"
#include "base/turn.h"
#include "net/transfer.h"

namespace inlay::net {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr std::chrono::seconds kLongestBackOff(8);
constexpr int kMostRedirects = 5;
constexpr size_t kMostIdleHandles = 2;
constexpr size_t kManyTransfers = 50;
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

/// The requests of one call to `send_all`. The thread pauses while this lives, but for its calls back to the caller.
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
      const bool has_collected = collect();
      // libcurl looks at every transfer in each pass, so with many of them it pays to let a few answers gather.
      if (slots_.size() >= kManyTransfers) std::this_thread::sleep_for(milliseconds(2));
      if (has_collected || slots_.empty()) continue;
      curl_waitfd interrupted{interruption, CURL_WAIT_POLLIN, 0};
      curl().multi_poll(multi_, &interrupted, interruption < 0 ? 0 : 1, static_cast<int>(idle.count()), nullptr);
      if (interrupted.revents != 0) give_up();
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

  void give_up() {
    unreachable_ = "inlay is stopping";
    for (; !slots_.empty(); slots_.pop_front()) conclude(slots_.front(), {});
  }

  void admit() {
    for (; next_ < requests_.size() && slots_.size() < connection_.max_in_flight; ++next_) {
      if (unreachable_) {
        hand_over(next_, {.failure = *unreachable_});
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
        const HttpRequest& request = requests_[slot.index];
        const auto start = [&] { slot.transfer.emplace(multi_, connection_, slot.destination, request); };
        request.signed_headers ? pause_.resume_for(start) : start();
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
    const auto has_enough = [&](const Slot& slot) {
      return requests_[slot.index].end == ResponseEnd::kWithFirstLine && slot.transfer && slot.transfer->has_line();
    };
    const auto streaming = std::ranges::find_if(slots_, has_enough);
    if (streaming == slots_.end()) return any;
    conclude(*streaming, streaming->transfer->finish(CURLE_OK));
    slots_.erase(streaming);
    return true;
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
    hand_over(slot.index, std::move(response));
  }

  void hand_over(size_t index, HttpResponse response) {
    pause_.resume_for([&] { take_(index, std::move(response)); });
  }

  const Pause pause_;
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
  if (idle_handles_.empty()) {
    CURLM* made = idle_handles_.emplace_back(make_multi()).get();
    curl().multi_setopt(made, CURLMOPT_MAXCONNECTS, static_cast<long>(connection_.max_in_flight));
  }
  std::shared_ptr<void> multi = std::move(idle_handles_.back());
  idle_handles_.pop_back();
  RequestBatch(multi.get(), connection(), root_, requests, take).run();
  if (connection_.stays_connected && idle_handles_.size() < kMostIdleHandles) idle_handles_.push_back(std::move(multi));
}

}  // namespace inlay::net
