#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What the rest of inlay needs of encrypted data.
namespace inlay::secrets {

class Keyring;

enum class Format { kAnsibleVault, kOpenPgp, kAge, kSops };

/// As in `-format` and in a pipe: `ansible-vault`, `gpg`, `age` or `sops`.
std::string_view name_of(Format format);
std::optional<Format> format_named(std::string_view name);

/// The format in which `bytes` are encrypted as a whole. Nothing for plain text, with inline values or without.
std::optional<Format> format_of(std::string_view bytes);

/// Throws an error that names the encoding if `bytes` are encrypted data that was saved as UTF-16 or UTF-32.
void refuse_wide_ciphertext(std::string_view bytes, const std::string& name);

/// The exact plaintext of data in any format, or a text with its inline values opened. `name` is what errors call the
/// data; its ending tells YAML from other text. No failure can be caught by `try`, and data that is not encrypted is
/// one.
std::string decrypt(std::string_view bytes, const std::string& name, Keyring& keys);

/// Bytes of a text.
struct Span {
  size_t begin;
  size_t end;
};

/// Each armored OpenPGP message in `text`, as Salt finds them. `decrypt` opens one, also if it is indented or has
/// `\n` for its line ends. A message without its last line runs to the end of the text, and so fails to open.
std::vector<Span> armored_spans(std::string_view text);

}  // namespace inlay::secrets
