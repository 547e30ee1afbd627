#pragma once
#include <chrono>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace inlay::net {

/// The first that is given of `ca_file`, `ca_bytes` and `ca_path` is trusted, or else the system's CAs. Bytes are PEM.
/// Those of a client certificate win over its files.
struct Tls {
  std::string ca_file;
  std::string ca_path;
  std::string ca_bytes;
  std::string cert_file;
  std::string key_file;
  std::string cert_bytes;
  std::string key_bytes;
  /// The name that the certificate must have, when that is not the address's host.
  std::string server_name;
  bool skip_verify = false;

  bool operator==(const Tls&) const = default;
};

/// How to reach a server.
struct Connection {
  /// `http://HOST[:PORT][/PREFIX]`, the same with `https`, or `unix://PATH`.
  std::string address;
  Tls tls;
  /// `user:password`
  std::string basic_auth;
  /// Empty leaves it to `HTTPS_PROXY` and the like.
  std::string proxy;
  /// For each try. A request that runs out of time is not tried again.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  int max_retries = 4;
  /// A redirect is followed with all the request's headers, but never from TLS or a socket to plain HTTP.
  bool follow_redirects = false;
  size_t max_in_flight = 16;

  bool operator==(const Connection&) const = default;
};

enum class Repeat {
  kSafe,   ///< Tried again after a broken connection or a passing fault of the server.
  kNever,  ///< Tried again only when the server cannot have acted: no connection, a 412 or a 429.
};

using Headers = std::map<std::string, std::string>;

struct Request {
  std::string method = "GET";
  /// Escaped, with its query: see `net/url.h`.
  std::string path;
  /// One with an empty value is left out. A control character in one is an Error.
  Headers headers;
  /// JSON.
  std::string body;
  Repeat repeat = Repeat::kSafe;
};

struct Response {
  /// 0 when there was no answer.
  int status = 0;
  /// Why there was no answer. It holds no data of the request, so it may be shown.
  std::string failure;
  /// Names are in lower case.
  Headers headers;
  /// May hold secrets, whatever the status.
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
};

inline constexpr size_t kMaxBodyBytes = size_t{128} << 20;

/// Talks to one server and keeps its connections open. For one thread at a time.
class Client {
 public:
  /// Throws for an address that is not valid. Contacts nothing.
  explicit Client(Connection connection);
  ~Client();

  /// The address with no password and no final slash, for messages.
  const std::string& address() const;
  /// For requests that go past this client, with a folder of CA certificates read.
  const Connection& connection();

  Response send(const Request& request);
  /// Sends them side by side and hands over each response, with its request's index, as it arrives. Once the server
  /// proves unreachable, those not yet sent get the same failure.
  void send_all(std::span<const Request> requests, FunctionRef<void(size_t, Response&&)> take);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace inlay::net
