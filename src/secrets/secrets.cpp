#include "secrets/secrets.h"

#include <algorithm>
#include <array>

#include "base/wide_text.h"
#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/file.h"
#include "secrets/inline/inline.h"
#include "secrets/openpgp/openpgp.h"
#include "secrets/sops/master_keys.h"
#include "secrets/sops/sops.h"

namespace inlay::secrets {
namespace {

constexpr std::array<std::string_view, 4> kFormatNames = {"ansible-vault", "gpg", "age", "sops"};

std::string open_key_file(const std::string& bytes, const std::string& path, Keyring& keys) {
  refuse_wide_ciphertext(bytes, path);
  return format_of(bytes) ? decrypt(bytes, path, keys) : bytes;
}

}  // namespace

std::unique_ptr<Keyring> make_keyring(KeySettings settings) {
  std::vector<SopsKeyKind> kinds = sops::standard_key_kinds();
  for (SopsKeyKind& given : settings.sops_key_kinds) {
    const auto same = std::ranges::find(kinds, given.name, &SopsKeyKind::name);
    (same == kinds.end() ? kinds.emplace_back() : *same) = std::move(given);
  }
  settings.sops_key_kinds = std::move(kinds);
  return std::make_unique<Keyring>(std::move(settings), open_key_file);
}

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
  if (wide && (format_of(wide->text) || has_inline_values(wide->text, name))) refuse_wide_text(bytes, name);
}

std::string decrypt(std::string_view bytes, const std::string& name, Keyring& keys) {
  try {
    return naming(name,
                  [&] { return require_encrypted(std::string(bytes), {name, keys, EncryptionTarget()})->plaintext(); });
  } catch (Error& error) {
    for (Diagnostic& failure : error.diagnostics()) failure.cause = std::max(failure.cause, Cause::kUnavailable);
    throw;
  }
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
