#pragma once
#include "secrets/encrypted_file.h"

/// SOPS files, changed as text: what is not a value keeps its bytes.
namespace inlay::secrets::sops {

bool recognises(std::string_view bytes);
/// For bytes that are not recognised: throws if they have SOPS's values, so that only the metadata is missing.
void refuse_if_cut_short(std::string_view bytes, std::string_view name);

std::unique_ptr<EncryptedFile> open_file(std::string bytes, const FileContext& context);

std::string encrypt(std::string_view plaintext, const FileContext& context);

/// Whether `bytes` are a SOPS file whose settings leave any text at `path` unencrypted.
bool shows_text_at(std::string bytes, const KeyPath& path, const std::string& name);

/// What a merge needs of a file without opening it.
struct Outline {
  Syntax syntax;
  /// Equal for two files that have the same data key, master keys and settings.
  std::string keys;
};

Outline outline_of(std::string bytes, const FileContext& context);

}  // namespace inlay::secrets::sops
