#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace inlay::formats {

using IpBits = __uint128_t;

enum class IpFamily { kV4, kV6 };

struct IpAddress {
  IpFamily family = IpFamily::kV4;
  /// The address as a number.
  IpBits bits = 0;

  int width() const { return family == IpFamily::kV4 ? 32 : 128; }
  bool operator==(const IpAddress&) const = default;
};

/// `10.1.2.3/16`. The address keeps its host bits.
struct IpPrefix {
  IpAddress address;
  int length = 0;

  /// The mask has ones in the host bits, which is also the number of the last address.
  IpBits host_mask() const;
  IpAddress netmask() const;
  IpAddress first() const { return {address.family, address.bits & ~host_mask()}; }
  IpAddress last() const { return {address.family, address.bits | host_mask()}; }
  bool contains(const IpAddress& other) const;
};

/// Four decimal parts with no leading zeros, or IPv6 with no zone.
std::optional<IpAddress> parse_ip_address(std::string_view text);
/// An address, `/` and a length.
std::optional<IpPrefix> parse_ip_prefix(std::string_view text);

/// IPv6 as RFC 5952 has it: lower case, with `::` for the longest run of zeros.
std::string ip_text(const IpAddress& address);
std::string ip_text(const IpPrefix& prefix);

}  // namespace inlay::formats
