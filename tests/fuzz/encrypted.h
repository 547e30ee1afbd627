#pragma once
#include <string>
#include <string_view>

#include "base/functional.h"
#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/file.h"
#include "secrets/secrets.h"

/// What the targets of the encrypted formats share. They hold the keys, so an input gets past every MAC.
namespace inlay::fuzz {

inline constexpr const char* kPassword = "password";

const std::string& age_recipient();

/// Has `kPassword` and the identity of `age_recipient`. It refuses Vault's transit engine.
secrets::KeySettings key_settings();

/// The first four parts of an input.
struct EncryptedInput {
  explicit EncryptedInput(const std::string& input);

  std::string text;
  /// Of the file: `input.` and the part, such as `yaml`.
  std::string name;
  /// To get and to set.
  std::string key_path;
  /// What an editor saves.
  std::string draft;
};

/// `text` with each `<<plaintext>>` sealed. The lines of a message get the indent of its first, or are joined by `\n`
/// after a double quote.
std::string with_spans_sealed(std::string_view text, FunctionRef<std::string(std::string_view)> seal);

/// Does to `bytes` what each `secret` command does, and expects what those write to open again.
void try_commands(const std::string& bytes, const EncryptedInput& input, const secrets::FileContext& context);

}  // namespace inlay::fuzz
