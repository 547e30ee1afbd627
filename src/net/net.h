#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/functional.h"

/// HTTP through libcurl. A `Client` is the way in. libcurl is loaded when the first address is parsed.
namespace inlay::net {

/// Percent-encodes all but letters, digits and `-._~`.
std::string escape(std::string_view text);
/// Escapes as `escape` does, but keeps slashes. Throws for a `.` or `..` segment, which a server would resolve to
/// another path.
std::string escape_path(std::string_view path);

using UrlQuery = std::map<std::string, std::string>;

/// Gives `?a=1&b=2`, escaped. An empty value is left out, and an empty query gives nothing.
std::string query_text(const UrlQuery& query);

/// The parts of an `http` or `https` URL, as written.
struct Url {
  /// The scheme is in lower case.
  std::string scheme;
  /// The credentials are `user:password`, still escaped.
  std::string credentials;
  /// An IPv6 address keeps its brackets.
  std::string host;
  std::string port;
  /// The path includes the query.
  std::string path;

  static std::optional<Url> parse(std::string_view text);

  bool secure() const { return scheme == "https"; }
  /// Gives `host:port`, or the host alone when no port was written.
  std::string authority() const { return port.empty() ? host : host + ":" + port; }
  std::string port_or_default() const;
  bool is_loopback() const;
};

/// Whether two addresses name the same server, however each is spelt: letter case, a default port, a final slash.
bool same_address(std::string_view a, std::string_view b);

/// Gives the proxy of a request to `url`, spelt for libcurl, or an empty text for none. The rules are those of Go's
/// library, which the clients of Vault, Consul, Nomad and Kubernetes use: a `configured` proxy serves every request.
/// Otherwise `HTTPS_PROXY` or `HTTP_PROXY` names it, unless the host is loopback or matches `NO_PROXY`.
std::string proxy_for(const Url& url, const std::string& configured);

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
  /// The address is `http://HOST[:PORT][/PREFIX]`, the same with `https`, or `unix://PATH`.
  std::string address;
  Tls tls;
  /// The credentials for basic authentication, as `user:password`.
  std::string basic_auth;
  /// An empty proxy leaves the choice to `HTTPS_PROXY` and the like.
  std::string proxy;
  /// Whether no proxy is used at all, as for a machine's own metadata service.
  bool bypasses_proxy = false;
  /// The timeout is for each try. A request that runs out of time is not tried again.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  int max_retries = 4;
  /// A redirect is followed with all the request's headers, but never from TLS or a socket to plain HTTP.
  bool follow_redirects = false;
  size_t max_in_flight = 16;
  /// Whether connections stay open from one call to the next.
  bool stays_connected = true;
  /// Whether a setting that requests may repeat in their paths is secret, so that the trace must hide them.
  bool has_secret_paths = false;

  bool operator==(const Connection&) const = default;
};

enum class Repeat {
  kSafe,   ///< The request is tried again after a broken connection or a passing fault of the server.
  kNever,  ///< It is tried again only if the server cannot have acted: no connection, a 412 or a 429.
};

/// When a request has its response.
enum class ResponseEnd {
  kWithBody,
  kWithFirstLine,  ///< The rest of a stream is not waited for.
};

using Headers = std::map<std::string, std::string>;

struct HttpResponse;

struct HttpRequest {
  std::string method = "GET";
  /// The path is escaped, and includes the query.
  std::string path;
  /// A header with an empty value is left out. A control character in one is an Error.
  Headers headers;
  /// The body is JSON, unless a header `Content-Type` says otherwise.
  std::string body;
  Repeat repeat = Repeat::kSafe;
  /// If this is set, it gives the headers in place of `headers`, anew for each try, as a signature needs.
  std::function<Headers()> signed_headers;
  /// Tells a response in which the server asks for patience under another status. Such a response counts as a 429.
  bool (*asks_to_wait)(const HttpResponse& response) = nullptr;
  ResponseEnd end = ResponseEnd::kWithBody;
};

struct HttpResponse {
  /// The status is 0 if there was no answer.
  int status = 0;
  /// Why there was no answer. It holds no data of the request, so it may be shown.
  std::string failure;
  /// The headers' names are in lower case.
  Headers headers;
  /// The body may hold secrets, whatever the status.
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
  /// Gives an empty text for a header that the response lacks.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

inline constexpr size_t kMaxBodyBytes = size_t{128} << 20;

/// Where a request goes.
struct Endpoint {
  Url url;
  /// The path of a unix socket to use in place of the URL's host.
  std::string socket;
};

/// Talks to one server and keeps its connections open. One thread uses it at a time, but threads that take turns
/// (`base/turn.h`) may each wait in it.
class Client {
 public:
  /// Throws for an address that is not valid. It contacts nothing.
  explicit Client(Connection connection);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// The address with no password and no final slash, for messages.
  const std::string& address() const { return address_; }
  /// Gives the connection with its folder of CA certificates read, for requests that go past this client.
  const Connection& connection();

  HttpResponse send(const HttpRequest& request);
  /// Sends the requests side by side and hands over each response, with its request's index, as it arrives. Once the
  /// server proves unreachable, those not yet sent get the same failure.
  void send_all(std::span<const HttpRequest> requests, FunctionRef<void(size_t, HttpResponse&&)> take);

 private:
  Connection connection_;
  Endpoint root_;
  std::string address_;
  /// libcurl's handles for transfers side by side, which hold the open connections. Each batch takes one for itself.
  std::vector<std::shared_ptr<void>> idle_handles_;
};

}  // namespace inlay::net
