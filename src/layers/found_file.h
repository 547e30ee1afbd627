#pragma once
#include <optional>
#include <string>

/// A configuration can run programs, so one that nobody named is read only if no other user could have written it.
namespace inlay::layers {

/// Throws unless we, root or the user behind `sudo` own `path` and what it links to, and others cannot write it.
void require_trusted(const std::string& path);

/// As `read_file_if_present`, with that check made on the very file that is read.
std::optional<std::string> read_trusted_file(const std::string& path);

}  // namespace inlay::layers
