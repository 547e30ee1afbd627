#pragma once
#include "secrets/encrypted_file/encrypted_file.h"

/// Texts that are plain but for some encrypted values, such as Ansible's `!vault` and Salt's armor. `open_inline_file`
/// is the way in.
namespace inlay::secrets {

bool has_inline_values(std::string_view text, const std::string& name);

/// Opens a text with any number of inline values. If it has none, `set` gives it its first.
std::unique_ptr<EncryptedFile> open_inline_file(std::string text, const FileContext& context);

/// Gives `key: !vault |` and the lines under it, or the like for OpenPGP and age, to paste into YAML.
std::string encrypt_entry(const std::string& key, std::string_view plaintext, Format format,
                          const FileContext& context);

}  // namespace inlay::secrets
