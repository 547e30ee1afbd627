#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/keyring.h"
#include "secrets/secrets.h"

/// The formats that turn bytes into one message: ansible-vault, OpenPGP and age.
namespace inlay::secrets {

enum class Armor { kBinary, kText };

/// Where the recipients of an OpenPGP message come from, which says how gpg is to take them.
enum class Naming {
  kExact,  ///< They, and nobody else.
  kFirst,  ///< The user names them for a first encryption, to which `gpg.conf` may add as it does for gpg.
  kKept,   ///< They are the subkeys of an older message. One that has ended gives way to its key's current one.
};

/// Who can open a message: all that is needed to make another like it.
struct Lock {
  Format format = Format::kAnsibleVault;
  VaultPassword password;
  std::vector<std::string> recipients;
  std::optional<std::string> passphrase;
  /// ansible-vault is always text.
  Armor armor = Armor::kText;
  /// The message did not name everyone who can open it, so a new one made with this lock would shut someone out.
  bool partial = false;
  Naming naming = Naming::kExact;

  bool operator==(const Lock&) const = default;
};

struct Opened {
  std::string plaintext;
  Lock lock;
};

/// A row of the table of ciphers.
struct Cipher {
  Format format;
  /// The largest file that the `secret` commands hold whole, and so the largest that they make whole.
  size_t most_bytes;
  /// Looks at the start of the bytes alone.
  bool (*recognises)(std::string_view bytes);
  /// Throws for damage that shows without a key.
  void (*check_layout)(std::string_view message);
  Opened (*open)(std::string_view message, Keyring& keys);
  std::string (*seal)(std::string_view plaintext, const Lock& lock, Keyring& keys);
};

extern const Cipher kAnsibleVault;
extern const Cipher kOpenPgp;
extern const Cipher kAge;

/// Null unless `bytes` start as a message does.
const Cipher* cipher_of(std::string_view bytes);

Opened open_message(std::string_view message, Keyring& keys);
/// Refuses a partial lock.
std::string seal_message(std::string_view plaintext, const Lock& lock, Keyring& keys);
void require_whole(const Lock& lock);

/// `bytes` from their first character that is neither a byte-order mark nor white space.
std::string_view text_start(std::string_view bytes);
/// Where the armor from `begin` to `end` really ends. On one line, with `\n` for each break, it has one at its end too.
size_t end_of_armor(std::string_view text, size_t begin, size_t end);
/// `text` in lines of `width`, each with its line end.
std::string wrap_lines(std::string_view text, size_t width);

[[noreturn]] void throw_damaged(std::string detail);
/// Blames the line ends of `text` in place of `detail`, if they are CR alone.
[[noreturn]] void throw_damaged_text(std::string_view text, std::string detail);
/// Runs `work`, and puts `name` before the detail of each failure that has no place.
void naming(const std::string& name, FunctionRef<void()> work);

}  // namespace inlay::secrets
