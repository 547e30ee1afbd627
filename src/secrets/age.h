#pragma once
#include "secrets/byte_stream.h"
#include "secrets/cipher.h"

/// age in bounded memory. `kAge` does the same for a message that is held whole.
namespace inlay::secrets::age {

inline constexpr std::string_view kArmorBegin = "-----BEGIN AGE ENCRYPTED FILE-----";
inline constexpr std::string_view kArmorEnd = "-----END AGE ENCRYPTED FILE-----";

/// What `sink` gets may be shown only once this returns. `whole_message` is asked for when an identity needs the age
/// program.
Lock open_stream(ByteStream& message, FunctionRef<std::string()> whole_message, Keyring& keys, Sink sink);

void seal_stream(ByteStream& plaintext, const Lock& lock, Sink sink);

}  // namespace inlay::secrets::age
