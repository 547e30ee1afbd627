#include "crypto/encoding.h"

#include <nettle/base16.h>
#include <nettle/base64.h>

#include "base/strings.h"
#include "crypto/memory.h"

namespace inlay::crypto {

std::string to_base64(std::string_view bytes, Padding padding) {
  std::string text(BASE64_ENCODE_RAW_LENGTH(bytes.size()), '\0');
  base64_encode_raw(text.data(), bytes.size(), bytes_of(bytes));
  while (padding == Padding::kUnpadded && text.ends_with('=')) text.pop_back();
  return text;
}

std::optional<std::string> from_base64(std::string_view text, Padding padding) {
  base64_decode_ctx state;
  base64_decode_init(&state);
  std::string bytes(BASE64_DECODE_LENGTH(text.size()), '\0');
  size_t size = bytes.size();
  if (base64_decode_update(&state, &size, buffer_of(bytes), text.size(), text.data()) == 0) return std::nullopt;
  if (padding == Padding::kUnpadded) {
    if (text.find('=') != std::string_view::npos) return std::nullopt;
    size_t none = 0;
    unsigned char unused = 0;
    if (base64_decode_update(&state, &none, &unused, (3 - size % 3) % 3, "==") == 0) return std::nullopt;
  }
  if (base64_decode_final(&state) == 0) return std::nullopt;
  bytes.resize(size);
  return bytes;
}

std::optional<std::string> from_go_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == '\r' || c == '\n'; });
  const size_t padding = digits.size() - trim_end(digits, "=").size();
  digits.replace(digits.size() - padding, padding, padding, 'A');
  if (padding > 2 || digits.find_first_of("= \t\v\f") != std::string::npos) return std::nullopt;
  auto bytes = from_base64(digits);
  if (!bytes || digits.size() % 4 != 0) return std::nullopt;
  bytes->resize(bytes->size() - padding);
  return bytes;
}

std::string to_hex(std::string_view bytes) {
  std::string text(BASE16_ENCODE_LENGTH(bytes.size()), '\0');
  base16_encode_update(text.data(), bytes.size(), bytes_of(bytes));
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  base16_decode_ctx state;
  base16_decode_init(&state);
  std::string bytes(BASE16_DECODE_LENGTH(text.size()), '\0');
  size_t size = bytes.size();
  if (base16_decode_update(&state, &size, buffer_of(bytes), text.size(), text.data()) == 0) return std::nullopt;
  if (base16_decode_final(&state) == 0) return std::nullopt;
  bytes.resize(size);
  return bytes;
}

}  // namespace inlay::crypto
