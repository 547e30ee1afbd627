#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/error.h"
#include "secrets/document/key_path.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/encrypted_file/readers.h"

/// What every kind of encrypted file shares. `EncryptedFile` is the interface of the kinds, `readers.h` says who can
/// open data and who is to, and `message.h` chooses among the ciphers.
namespace inlay::secrets {

/// What is known of a file beside its bytes. `keys` and `target` outlive whatever holds it.
struct FileContext {
  std::string name;
  Keyring& keys;
  const EncryptionTarget& target;
  /// The syntax that the user gave, in place of what the name says.
  std::optional<FileSyntax> syntax;
  /// Whether a SOPS file that was changed by hand opens. The next write mends it.
  bool ignores_mac = false;

  FileContext for_file(std::string other) const { return {std::move(other), keys, target, syntax, ignores_mac}; }
};

/// How `get` prints a value.
enum class Printing {
  kBare,  ///< A string's own bytes, and anything else in the file's syntax.
  kJson,
};

/// A file that is encrypted as a whole, by SOPS, or in some of its values. Nothing is decrypted before it is needed,
/// and nothing is written: a change gives the file's new bytes.
class EncryptedFile {
 public:
  explicit EncryptedFile(FileContext context) : context_(std::move(context)) {}
  virtual ~EncryptedFile() = default;

  virtual Readers readers() const = 0;
  /// Throws for what is wrong with it and shows without a key, such as a plain value that should be encrypted.
  virtual void check_without_keys() const = 0;
  /// Gives the file's text with `stand_in_for` each ciphertext.
  virtual std::string masked() const = 0;

  virtual std::string plaintext() = 0;
  /// The plaintext for a file that takes this one's place, and must mean to programs what this one did.
  virtual std::string plaintext_to_keep() { return plaintext(); }
  /// Gives the plaintext as far as the keys go, and `masked` beyond that.
  virtual std::string plaintext_or_masked();

  /// Gives the text to edit. It fails if a changed one could not be encrypted.
  virtual std::string draft() = 0;
  /// Encrypts a changed draft. What is unchanged keeps its ciphertext, and a text that no longer parses is refused.
  virtual std::string revise(std::string_view draft) = 0;
  /// Encrypts any text as a whole to this file's readers. It serves to keep a draft that was refused.
  virtual std::string sealed_whole(std::string_view text) = 0;

  virtual std::string get(const KeyPath& path, Printing printing);
  virtual std::string set(const KeyPath& path, const TextNode& value);
  virtual std::string unset(const KeyPath& path);

  /// Gives the file encrypted for the context's target, or nothing when that has no keys for this file.
  virtual std::optional<std::string> rekey() = 0;

 protected:
  const FileContext& context() const { return context_; }
  /// Reads the plaintext or a draft.
  virtual std::unique_ptr<TextDocument> parse(std::string text);
  /// Gives the syntax that the user or the file's name says, and binary when neither does.
  FileSyntax declared_syntax() const;

 private:
  FileContext context_;
};

/// Gives a short text that changes whenever `ciphertext` does.
std::string stand_in_for(std::string_view ciphertext);

std::string print_value(const TextDocument& document, const TextNode& value, Printing printing);

/// The refusal of a write that would leave a secret in the clear. `EncryptionTarget::allows_plain` lifts it.
class UnencryptedSecret : public Error {
 public:
  using Error::Error;
};

/// Throws an UnencryptedSecret. `where` is the plain text, which the error does not quote.
[[noreturn]] void refuse_exposure(const Range& where);

/// Finds the lines of a file's secrets, as whole words, in a text that is to stay plain.
class KnownSecrets {
 public:
  /// What became of a secret in a change. A short one that is still encrypted may well be a public word too.
  enum class Fate { kStillEncrypted, kGone };

  /// `plaintext` must outlive this.
  void add(std::string_view plaintext, Fate fate);
  /// Drops the secrets that stand in `text`, which was public before.
  void forget_those_in(std::string_view text);
  bool occur_in(std::string_view text) const;

 private:
  std::string_view starting(std::string_view text) const;

  std::set<std::string_view> lines_;
};

}  // namespace inlay::secrets
