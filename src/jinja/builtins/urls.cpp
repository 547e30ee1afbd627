#include <algorithm>

#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/pcre.h"
#include "jinja/builtins/builtins.h"
#include "jinja/text.h"

namespace inlay::jinja {
namespace {

using formats::Pcre;

Slot urlencode(const BuiltinCall& call) {
  const Object value = call[0];
  if (value.is_text() || !is_iterable(value)) return Object::text(percent_encoded(str(value), "_.-~/"));
  const auto field = [](const Object& part) { return replace_all(percent_encoded(str(part), "_.-~ "), " ", "+"); };
  Items fields;
  reading_all_of(value, [&] {
    for (const Slot& pair : value.is_dict() ? pairs_of(value.table()) : value.items()) {
      const std::vector<Object> parts = look_at_all(iterate(look(pair)));
      if (parts.size() != 2) throw_bad_argument("a query is a dict, or a list of pairs");
      fields.emplace_back(Object::text(field(parts[0]) + "=" + field(parts[1])));
    }
  });
  return joined(fields, Object::view("&"));
}

Slot urldecode(const BuiltinCall& call) {
  std::string result;
  for (std::string_view rest = call.text(0); !rest.empty();) {
    const std::string byte = rest.starts_with('%') ? crypto::from_hex(rest.substr(1, 2)).value_or("") : "";
    result += byte.empty() ? std::string(1, rest[0] == '+' ? ' ' : rest[0]) : byte;
    rest.remove_prefix(byte.empty() ? 1 : 3);
  }
  return Object::text(std::move(result));
}

Object text_or_none(std::string_view part) { return part.data() == nullptr ? Object() : Object::text(part); }

Object port_of(std::string_view digits) {
  if (digits.empty()) return {};
  const std::optional<Object> port = digits.size() <= 5 && is_digits(digits) ? parse_int(digits, 10) : std::nullopt;
  if (!port || port->as_integer() > 65535) throw_bad_argument("the port is no number from 0 to 65535");
  return *port;
}

Slot urlsplit(const BuiltinCall& call) {
  const Pcre::Groups url =
      *Pcre(R"((?s)(?:([a-zA-Z][a-zA-Z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?)")
           .find(call.text(0));
  const Pcre::Groups net = *Pcre(R"((?s)(?:([^:]*)(?::(.*))?@)?(?:\[([^\]]*)\]|([^:]*))(?::(.*))?)").find(url[2]);
  const std::string_view host = net[3].empty() ? net[4] : net[3];
  Table parts;
  parts.set("fragment", Object::text(url[5]));
  parts.set("hostname", host.empty() ? Object() : Object::text(lower(host)));
  parts.set("netloc", Object::text(url[2]));
  parts.set("password", text_or_none(net[2]));
  parts.set("path", Object::text(url[3]));
  parts.set("port", port_of(net[5]));
  parts.set("query", Object::text(url[4]));
  parts.set("scheme", Object::text(lower(url[1])));
  parts.set("username", text_or_none(net[1]));
  if (!call.flag(1)) return Object::dict(std::move(parts));
  const Slot* part = parts.find(call.text(1));
  if (part == nullptr)
    throw_bad_argument("a URL has scheme, netloc, username, password, hostname, port, path, query and fragment");
  return *part;
}

/// The end of the link that `word` starts with: punctuation after it is left out, unless it closes a bracket inside.
size_t link_size(std::string_view word) {
  while (true) {
    const bool unbalanced = word.ends_with(')') && std::ranges::count(word, ')') > std::ranges::count(word, '(');
    spend_on_bytes(word.size());
    if (word.ends_with("&gt;")) {
      word.remove_suffix(4);
    } else if (unbalanced || word.ends_with('.') || word.ends_with(',')) {
      word.remove_suffix(1);
    } else {
      return word.size();
    }
  }
}

std::string linked(const BuiltinCall& call, std::string_view word) {
  Pcre web(
      R"((?i)(?:(?:https?://|www\.)(?:[\w%-]+\.)*[a-z]{2,63}|(?:[\w%-]{2,63}\.)+(?:com|net|int|edu|gov|org|info|mil))"
      R"(|https?://(?:\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\]))(?::\d{1,5})?(?:[/?#]\S*)?)");
  if (!web.find(word, Pcre::Anchor::kWhole)) {
    const std::string_view address = word.substr(word.starts_with("mailto:") ? 7 : 0);
    const bool is_mail = Pcre(R"([^\s:@]+@\w[\w.-]*\.\w+)").find(address, Pcre::Anchor::kWhole).has_value();
    return is_mail ? fmt::format(R"(<a href="mailto:{0}">{0}</a>)", address) : std::string(word);
  }
  std::string relation = call.flag(2) ? "nofollow noopener" : "noopener";
  if (call.given(4)) relation += " " + html_escaped(call[4]);
  const std::string target = call.given(3) ? fmt::format(R"( target="{}")", html_escaped(call[3])) : "";
  const std::string_view shown = call.given(1) ? first_characters(word, static_cast<size_t>(call.integer(1))) : word;
  const bool has_scheme = word.starts_with("http://") || word.starts_with("https://");
  return fmt::format(R"(<a href="{}{}" rel="{}"{}>{}{}</a>)", has_scheme ? "" : "https://", word, relation, target,
                     shown, shown.size() < word.size() ? "..." : "");
}

Slot urlize(const BuiltinCall& call) {
  std::string result;
  Pcre(R"((\s*(?:\(|&lt;)*)(\S*))").find_each(html_escaped(call[0]), [&](const Pcre::Groups& groups) {
    const size_t size = link_size(groups[2]);
    result.append(groups[1]).append(linked(call, groups[2].substr(0, size))).append(groups[2].substr(size));
    check_text_size(static_cast<double>(result.size()));
    return true;
  });
  return Object::text(std::move(result));
}

constexpr Builtin kUrlFilters[] = {
    {"urldecode(text)", "Decodes the `%` escapes of a URL, and turns `+` into a space.", urldecode},
    {"urlencode(value)", "Escapes a string for a URL, or turns a dict into a query such as `a=1&b=2`.", urlencode},
    {"urlize(text, trim_url_limit?, nofollow?, target?, rel?)",
     "Turns the URLs and mail addresses in a text into HTML links.", urlize},
    {"urlsplit(url, query?)",
     "Gives a dict of a URL's parts, or just the part that `query` names, such as `scheme`, `hostname`, `port` or "
     "`path`.",
     urlsplit},
};

}  // namespace

Builtins url_filters() { return kUrlFilters; }

}  // namespace inlay::jinja
