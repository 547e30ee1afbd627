#pragma once
#include <string>
#include <string_view>

/// The views of a string that C libraries want.
namespace inlay::crypto {

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data());
}

inline unsigned char* buffer_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace inlay::crypto
