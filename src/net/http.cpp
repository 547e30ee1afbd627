#include "net/http.h"

#include <algorithm>
#include <charconv>
#include <list>
#include <optional>

#include "base/error.h"
#include "base/strings.h"
#include "net/ca_certificates.h"
#include "net/transfer.h"

namespace inlay::net {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kFirstBackOff(250);
constexpr int kMostDoublings = 5;
constexpr int kMostRedirects = 5;
/// After a Vault leader steps down, its nodes redirect to one another for 10 seconds.
constexpr std::chrono::seconds kElectionTime(15);

/// Doubles each time, give or take a quarter, so that clients that failed together do not return together.
milliseconds back_off(int retries) {
  const milliseconds base = kFirstBackOff * (1 << std::min(retries, kMostDoublings));
  const auto noise = Clock::now().time_since_epoch().count() % 501;
  return base * (750 + noise) / 1000;
}

milliseconds retry_after(const Response& response) {
  const auto header = response.headers.find("retry-after");
  if (header == response.headers.end()) return {};
  uint32_t seconds = 0;
  std::from_chars(header->second.data(), header->second.data() + header->second.size(), seconds);
  return std::chrono::seconds(seconds);
}

bool may_repeat(const Request& request, CURLcode code, int status) {
  // A Vault node answers 412, before it acts, while it lacks a write that another node has.
  if (code == CURLE_COULDNT_CONNECT || status == 412 || status == 429) return true;
  if (request.repeat == Repeat::kNever) return false;
  static constexpr std::array kBroken = {CURLE_GOT_NOTHING,  CURLE_SEND_ERROR, CURLE_RECV_ERROR,
                                         CURLE_PARTIAL_FILE, CURLE_HTTP2,      CURLE_HTTP2_STREAM};
  static constexpr std::array kPassing = {500, 502, 503, 504};
  return std::ranges::count(kBroken, code) > 0 || std::ranges::count(kPassing, status) > 0;
}

bool is_redirect(const Request& request, const Response& response) {
  const bool keeps_method = response.status == 307 || response.status == 308;
  const bool moved = (response.status == 301 || response.status == 302) && request.method == "GET";
  return (keeps_method || moved) && response.headers.contains("location");
}

/// Nothing when following it would expose the request.
std::optional<Destination> redirected(Destination from, const std::string& location) {
  if (location.starts_with('/') && !location.starts_with("//")) {
    from.url.path = location;
    return from;
  }
  const std::optional<Url> url = Url::parse(location);
  const bool was_protected = from.url.secure() || !from.socket.empty();
  if (!url || (was_protected && !url->secure())) return std::nullopt;
  return Destination{*url};
}

/// The requests of one call to `send_all`.
class Batch {
 public:
  Batch(CURLM* multi, const Connection& connection, const Destination& root, std::span<const Request> requests,
        FunctionRef<void(size_t, Response&&)> take)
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
    Destination destination;
    std::optional<Transfer> transfer;
    Clock::time_point admitted = Clock::now();
    Clock::time_point due;
    int retries = 0;
    int redirects = 0;
    size_t answered_at_last_try = 0;
  };

  Destination first_destination(size_t index) const {
    Destination destination = root_;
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

  /// Gives the time until the next one is due.
  milliseconds start_those_due() {
    const Clock::time_point now = Clock::now();
    Clock::duration idle = std::chrono::seconds(1);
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

  /// Whether any transfer had ended.
  bool collect() {
    bool any = false;
    int queued = 0;
    while (const CURLMsg* message = curl().multi_info_read(multi_, &queued)) {
      any = true;
      const CURLcode code = message->data.result;
      const auto slot = std::ranges::find_if(
          slots_, [&](const Slot& s) { return s.transfer && s.transfer->handle() == message->easy_handle; });
      Response response = slot->transfer->finish(code);
      slot->transfer.reset();
      if (follow(*slot, response) || retry(*slot, code, response)) continue;
      conclude(*slot, std::move(response));
      slots_.erase(slot);
    }
    return any;
  }

  /// Whether `slot` goes on. A redirect that is not followed turns `response` into a failure.
  bool follow(Slot& slot, Response& response) {
    if (!connection_.follow_redirects || !is_redirect(requests_[slot.index], response)) return false;
    if (++slot.redirects > kMostRedirects) {
      response = {.failure = "it redirects without end"};
      const bool patient = connection_.max_retries > 0 && Clock::now() - slot.admitted < kElectionTime;
      if (patient) start_over(slot, back_off(2));
      return patient;
    }
    const std::optional<Destination> next = redirected(slot.destination, response.headers["location"]);
    if (next) {
      slot.destination = *next;
    } else {
      response = {.failure = "it redirects to an address without TLS, where inlay takes no token"};
    }
    return next.has_value();
  }

  bool retry(Slot& slot, CURLcode code, const Response& response) {
    const bool limited = response.status == 429;
    // Under a rate limit a request waits its turn, for as long as others get theirs.
    if (limited && std::exchange(slot.answered_at_last_try, answered_) != answered_) slot.retries = 0;
    if (failing_ || slot.retries >= connection_.max_retries) return false;
    if (!may_repeat(requests_[slot.index], code, response.status)) return false;
    if (retry_after(response) > connection_.timeout) return false;
    start_over(slot, retry_after(response) + back_off(slot.retries++));
    return true;
  }

  void start_over(Slot& slot, milliseconds wait) const {
    slot.destination = first_destination(slot.index);
    slot.redirects = 0;
    slot.due = Clock::now() + wait;
  }

  void conclude(const Slot& slot, Response response) {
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
  const Destination& root_;
  std::span<const Request> requests_;
  FunctionRef<void(size_t, Response&&)> take_;
  std::list<Slot> slots_;
  size_t next_ = 0;
  size_t answered_ = 0;
  /// One request has used up its retries, so the others get none.
  bool failing_ = false;
  std::optional<std::string> unreachable_;
};

}  // namespace

Destination parse_address(std::string_view text) {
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

struct Client::State {
  Connection connection;
  Destination root;
  std::string address;
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{nullptr, nullptr};

  void open() {
    Tls& tls = connection.tls;
    if (root.url.secure() && !tls.ca_path.empty() && tls.ca_file.empty() && tls.ca_bytes.empty()) {
      tls.ca_bytes = certificates_under(tls.ca_path);
    }
    multi = {curl().multi_init(), curl().multi_cleanup};
    if (!multi) throw std::bad_alloc();
    curl().multi_setopt(multi.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(connection.max_in_flight));
  }
};

Client::Client(Connection connection) : state_(std::make_unique<State>(std::move(connection))) {
  state_->root = parse_address(state_->connection.address);
  const auto& [url, socket] = state_->root;
  state_->address = socket.empty() ? url.scheme + "://" + url.authority() + url.path : "unix://" + socket;
}

Client::~Client() = default;

const std::string& Client::address() const { return state_->address; }

const Connection& Client::connection() {
  if (!state_->multi) state_->open();
  return state_->connection;
}

Response Client::send(const Request& request) {
  Response only;
  send_all({&request, 1}, [&](size_t /*index*/, Response&& response) { only = std::move(response); });
  return only;
}

void Client::send_all(std::span<const Request> requests, FunctionRef<void(size_t, Response&&)> take) {
  if (requests.empty()) return;
  if (!state_->multi) state_->open();
  Batch(state_->multi.get(), state_->connection, state_->root, requests, take).run();
}

}  // namespace inlay::net
