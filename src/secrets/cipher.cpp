#include "secrets/cipher.h"

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace inlay::secrets {
namespace {

constexpr std::array kCiphers = {&kAnsibleVault, &kOpenPgp, &kAge};

}  // namespace

const Cipher* cipher_of(std::string_view bytes) {
  const auto* found = std::ranges::find_if(kCiphers, [&](const Cipher* cipher) { return cipher->recognises(bytes); });
  return found == kCiphers.end() ? nullptr : *found;
}

Opened open_message(std::string_view message, Keyring& keys) {
  const Cipher* cipher = cipher_of(message);
  if (cipher == nullptr) throw_damaged("it does not start as ansible-vault, OpenPGP or age data does");
  return cipher->open(message, keys);
}

void require_whole(const Lock& lock) {
  if (!lock.partial) return;
  throw Error({.summary = "the data does not say who else can open it",
               .detail = "encrypting it anew could shut someone out",
               .hint = "name every recipient with -recipient or -recipients-file"});
}

std::string seal_message(std::string_view plaintext, const Lock& lock, Keyring& keys) {
  require_whole(lock);
  return (*std::ranges::find(kCiphers, lock.format, &Cipher::format))->seal(plaintext, lock, keys);
}

std::string_view text_start(std::string_view bytes) { return trim_start(without_byte_order_mark(bytes)); }

size_t end_of_armor(std::string_view text, size_t begin, size_t end) {
  const bool is_one_line = text.substr(begin, end - begin).find('\n') == std::string_view::npos;
  return is_one_line && text.substr(end).starts_with("\\n") ? end + 2 : end;
}

std::string wrap_lines(std::string_view text, size_t width) {
  std::string lines;
  lines.reserve(text.size() + text.size() / width + 1);
  for (size_t at = 0; at < text.size(); at += width) lines.append(text.substr(at, width)).push_back('\n');
  return lines;
}

void throw_damaged(std::string detail) {
  throw Error({.summary = "the encrypted data is damaged",
               .detail = std::move(detail),
               .hint = "it was cut short or changed: restore it from version control or a backup",
               .cause = Cause::kUnavailable});
}

void throw_damaged_text(std::string_view text, std::string detail) {
  throw_damaged(has_cr_line_ends(text) ? "its line ends were changed to CR alone" : std::move(detail));
}

void naming(const std::string& name, FunctionRef<void()> work) {
  try {
    work();
  } catch (Error& error) {
    for (Diagnostic& failure : error.diagnostics()) {
      if (failure.where || failure.detail == name || failure.detail.starts_with(name + ":")) continue;
      failure.detail = failure.detail.empty() ? name : name + ": " + failure.detail;
    }
    throw;
  }
}

}  // namespace inlay::secrets
