#pragma once
#include <string_view>

#include "secrets/cipher/cipher.h"

/// What follows age's header: a nonce, then chunks of 64 KiB that are sealed one by one.
namespace inlay::secrets::age {

/// `sink` may be called from another thread, but from one at a time.
void seal_payload(std::string_view file_key, ByteStream& plaintext, Sink sink);
/// Each piece that `sink` gets is authentic, but the whole is so only once this returns.
void open_payload(std::string_view file_key, ByteStream& payload, Sink sink);
/// Opens each chunk and seals it under another key. As with `open_payload`, the whole is sound only once this returns.
void reseal_payload(std::string_view old_file_key, std::string_view new_file_key, ByteStream& payload, Sink sink);

}  // namespace inlay::secrets::age
