#include "formats/ip.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>

#include "base/strings.h"

namespace inlay::formats {
namespace {

IpBits ones(int count) { return count == 128 ? ~IpBits{0} : (IpBits{1} << count) - 1; }

/// inet_ntop does not serve here, since it ends some addresses in dotted form: `::1:0` would be `::0.1.0.0`.
std::string v6_text(IpBits bits) {
  constexpr int kGroups = 8;
  const auto group = [&](int index) { return static_cast<uint16_t>(bits >> (16 * (kGroups - 1 - index))); };
  const auto groups = [&](int begin, int end) {
    std::string text;
    for (int i = begin; i < end; ++i) text += fmt::format("{}{:x}", i > begin ? ":" : "", group(i));
    return text;
  };
  int longest = 0;
  int longest_end = 0;
  for (int i = 0, zeros = 0; i < kGroups; ++i) {
    zeros = group(i) == 0 ? zeros + 1 : 0;
    if (zeros > longest) {
      longest = zeros;
      longest_end = i + 1;
    }
  }
  return longest < 2 ? groups(0, kGroups) : groups(0, longest_end - longest) + "::" + groups(longest_end, kGroups);
}

}  // namespace

IpBits IpPrefix::host_mask() const { return ones(address.width() - length); }

IpAddress IpPrefix::netmask() const { return {address.family, ones(address.width()) & ~host_mask()}; }

bool IpPrefix::contains(const IpAddress& other) const {
  return other.family == address.family && (other.bits & ~host_mask()) == first().bits;
}

std::optional<IpAddress> parse_ip_address(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const bool v6 = text.find(':') != std::string_view::npos;
  std::array<unsigned char, 16> bytes{};
  if (inet_pton(v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1) return std::nullopt;
  IpAddress address{.family = v6 ? IpFamily::kV6 : IpFamily::kV4};
  for (size_t i = 0; i < (v6 ? 16U : 4U); ++i) address.bits = address.bits << 8 | bytes[i];
  return address;
}

std::optional<IpPrefix> parse_ip_prefix(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const auto address = parse_ip_address(text.substr(0, slash));
  const auto length = number_from<uint8_t>(text.substr(slash + 1));
  if (!address || !length || *length > address->width()) return std::nullopt;
  return IpPrefix{*address, *length};
}

std::string ip_text(const IpAddress& address) {
  if (address.family == IpFamily::kV6) return v6_text(address.bits);
  const auto bits = static_cast<uint32_t>(address.bits);
  return fmt::format("{}.{}.{}.{}", bits >> 24, bits >> 16 & 0xFF, bits >> 8 & 0xFF, bits & 0xFF);
}

std::string ip_text(const IpPrefix& prefix) { return fmt::format("{}/{}", ip_text(prefix.address), prefix.length); }

}  // namespace inlay::formats
