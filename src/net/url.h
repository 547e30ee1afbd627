#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace inlay::net {

/// Percent-encodes all but letters, digits and `-._~`.
std::string escape(std::string_view text);
/// As `escape`, but slashes stay. Throws for a `.` or `..` segment, which a server would resolve to another path.
std::string escape_path(std::string_view path);

using Query = std::map<std::string, std::string>;

/// `?a=1&b=2`, escaped. An empty value is left out, and an empty query gives nothing.
std::string query_text(const Query& query);

/// The parts of an `http` or `https` URL, as written.
struct Url {
  /// In lower case.
  std::string scheme;
  /// `user:password`
  std::string credentials;
  /// An IPv6 address keeps its brackets.
  std::string host;
  std::string port;
  /// With its query.
  std::string path;

  static std::optional<Url> parse(std::string_view text);

  bool secure() const { return scheme == "https"; }
  /// `host:port`, or the host alone when no port was written.
  std::string authority() const { return port.empty() ? host : host + ":" + port; }
  std::string port_or_default() const;
};

/// Whether two addresses name the same server, however each is spelt: letter case, a default port, a final slash.
bool same_address(std::string_view a, std::string_view b);

}  // namespace inlay::net
