#include "secrets/secrets.h"

#include <algorithm>
#include <array>

#include "base/wide_text.h"
#include "secrets/encrypted_file.h"
#include "secrets/inline_file.h"
#include "secrets/openpgp.h"
#include "secrets/sops_syntax.h"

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
  return sops::recognises(bytes) ? std::optional(Format::kSops) : std::nullopt;
}

void refuse_wide_ciphertext(std::string_view bytes, const std::string& name) {
  const std::optional<WideText> wide = as_wide_text(bytes);
  if (wide && (format_of(wide->ascii) || has_inline_values(wide->ascii, name))) refuse_wide_text(bytes, name);
}

std::string decrypt(std::string_view bytes, const std::string& name, Keyring& keys) {
  std::string plaintext;
  try {
    naming(name, [&] { plaintext = require_encrypted(std::string(bytes), {name, keys, Target()})->plaintext(); });
  } catch (Error& error) {
    for (Diagnostic& failure : error.diagnostics()) failure.cause = std::max(failure.cause, Cause::kUnavailable);
    throw;
  }
  return plaintext;
}

std::vector<Span> armored_spans(std::string_view text) {
  std::vector<Span> spans;
  for (size_t begin = text.find(openpgp::kArmorBegin); begin != std::string_view::npos;) {
    const size_t last = text.find(openpgp::kArmorEnd, begin);
    spans.push_back({begin, last == std::string_view::npos
                                ? text.size()
                                : end_of_armor(text, begin, last + openpgp::kArmorEnd.size())});
    begin = text.find(openpgp::kArmorBegin, spans.back().end);
  }
  return spans;
}

}  // namespace inlay::secrets
