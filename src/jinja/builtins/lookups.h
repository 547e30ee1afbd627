#pragma once
#include "jinja/builtin.h"

/// What the files of lookups share.
namespace inlay::jinja {

Builtins ini_lookups();
Builtins list_lookups();

/// The text of the file that a lookup finds under `name`, decrypted.
Object content_of(const Call& call, const Object& name);
Slot secret_text(const Call& call, std::string_view text);
/// A named argument as Ansible's plugins read a boolean: `yes` and `no` count.
bool option_is_on(const Table& options, std::string_view name, bool fallback = false);

}  // namespace inlay::jinja
