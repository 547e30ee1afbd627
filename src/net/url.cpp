#include "net/url.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"

namespace inlay::net {
namespace {

std::string canonical(std::string_view address) {
  address = trim_end(trim(address), "/");
  const std::optional<Url> url = Url::parse(address);
  if (!url) return std::string(address);
  return fmt::format("{}://{}:{}{}", url->scheme, ascii_lower(url->host), url->port_or_default(), url->path);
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

std::string query_text(const Query& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    if (!value.empty()) text += (text.empty() ? "?" : "&") + escape(name) + "=" + escape(value);
  }
  return text;
}

std::optional<Url> Url::parse(std::string_view text) {
  const size_t separator = text.find("://");
  if (separator == std::string_view::npos) return std::nullopt;
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c == '#'; })) return std::nullopt;

  Url url{.scheme = ascii_lower(text.substr(0, separator))};
  text.remove_prefix(separator + 3);
  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  url.path = text.substr(authority.size());
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.credentials = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  const size_t colon = authority.ends_with(']') ? std::string_view::npos : authority.rfind(':');
  url.host = authority.substr(0, colon);
  if (colon != std::string_view::npos) url.port = authority.substr(colon + 1);

  const bool valid =
      (url.scheme == "http" || url.secure()) && !url.host.empty() && std::ranges::all_of(url.port, is_digit);
  return valid ? std::optional(std::move(url)) : std::nullopt;
}

std::string Url::port_or_default() const {
  if (!port.empty()) return port;
  return secure() ? "443" : "80";
}

bool same_address(std::string_view a, std::string_view b) { return canonical(a) == canonical(b); }

}  // namespace inlay::net
