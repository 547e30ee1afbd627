#pragma once
#include <optional>
#include <string>
#include <string_view>

/// BIP 173, in which age writes its keys. `prefix` is in lower case and lacks the `1` that follows it.
namespace inlay::secrets {

std::string to_bech32(std::string_view prefix, std::string_view bytes);
/// Takes either case. Nothing for another prefix or a wrong checksum.
std::optional<std::string> from_bech32(std::string_view prefix, std::string_view text);

}  // namespace inlay::secrets
