#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "secrets/cipher/cipher.h"

/// The text forms of age: armor for a message, and Bech32 (BIP 173) for a key. The `prefix` of a key is in lower case,
/// and lacks the `1` that follows it.
namespace inlay::secrets::age {

inline constexpr std::string_view kArmorBegin = "-----BEGIN AGE ENCRYPTED FILE-----";
inline constexpr std::string_view kArmorEnd = "-----END AGE ENCRYPTED FILE-----";

/// The width of armor, and of the header inside it.
inline constexpr size_t kColumns = 64;
inline constexpr size_t kLongestLine = size_t{16} << 10;

/// Gives `read` the message in its binary form, and says which form it had.
void read_binary_form(ByteStream& message, FunctionRef<void(ByteStream&, Armor)> read);
/// Sends the binary form that `write` makes on to `sink`, in the form that `armor` asks for.
void write_binary_form(Armor armor, Sink sink, FunctionRef<void(Sink)> write);

std::string to_bech32(std::string_view prefix, std::string_view bytes);
/// Takes either case. It gives nothing for another prefix or a wrong checksum.
std::optional<std::string> from_bech32(std::string_view prefix, std::string_view text);

}  // namespace inlay::secrets::age
