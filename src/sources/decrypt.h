#pragma once
#include "functions/function.h"
#include "resolve/source.h"

namespace inlay::secrets {
class Keyring;
}

namespace inlay::sources {

/// `decrypt` and `decrypt_file`. Each reads the source of its own name, with the ciphertext or the file as the path.
functions::Group decrypt_functions();

/// Registers both sources. `keys` is called when one is first used.
void add_decrypt_sources(resolve::Sources& sources, const std::function<secrets::Keyring&()>& keys);

}  // namespace inlay::sources
