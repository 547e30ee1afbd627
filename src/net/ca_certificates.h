#pragma once
#include <string>

/// For `net` alone. Go's clients take every file of a CA folder, where OpenSSL finds only those named by their hash.
namespace inlay::net {

/// The certificates in `folder` and its subfolders, as one PEM text. Throws if there is none.
std::string certificates_under(const std::string& folder);

/// Those in `bundle`, and directly in `folders`, which are joined by `:`. What cannot be read is passed over.
std::string system_certificates(const std::string& bundle, const std::string& folders);

}  // namespace inlay::net
