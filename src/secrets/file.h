#pragma once

#include <sys/types.h>

#include <string>

#include "secrets/encrypted_file/encrypted_file.h"

/// One file in any format: opening it, encrypting it, and doing either from one path to another.
///
/// Between paths, age works in bounded memory. `-` is standard input, and `/dev/stdout` standard output. A destination
/// is as it was unless the whole of the source was read and found sound.
namespace inlay::secrets {

/// Opens `bytes` in the format that they show. It gives null when nothing in them is encrypted.
std::unique_ptr<EncryptedFile> open_encrypted(std::string bytes, const FileContext& context);
/// Does as `open_encrypted`, but throws for plain data.
std::unique_ptr<EncryptedFile> require_encrypted(std::string bytes, const FileContext& context);

/// Makes a new file for the context's target. It gives `existing` itself if a key at hand shows that this has the same
/// plaintext and readers.
std::string encrypt(std::string_view plaintext, Format format, const FileContext& context,
                    std::string_view existing = {});
void encrypt_file(const std::string& source, const std::string& destination, Format format, const FileContext& context);
/// Without `mode`, it refuses a destination that everyone may read, or makes it private if it is the source.
void decrypt_file(const std::string& source, const std::string& destination, const FileContext& context,
                  std::optional<mode_t> mode = std::nullopt);

}  // namespace inlay::secrets
