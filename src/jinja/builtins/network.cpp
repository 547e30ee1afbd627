#include <algorithm>
#include <bit>

#include "base/strings.h"
#include "formats/ip.h"
#include "jinja/builtins/builtins.h"

/// The address filters of the collection `ansible.utils`. A query that does not apply gives None or False.
namespace inlay::jinja {
namespace {

using formats::IpAddress;
using formats::IpBits;
using formats::IpFamily;
using formats::IpPrefix;

struct IpOperand {
  IpPrefix prefix;
  bool has_length = false;
  Object written;

  bool is_single() const { return prefix.host_mask() == 0; }
  bool is_first() const { return prefix.address == prefix.first(); }
  bool is_v6() const { return prefix.address.family == IpFamily::kV6; }
  /// The first and last address of an IPv4 network name no host, unless it has only two.
  IpBits reserved() const { return prefix.host_mask() > 1 ? 1 : 0; }
  IpAddress at(IpBits bits) const { return {prefix.address.family, bits}; }
  IpAddress first_usable() const { return at(prefix.first().bits + reserved()); }
  IpAddress last_usable() const { return at(prefix.last().bits - reserved()); }
};

Object text_of(const IpAddress& address) { return Object::text(formats::ip_text(address)); }
Object text_of(const IpAddress& address, int length) {
  return Object::text(formats::ip_text(IpPrefix{address, length}));
}
Object text_of(const IpAddress& a, std::string_view between, const IpAddress& b) {
  return Object::text(formats::ip_text(a).append(between) + formats::ip_text(b));
}
Object number_of(IpBits bits) { return Object::whole(fmt::format("{}", bits)); }

std::optional<IpAddress> address_of(std::string_view text) {
  if (!is_digits(text)) return formats::parse_ip_address(text);
  IpBits bits = 0;
  for (const char digit : text) {
    if (__builtin_mul_overflow(bits, 10, &bits) || __builtin_add_overflow(bits, digit - '0', &bits))
      return std::nullopt;
  }
  return IpAddress{bits <= UINT32_MAX ? IpFamily::kV4 : IpFamily::kV6, bits};
}

std::optional<IpOperand> parse(const Object& value) {
  if (!truth(value) || value.is_bool() || !(value.is_text() || value.is_whole())) return std::nullopt;
  const std::string text = str(value);
  const size_t slash = text.find('/');
  const std::optional<IpAddress> address = address_of(std::string_view(text).substr(0, slash));
  if (!address) return std::nullopt;
  if (slash == std::string::npos) {
    return IpOperand{
        {*address, address->width()}, false, is_digits(text) ? text_of(*address, address->width()) : value};
  }
  std::string length = text.substr(slash + 1);
  if (const auto mask = formats::parse_ip_address(length); mask && mask->family == IpFamily::kV4) {
    const int ones = std::countl_one(static_cast<uint32_t>(mask->bits));
    if (IpPrefix{*mask, ones}.netmask() == *mask) length = std::to_string(ones);
  }
  const std::optional<IpPrefix> prefix = formats::parse_ip_prefix(formats::ip_text(*address) + "/" + length);
  return prefix ? std::optional(IpOperand{*prefix, true, value}) : std::nullopt;
}

Object whole_text(const IpOperand& a) {
  return a.has_length ? text_of(a.prefix.address, a.prefix.length) : text_of(a.prefix.address);
}

Object only_if(bool condition, const Object& value) { return condition ? value : Object(); }

bool is_within(const IpOperand& a, std::initializer_list<std::string_view> networks) {
  return std::ranges::any_of(networks, [&](std::string_view network) {
    return formats::parse_ip_prefix(network)->contains(a.prefix.address);
  });
}

bool is_loopback(const IpOperand& a) { return is_within(a, {"127.0.0.0/8", "::1/128"}); }
bool is_multicast(const IpOperand& a) { return is_within(a, {"224.0.0.0/4", "ff00::/8"}); }
bool is_link_local(const IpOperand& a) { return is_within(a, {"169.254.0.0/16", "fe80::/10"}); }
bool is_private(const IpOperand& a) {
  return is_link_local(a) || is_within(a, {"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.0.0.0/24",
                                           "192.168.0.0/16", "198.18.0.0/15", "fc00::/7", "fec0::/10"});
}
bool names_host(const IpOperand& a) { return !a.is_first() || a.reserved() == 0; }

Object reverse_name(const IpOperand& a) {
  const int step = a.is_v6() ? 4 : 8;
  std::string name;
  for (int shift = 0; shift < a.prefix.address.width(); shift += step) {
    const auto part = static_cast<unsigned>(a.prefix.address.bits >> shift) & ((1U << step) - 1);
    name += a.is_v6() ? fmt::format("{:x}.", part) : fmt::format("{}.", part);
  }
  return Object::text(name + (a.is_v6() ? "ip6.arpa." : "in-addr.arpa."));
}

Object wrapped(const IpOperand& a) {
  if (!a.is_v6()) return a.written;
  return Object::text(fmt::format("[{}]{}", formats::ip_text(a.prefix.address),
                                  a.has_length ? fmt::format("/{}", a.prefix.length) : ""));
}

Object usable_neighbour(const IpOperand& a, int64_t offset) {
  const IpBits bits = a.prefix.address.bits + static_cast<IpBits>(offset);
  return only_if(!a.is_single() && bits >= a.first_usable().bits && bits <= a.last_usable().bits, text_of(a.at(bits)));
}

Object inner_address(const IpOperand& a) {
  const bool is_edge = a.reserved() != 0 && (a.is_first() || a.prefix.address == a.prefix.last());
  return is_edge ? Object::boolean(false) : text_of(a.prefix.address, a.prefix.length);
}

struct Query {
  std::string_view names;
  Object (*answer)(const IpOperand&);
};

constexpr Query kQueries[] = {
    {"", whole_text},
    {"address ip", [](const IpOperand& a) { return only_if(names_host(a) || a.is_v6(), text_of(a.prefix.address)); }},
    {"host", [](const IpOperand& a) { return only_if(names_host(a), text_of(a.prefix.address, a.prefix.length)); }},
    {"ip/prefix",
     [](const IpOperand& a) {
       return only_if(!a.is_single() && names_host(a), text_of(a.prefix.address, a.prefix.length));
     }},
    {"address/prefix host/prefix hostnet gateway gw router", inner_address},
    {"net",
     [](const IpOperand& a) {
       return only_if(!a.is_single() && a.is_first(), text_of(a.prefix.address, a.prefix.length));
     }},
    {"subnet cidr network/prefix", [](const IpOperand& a) { return text_of(a.prefix.first(), a.prefix.length); }},
    {"network network_id", [](const IpOperand& a) { return text_of(a.prefix.first()); }},
    {"netmask", [](const IpOperand& a) { return text_of(a.prefix.netmask()); }},
    {"hostmask wildcard", [](const IpOperand& a) { return text_of(a.at(a.prefix.host_mask())); }},
    {"broadcast", [](const IpOperand& a) { return only_if(a.reserved() != 0, text_of(a.prefix.last())); }},
    {"prefix", [](const IpOperand& a) { return Object::integer(a.prefix.length); }},
    {"size",
     [](const IpOperand& a) {
       return look(calculate(Arithmetic::kAdd, number_of(a.prefix.host_mask()), Object::integer(1)));
     }},
    {"size_usable",
     [](const IpOperand& a) { return number_of(a.is_single() ? 0 : a.prefix.host_mask() - 2 * a.reserved() + 1); }},
    {"first_usable", [](const IpOperand& a) { return only_if(!a.is_single(), text_of(a.first_usable())); }},
    {"last_usable", [](const IpOperand& a) { return only_if(!a.is_single(), text_of(a.last_usable())); }},
    {"next_usable", [](const IpOperand& a) { return usable_neighbour(a, 1); }},
    {"previous_usable", [](const IpOperand& a) { return usable_neighbour(a, -1); }},
    {"range_usable",
     [](const IpOperand& a) { return only_if(!a.is_single(), text_of(a.first_usable(), "-", a.last_usable())); }},
    {"ip_netmask",
     [](const IpOperand& a) {
       return only_if(!a.is_single() && names_host(a), text_of(a.prefix.address, " ", a.prefix.netmask()));
     }},
    {"network_netmask", [](const IpOperand& a) { return text_of(a.prefix.first(), " ", a.prefix.netmask()); }},
    {"network_wildcard", [](const IpOperand& a) { return text_of(a.prefix.first(), " ", a.at(a.prefix.host_mask())); }},
    {"int",
     [](const IpOperand& a) {
       return a.has_length ? Object::text(fmt::format("{}/{}", a.prefix.address.bits, a.prefix.length))
                           : number_of(a.prefix.address.bits);
     }},
    {"version", [](const IpOperand& a) { return Object::integer(a.is_v6() ? 6 : 4); }},
    {"type", [](const IpOperand& a) { return Object::view(a.is_single() || !a.is_first() ? "address" : "network"); }},
    {"bool", [](const IpOperand& /*valid*/) { return Object::boolean(true); }},
    {"ipv4 v4", [](const IpOperand& a) { return a.is_v6() ? Object::boolean(false) : a.written; }},
    {"ipv6 v6",
     [](const IpOperand& a) {
       return a.is_v6()
                  ? a.written
                  : Object::text(fmt::format("::ffff:{}/{}", formats::ip_text(a.prefix.address), a.prefix.length + 96));
     }},
    {"private", [](const IpOperand& a) { return only_if(is_private(a), a.written); }},
    {"public",
     [](const IpOperand& a) {
       return only_if(!is_private(a) && !is_loopback(a) && !is_multicast(a) && a.prefix.address.bits != 0, a.written);
     }},
    {"loopback lo", [](const IpOperand& a) { return only_if(is_loopback(a), a.written); }},
    {"link-local", [](const IpOperand& a) { return only_if(is_link_local(a), a.written); }},
    {"multicast", [](const IpOperand& a) { return only_if(is_multicast(a), a.written); }},
    {"unicast", [](const IpOperand& a) { return only_if(!is_multicast(a), a.written); }},
    {"revdns", reverse_name},
    {"wrap", wrapped},
};

/// A negative index counts from the end.
std::optional<IpAddress> nth(const IpOperand& a, int64_t index) {
  const auto distance = static_cast<IpBits>(index < 0 ? -(index + 1) : index);
  if (distance > a.prefix.host_mask()) return std::nullopt;
  return a.at(index < 0 ? a.prefix.last().bits - distance : a.prefix.first().bits + distance);
}

bool encloses(const IpOperand& outer, const IpOperand& inner) {
  return outer.prefix.contains(inner.prefix.address) && inner.prefix.length >= outer.prefix.length;
}

Object answer(const IpOperand& a, const std::string& query) {
  for (const Query& row : kQueries) {
    const std::vector<std::string_view> names = split(row.names, " ");
    if (std::ranges::find(names, query) != names.end()) return row.answer(a);
  }
  if (const std::optional<Object> index = parse_int(query, 10)) {
    if (a.is_single()) return whole_text(a);
    const std::optional<IpAddress> address = nth(a, index->as_integer());
    return address ? text_of(*address, a.prefix.length) : Object::boolean(false);
  }
  const std::optional<IpOperand> network = parse(Object::text(query));
  if (!network) throw_unserved_option(fmt::format("there is no query \"{}\"", query));
  return only_if(encloses(*network, a), a.written);
}

Object ipaddr(const Object& value, const std::string& query, std::optional<IpFamily> family) {
  if (!value.is_sequence()) {
    const std::optional<IpOperand> address = parse(value);
    const bool fits = address && family.value_or(address->prefix.address.family) == address->prefix.address.family;
    return fits ? answer(*address, query) : Object::boolean(false);
  }
  const Descent descent;
  Items kept;
  for (const Object& item : look_at_all(value.items())) {
    if (Object result = ipaddr(item, query, family); truth(result)) kept.emplace_back(std::move(result));
  }
  return Object::list(std::move(kept));
}

Slot query_family(const BuiltinCall& call, std::optional<IpFamily> family) {
  return ipaddr(call[0], call.given(1) ? call.printed(1) : "", family);
}

Slot ipwrap(const BuiltinCall& call) {
  const auto wrap = [](const Object& value) {
    const std::optional<IpOperand> address = parse(value);
    return address ? wrapped(*address) : value;
  };
  if (!call[0].is_sequence()) return wrap(call[0]);
  return Object::list(vector_of<Slot>(look_at_all(call[0].items()), [&](const Object& item) { return wrap(item); }));
}

IpOperand required(const Object& value) {
  const std::optional<IpOperand> address = parse(value);
  if (!address) throw_bad_argument(fmt::format("{} is no IP address or network", excerpt(value)));
  return *address;
}

Slot ipmath(const BuiltinCall& call) {
  const IpOperand a = required(call[0]);
  const IpBits bits = a.prefix.address.bits + static_cast<IpBits>(call.integer(1));
  if (!a.is_v6() && bits > UINT32_MAX) throw_bad_argument("the result is no IPv4 address");
  return text_of(a.at(bits));
}

Slot nthhost(const BuiltinCall& call) {
  const std::optional<IpOperand> network = parse(call[0]);
  const std::optional<Object> index = parse_int(call.printed(1), 10);
  const auto address = network && index ? nth(*network, index->as_integer()) : std::nullopt;
  return address ? text_of(*address) : Object::boolean(false);
}

Slot ipsubnet(const BuiltinCall& call) {
  const IpOperand a = required(call[0]);
  if (!call.given(1)) return text_of(a.prefix.first(), a.prefix.length);
  const int64_t length = parse_int(call.printed(1), 10).value_or(call[1]).as_integer();
  if (length < 0 || length > a.prefix.address.width()) throw_bad_argument("the prefix length is out of range");
  const IpPrefix resized{a.prefix.address, static_cast<int>(length)};
  if (a.is_single()) return text_of(resized.first(), resized.length);
  if (length < a.prefix.length) return Object::boolean(false);
  const IpBits last = length == 0 ? 0 : a.prefix.host_mask() / (resized.host_mask() + 1);
  if (!call.given(2)) return Object::text(fmt::format("{}", last + 1));
  const int64_t index = parse_int(call.printed(2), 10).value_or(call[2]).as_integer();
  const IpBits position = static_cast<IpBits>(index) + (index < 0 ? last + 1 : 0);
  if (position > last) return Object::boolean(false);
  return text_of(a.at(a.prefix.first().bits + position * (resized.host_mask() + 1)), resized.length);
}

constexpr Builtin kNetworkFilters[] = {
    {"ipaddr(value, query?)",
     "Gives the value if it is an IP address or a network, and false if not. Of a list it keeps the valid items. A "
     "`query` such as `address`, `network`, `netmask`, `prefix` or `private` picks a part or a kind.",
     [](const BuiltinCall& call) { return query_family(call, std::nullopt); }},
    {"ipmath(address, amount)", "Adds `amount`, which may be negative, to an IP address.", ipmath},
    {"ipsubnet(network, query?, index?)",
     "Divides a network into subnets whose prefix length is `query`, and gives their number, or the one at `index`. "
     "For a single address, it gives the subnet that holds it.",
     ipsubnet},
    {"ipv4(value, query?)", "Works as `ipaddr`, but accepts only IPv4.",
     [](const BuiltinCall& call) { return query_family(call, IpFamily::kV4); }},
    {"ipv6(value, query?)", "Works as `ipaddr`, but accepts only IPv6.",
     [](const BuiltinCall& call) { return query_family(call, IpFamily::kV6); }},
    {"ipwrap(value)",
     "Puts square brackets around an IPv6 address, or each one in a list, and leaves all else as it is.", ipwrap},
    {"network_in_network(network, test)", "Says whether the address or network `test` lies inside the network.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(encloses(required(call[0]), required(call[1]))); }},
    {"next_nth_usable(network, offset)",
     "Gives the address that comes `offset` places after this one, if a host of the same network can have it.",
     [](const BuiltinCall& call) -> Slot { return usable_neighbour(required(call[0]), call.integer(1)); }},
    {"nthhost(network, query)",
     "Gives the address at the position `query` of the network. A negative position counts from the end.", nthhost},
};

}  // namespace

Builtins network_filters() { return kNetworkFilters; }

}  // namespace inlay::jinja
