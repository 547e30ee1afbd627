#include "secrets/secrets.h"

#include <algorithm>
#include <array>

#include "secrets/cipher.h"

namespace inlay::secrets {
namespace {

constexpr std::array<std::string_view, 4> kFormatNames = {"ansible-vault", "gpg", "age", "sops"};

}  // namespace

std::string_view name_of(Format format) { return kFormatNames.at(static_cast<size_t>(format)); }

std::optional<Format> format_named(std::string_view name) {
  const auto* found = std::ranges::find(kFormatNames, name);
  if (found == kFormatNames.end()) return std::nullopt;
  return static_cast<Format>(found - kFormatNames.begin());
}

std::optional<Format> format_of(std::string_view bytes) {
  if (const Cipher* cipher = cipher_of(bytes)) return cipher->format;
  return std::nullopt;
}

std::string decrypt(std::string_view bytes, const std::string& name, Keyring& keys) {
  std::string plaintext;
  naming(name, [&] { plaintext = open_message(bytes, keys).plaintext; });
  return plaintext;
}

std::vector<Span> armored_spans(std::string_view text) {
  constexpr std::string_view kFirstLine = "-----BEGIN PGP MESSAGE-----";
  constexpr std::string_view kLastLine = "-----END PGP MESSAGE-----";
  std::vector<Span> spans;
  for (size_t begin = text.find(kFirstLine); begin != std::string_view::npos;) {
    const size_t last = text.find(kLastLine, begin);
    spans.push_back({begin, last == std::string_view::npos ? text.size() : last + kLastLine.size()});
    begin = text.find(kFirstLine, spans.back().end);
  }
  return spans;
}

}  // namespace inlay::secrets
