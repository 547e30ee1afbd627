#pragma once
#include "secrets/age_keys.h"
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

/// As `kAge.open`, for a message that is known to be for `recipient`.
Opened open_for(const std::string& recipient, std::string_view message, Keyring& keys);

/// One for each reader. It reads the header alone.
std::vector<Stanza> stanzas_of(ByteStream& message);
/// Throws for damage that shows without a key.
void check_layout(ByteStream& message);
/// The recipient of the identity at hand that opens `stanza`. Empty when there is none.
std::string recipient_at_hand(const Stanza& stanza, Keyring& keys);

}  // namespace inlay::secrets::age
