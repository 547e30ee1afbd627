#pragma once
#include <optional>
#include <string>

#include "secrets/cipher/cipher.h"

/// Messages in any cipher, and the reading and replacing of encrypted files.
///
/// One size limit holds for reading and for writing, so that whatever a `secret` command writes, the others open. It is
/// the cipher's `most_bytes` for a file that is one message, and that of any file for the rest.
namespace inlay::secrets {

/// Gives the cipher whose messages start as `bytes` do, or null.
const Cipher* cipher_of(std::string_view bytes);

Opened open_message(std::string_view message, Keyring& keys);
/// Encrypts with the cipher that `sealing` names, and refuses a partial one and a result that is not `readable`.
std::string seal_message(std::string_view plaintext, const Sealing& sealing, Keyring& keys);
void require_whole(const Sealing& sealing);

std::string read_encrypted(ByteStream& stream);
/// Reads the file at `path`, where `-` is a name like any other.
std::string read_encrypted(const std::string& path);
std::optional<std::string> read_encrypted_if_present(const std::string& path);

/// Gives `file` back, unless `read_encrypted` would refuse it.
std::string readable(std::string file);

/// Tells whether `path` is an age file that can only be streamed, or could be once it is written with `armor`.
bool is_large_age(const std::string& path, Armor armor = Armor::kBinary);

/// The mode of a new file of ciphertext, before the umask.
inline constexpr unsigned kEncryptedFileMode = 0644;
/// Writes `after` unless the file no longer holds `before`, where nothing means that there was no file.
[[nodiscard]] bool replace_if_unchanged(const std::string& path, const std::optional<std::string>& before,
                                        std::string_view after);

}  // namespace inlay::secrets
