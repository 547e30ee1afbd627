#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/keys/format.h"

/// Encrypted data in every format. This header is what the rest of inlay needs to read it. The `secret` commands start
/// from `file.h` for one file, `tree.h` for whole folders, and `merge.h` and `git.h` for a repository.
namespace inlay::secrets {

class Keyring;
struct KeySettings;

/// Makes the keyring of a run, which knows every format and every kind of SOPS key.
std::unique_ptr<Keyring> make_keyring(KeySettings settings);

/// Gives the name that `-format` and a pipe use: `ansible-vault`, `gpg`, `age` or `sops`.
std::string_view name_of(Format format);
std::optional<Format> format_named(std::string_view name);

/// Gives the format in which `bytes` are encrypted as a whole. It gives nothing for plain text, with inline values or
/// without.
std::optional<Format> format_of(std::string_view bytes);

/// Throws an error that names the encoding if `bytes` are encrypted data that was saved as UTF-16 or UTF-32.
void refuse_wide_ciphertext(std::string_view bytes, const std::string& name);

/// The exact plaintext of data in any format, or a text with its inline values opened. `name` is what errors call the
/// data; its ending tells YAML from other text. Data that is not encrypted is a failure, and `try` can catch no
/// failure.
std::string decrypt(std::string_view bytes, const std::string& name, Keyring& keys);

/// The offsets of a part of a text.
struct Span {
  size_t begin;
  size_t end;
};

/// Gives each armored OpenPGP message in `text`, as Salt finds them. `decrypt` opens one, also if it is indented or has
/// `\n` for its line ends. A message without its last line runs to the end of the text, and so fails to open.
std::vector<Span> armored_spans(std::string_view text);

}  // namespace inlay::secrets
