#include "formats/ip.h"
#include "hcl/functions/functions.h"

namespace inlay::hcl::functions {
namespace {

using formats::IpBits;
using formats::IpPrefix;

/// Nomad has the same limit.
constexpr size_t kMostNewBits = 32;

IpPrefix network_argument(const Call& call) {
  const auto prefix = formats::parse_ip_prefix(call.text(0));
  if (!prefix) {
    throw Error({.summary = "not a network prefix",
                 .where = call.where(0),
                 .detail = fmt::format("found \"{}\"", call.text(0)),
                 .hint = "write it like 10.0.0.0/16 or fd00::/64"});
  }
  return {prefix->first(), prefix->length};
}

/// The first subnet of `network` whose prefix is longer by the argument `index`.
IpPrefix first_subnet(const Call& call, size_t index, const IpPrefix& network) {
  const size_t bits = count_argument(call, index);
  const size_t most = std::min(kMostNewBits, static_cast<size_t>(network.address.width() - network.length));
  if (bits > most) {
    throw Error({.summary = "the prefix cannot grow by this many bits",
                 .where = call.where(index),
                 .detail = fmt::format("/{} can grow by at most {}", network.length, most),
                 .hint = "give the bits to add, not the new length: 8 makes a /24 of a /16"});
  }
  return {network.address, network.length + static_cast<int>(bits)};
}

Value cidr_host(const Call& call) {
  const IpPrefix network = network_argument(call);
  const int64_t number = call.integer(1);
  const auto distance = static_cast<IpBits>(number < 0 ? -(number + 1) : number);
  if (distance > network.host_mask()) {
    throw Error({.summary = "the network has no host with this number",
                 .where = call.where(1),
                 .detail = fmt::format("{} has {} addresses", ip_text(network), network.host_mask() + 1),
                 .hint = "the first address has number 0, and the last -1"});
  }
  formats::IpAddress host = network.address;
  host.bits += number < 0 ? network.host_mask() - distance : distance;
  return Value::text(ip_text(host));
}

Value cidr_netmask(const Call& call) { return Value::text(ip_text(network_argument(call).netmask())); }

Value cidr_subnet(const Call& call) {
  const IpPrefix network = network_argument(call);
  IpPrefix subnet = first_subnet(call, 1, network);
  const size_t count = size_t{1} << (subnet.length - network.length);
  const size_t number = count_argument(call, 2);
  if (number >= count) {
    throw Error({.summary = "the network has no subnet with this number",
                 .where = call.where(2),
                 .detail = fmt::format("the numbers go from 0 to {}", count - 1),
                 .hint = "add more bits, or use a lower number"});
  }
  subnet.address.bits += number * (subnet.host_mask() + 1);
  return Value::text(ip_text(subnet));
}

Value cidr_subnets(const Call& call) {
  const IpPrefix network = network_argument(call);
  std::vector<Value> subnets;
  IpBits last_used = 0;
  for (size_t i = 1; i < call.size(); ++i) {
    IpPrefix subnet = first_subnet(call, i, network);
    if (subnet.length == network.length) {
      throw Error({.summary = "a subnet needs at least one more bit",
                   .where = call.where(i),
                   .hint = "give a number of bits from 1 up"});
    }
    if (!subnets.empty()) {
      const IpBits last_before = last_used | subnet.host_mask();
      if (last_before == network.last().bits) {
        throw Error({.summary = "the network has no room left for this subnet",
                     .where = call.where(i),
                     .detail = fmt::format("the one before is {}", subnets.back().as_text()),
                     .hint = "list the larger subnets first, or start from a larger network"});
      }
      subnet.address.bits = last_before + 1;
    }
    last_used = subnet.last().bits;
    subnets.push_back(Value::text(ip_text(subnet)));
  }
  return string_list(std::move(subnets));
}

constexpr Function kNetworkFunctions[] = {
    {.signature = "cidrhost(prefix: string, number: number) -> string",
     .doc = "The address with this number in a network. A negative number counts from the end.",
     .example = {R"(cidrhost("10.0.1.0/24", 5))", R"("10.0.1.5")"},
     .run = cidr_host},
    {.signature = "cidrnetmask(prefix: string) -> string",
     .doc = "A network's mask, as an address.",
     .example = {R"(cidrnetmask("10.0.0.0/12"))", R"("255.240.0.0")"},
     .run = cidr_netmask},
    {.signature = "cidrsubnet(prefix: string, new_bits: number, number: number) -> string",
     .doc = "The subnet with this number, among those whose prefix is `new_bits` longer.",
     .example = {R"(cidrsubnet("10.0.0.0/16", 8, 2))", R"("10.0.2.0/24")"},
     .run = cidr_subnet},
    {.signature = "cidrsubnets(prefix: string, new_bits...: number) -> list(string)",
     .doc = "One subnet for each of `new_bits`, each after the one before.",
     .example = {R"(cidrsubnets("10.0.0.0/16", 4, 8))", R"(["10.0.0.0/20", "10.0.16.0/24"])"},
     .run = cidr_subnets},
};

}  // namespace

Group network_functions() { return {"Networks", kNetworkFunctions}; }

}  // namespace inlay::hcl::functions
