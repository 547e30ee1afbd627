#pragma once
#include "call/call.h"
#include "resolve/source.h"

namespace inlay::secrets {
class Keyring;
}

namespace inlay::sources {

/// The two sources that are no rows of the table, since they need keys and not services. The path of a reference is the
/// ciphertext for the first, and the file's for the second.
inline constexpr const char* kDecryptText = "decrypt";
inline constexpr const char* kDecryptFile = "decrypt_file";

/// Each reads the source of its own name.
call::Group decrypt_functions();

/// Registers both sources. `keys` is called when one is first used.
void add_decrypt_sources(resolve::Sources& sources, const std::function<secrets::Keyring&()>& keys);

}  // namespace inlay::sources
