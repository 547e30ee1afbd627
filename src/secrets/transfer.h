#pragma once
#include <sys/types.h>

#include <string>

#include "secrets/encrypted_file.h"

/// From one file to another, with age in bounded memory. `-` is standard input, and `/dev/stdout` standard output. A
/// destination is as it was unless the whole of the source was read and found sound.
namespace inlay::secrets {

void encrypt_file(const std::string& source, const std::string& destination, Format format, const FileContext& context);
/// Without `mode`, it refuses a destination that everyone may read, or makes it private if it is the source.
void decrypt_file(const std::string& source, const std::string& destination, const FileContext& context,
                  std::optional<mode_t> mode = std::nullopt);

}  // namespace inlay::secrets
