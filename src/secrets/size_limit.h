#pragma once
#include <optional>
#include <string>

#include "secrets/byte_stream.h"
#include "secrets/cipher.h"

/// One limit for reading and for writing, so that whatever a `secret` command writes, the others open. It is the
/// cipher's `most_bytes` for a file that is one message, and that of any file for the rest.
namespace inlay::secrets {

std::string read_encrypted(ByteStream& stream);
/// Here `-` is a name like any other.
std::string read_encrypted(const std::string& path);
std::optional<std::string> read_encrypted_if_present(const std::string& path);

/// Gives `file` back, unless `read_encrypted` would refuse it.
std::string readable(std::string file);
void require_readable_size(size_t bytes, size_t most);

/// Whether it is an age file that can only be streamed, or could be once it is written with `armor`.
bool is_large_age(const std::string& path, Armor armor = Armor::kBinary);

}  // namespace inlay::secrets
