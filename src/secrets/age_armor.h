#pragma once
#include "secrets/byte_stream.h"
#include "secrets/cipher.h"

/// The text form of an age message.
namespace inlay::secrets::age {

inline constexpr std::string_view kArmorBegin = "-----BEGIN AGE ENCRYPTED FILE-----";
inline constexpr std::string_view kArmorEnd = "-----END AGE ENCRYPTED FILE-----";

/// Of armor, and of the header inside it.
inline constexpr size_t kColumns = 64;
inline constexpr size_t kLongestLine = size_t{16} << 10;

/// Gives `read` the message in its binary form, and says which form it had.
void read_binary_form(ByteStream& message, FunctionRef<void(ByteStream&, Armor)> read);
/// Sends the binary form that `write` makes on to `sink`, in the form that `armor` asks for.
void write_binary_form(Armor armor, Sink sink, FunctionRef<void(Sink)> write);

}  // namespace inlay::secrets::age
