#include "net/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/numbers.h"
#include "base/strings.h"

namespace inlay::net {
namespace {

/// An IPv4 address is held as IPv6 maps it, so that both spellings of one compare equal.
using IpBytes = std::array<unsigned char, 16>;
constexpr size_t kIpv4Offset = 12;

std::optional<IpBytes> parse_ip(std::string_view host) {
  const std::string text(trim(host, "[]"));
  const std::string as_ipv6 = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  const bool is_hex_group = text.find_first_of(".:") == std::string::npos;
  IpBytes bytes{};
  if (is_hex_group || ::inet_pton(AF_INET6, as_ipv6.c_str(), bytes.data()) != 1) return std::nullopt;
  return bytes;
}

bool is_in_range(const IpBytes& ip, std::string_view cidr) {
  const std::string_view network = cidr.substr(0, cidr.find('/'));
  const std::optional<IpBytes> first = parse_ip(network);
  const std::optional<size_t> length = number_from<size_t>(cidr.substr(network.size() + 1));
  if (!first || !length) return false;
  const size_t bits = *length + (network.find(':') == std::string_view::npos ? 8 * kIpv4Offset : 0);
  if (bits > 8 * ip.size()) return false;
  for (size_t bit = 0; bit < bits; ++bit) {
    if (((ip.at(bit / 8) ^ first->at(bit / 8)) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool is_loopback(const std::string& host) {
  const std::optional<IpBytes> ip = parse_ip(host);
  return host == "localhost" || (ip && (is_in_range(*ip, "127.0.0.0/8") || is_in_range(*ip, "::1/128")));
}

/// `example.com` covers that name and those below it; `.example.com` and `*.example.com` only those below.
bool is_in_domain(std::string_view host, std::string_view domain) {
  if (domain.starts_with("*.")) domain.remove_prefix(1);
  if (domain.starts_with('.')) return host.ends_with(domain);
  return !domain.empty() && (host == domain || host.ends_with(fmt::format(".{}", domain)));
}

/// `entry` is `*`, a CIDR range, or an address or a domain with an optional port.
bool is_exempted_by(std::string_view entry, const std::string& host, const std::string& port) {
  if (entry == "*") return true;
  const std::optional<IpBytes> ip = parse_ip(host);
  if (entry.find('/') != std::string_view::npos) return ip && is_in_range(*ip, entry);
  if (const size_t colon = entry.rfind(':'); colon != std::string_view::npos && !parse_ip(entry)) {
    if (entry.substr(colon + 1) != port) return false;
    entry = entry.substr(0, colon);
  }
  return ip ? ip == parse_ip(entry) : is_in_domain(host, entry);
}

std::string variable_in_either_case(const char* upper_case) {
  return environment(upper_case).value_or(environment(ascii_lower(upper_case).c_str()).value_or(""));
}

std::string environment_proxy(const Url& url) {
  std::string proxy = variable_in_either_case(url.secure() ? "HTTPS_PROXY" : "HTTP_PROXY");
  const std::string host = ascii_lower(url.host);
  if (proxy.empty() || is_loopback(host)) return "";
  const std::string exemptions = ascii_lower(variable_in_either_case("NO_PROXY"));
  const auto exempts = [&](std::string_view entry) { return is_exempted_by(trim(entry), host, url.port_or_default()); };
  if (std::ranges::any_of(split(exemptions, ","), exempts)) return "";
  if (!url.secure() && environment("REQUEST_METHOD")) {
    throw Error({.summary = "HTTP_PROXY is not trusted under CGI, where a request's header can set it",
                 .hint = "use an https:// address, or name the server in NO_PROXY",
                 .cause = Cause::kUnavailable});
  }
  return proxy;
}

/// libcurl would resolve names itself for `socks5://`, and take port 1080 for an HTTP proxy that names none.
std::string spelt_for_curl(std::string_view proxy) {
  constexpr std::string_view kSocks = "socks5://";
  if (ascii_lower(proxy).starts_with(kSocks)) return fmt::format("socks5h://{}", proxy.substr(kSocks.size()));
  std::string whole = fmt::format("{}{}", proxy.find("://") == std::string_view::npos ? "http://" : "", proxy);
  const std::optional<Url> url = Url::parse(whole);
  if (!url) return whole;
  return fmt::format("{}://{}{}{}:{}", url->scheme, url->credentials, url->credentials.empty() ? "" : "@", url->host,
                     url->port_or_default());
}

}  // namespace

std::string proxy_for(const Url& url, const std::string& configured) {
  const std::string proxy = configured.empty() ? environment_proxy(url) : configured;
  return proxy.empty() ? "" : spelt_for_curl(trim(proxy));
}

}  // namespace inlay::net
