
#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/strings.h"
#include "formats/ip.h"
#include "net/transfer.h"

namespace inlay::net {
namespace {

std::string canonical(std::string_view address) {
  address = trim_end(trim(address), "/");
  const std::optional<Url> url = Url::parse(address);
  if (!url) return std::string(address);
  return fmt::format("{}://{}:{}{}", url->scheme, ascii_lower(url->host), url->port_or_default(), url->path);
}

/// Gives one part of a parsed URL, or an empty text if it has none.
std::string part_of(CURLU* url, CURLUPart which) {
  char* text = nullptr;
  curl().url_get(url, which, &text, 0);
  const std::unique_ptr<char, void (*)(void*)> owned(text, curl().free);
  return text != nullptr ? text : "";
}

/// An IPv4 address that IPv6 maps counts as that IPv4 address, so that both spellings compare equal.
std::optional<formats::IpAddress> parse_ip(std::string_view host) {
  const std::optional<formats::IpAddress> ip = formats::parse_ip_address(trim(host, "[]"));
  if (!ip || ip->bits >> 32 != 0xFFFF) return ip;
  return formats::IpAddress{formats::IpFamily::kV4, static_cast<uint32_t>(ip->bits)};
}

bool is_in_range(const std::optional<formats::IpAddress>& ip, std::string_view cidr) {
  const std::optional<formats::IpPrefix> range = formats::parse_ip_prefix(cidr);
  return ip && range && range->contains(*ip);
}

/// `example.com` covers that name and those below it; `.example.com` and `*.example.com` only those below.
bool is_in_domain(std::string_view host, std::string_view domain) {
  if (domain.starts_with("*.")) domain.remove_prefix(1);
  if (domain.starts_with('.')) return host.ends_with(domain);
  return !domain.empty() && (host == domain || host.ends_with(fmt::format(".{}", domain)));
}

/// An `entry` of `NO_PROXY` is `*`, a CIDR range, or an address or a domain with an optional port.
bool is_exempted_by(std::string_view entry, const std::string& host, const std::string& port) {
  if (entry == "*") return true;
  const std::optional<formats::IpAddress> ip = parse_ip(host);
  if (entry.find('/') != std::string_view::npos) return is_in_range(ip, entry);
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
  if (proxy.empty() || url.is_loopback()) return "";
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

std::string escape(std::string_view text) { return percent_encoded(text, "-._~"); }

std::string escape_path(std::string_view path) {
  for (const std::string_view segment : split(path, "/")) {
    if (segment != "." && segment != "..") continue;
    throw Error({.summary = "a path cannot have a . or .. part",
                 .detail = std::string(path),
                 .hint = "write the whole path, from its start"});
  }
  return percent_encoded(path, "-._~/");
}

std::string query_text(const UrlQuery& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    if (!value.empty()) text += (text.empty() ? "?" : "&") + escape(name) + "=" + escape(value);
  }
  return text;
}

std::optional<Url> Url::parse(std::string_view text) {
  // libcurl would overlook a slash too many or too few, and so take the start of a path for the host.
  const size_t separator = text.find("://");
  if (separator == std::string_view::npos || text.substr(separator).starts_with(":///")) return std::nullopt;
  if (text.find_first_of(std::string_view("#\0", 2)) != std::string_view::npos) return std::nullopt;
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl().url(), curl().url_cleanup);
  if (curl().url_set(parsed.get(), CURLUPART_URL, std::string(text).c_str(), CURLU_PATH_AS_IS) != CURLUE_OK)
    return std::nullopt;
  const auto part = [&](CURLUPart which, const char* sign = "") {
    const std::string found = part_of(parsed.get(), which);
    return found.empty() ? found : sign + found;
  };
  Url url{part(CURLUPART_SCHEME), part(CURLUPART_USER) + part(CURLUPART_PASSWORD, ":"), part(CURLUPART_HOST),
          part(CURLUPART_PORT), part(CURLUPART_PATH) + part(CURLUPART_QUERY, "?")};
  if (url.host.ends_with(']')) url.host.insert(url.host.size() - 1, part(CURLUPART_ZONEID, "%25"));
  if (url.path == "/") url.path.clear();
  return url.scheme == "http" || url.secure() ? std::optional(std::move(url)) : std::nullopt;
}

bool Url::is_loopback() const {
  return ascii_lower(host) == "localhost" || is_in_range(parse_ip(host), "127.0.0.0/8") ||
         is_in_range(parse_ip(host), "::1/128");
}

std::string Url::port_or_default() const {
  if (!port.empty()) return port;
  return secure() ? "443" : "80";
}

bool same_address(std::string_view a, std::string_view b) { return a == b || canonical(a) == canonical(b); }

std::string proxy_for(const Url& url, const std::string& configured) {
  const std::string proxy = configured.empty() ? environment_proxy(url) : configured;
  return proxy.empty() ? "" : spelt_for_curl(trim(proxy));
}

}  // namespace inlay::net
