#pragma once
#include "secrets/byte_stream.h"
#include "secrets/cipher.h"

/// age in bounded memory. `kAge` does the same for a message that is held whole.
namespace inlay::secrets::age {

/// What `sink` gets may be shown only once this returns. `whole_message` is asked for when an identity needs the age
/// program.
Lock open_stream(ByteStream& message, FunctionRef<std::string()> whole_message, Keyring& keys, Sink sink);

void seal_stream(ByteStream& plaintext, const Lock& lock, Sink sink);

/// The same plaintext under a new file key, for the lock that `next_lock` makes of the old one. What `sink` gets may
/// be kept only once this returns. Keys that need the age program are refused.
void reseal_stream(ByteStream& message, FunctionRef<Lock(const Lock&)> next_lock, Keyring& keys, Sink sink);

}  // namespace inlay::secrets::age
