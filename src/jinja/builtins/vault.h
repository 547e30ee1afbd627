#pragma once
#include "jinja/builtin.h"

/// The filters and tests of ansible-vault.
namespace inlay::jinja {

Builtins vault_filters();
Builtins vault_tests();

/// Whether `builtin` wants an encrypted subject as it was written.
bool takes_ciphertext(const Builtin& builtin);

}  // namespace inlay::jinja
