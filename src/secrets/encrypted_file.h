#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "secrets/key_path.h"
#include "secrets/readers.h"
#include "secrets/target.h"

namespace inlay::secrets {

/// What is known of a file beside its bytes. `keys` and `target` outlive whatever holds it.
struct FileContext {
  std::string name;
  Keyring& keys;
  const Target& target;
  /// In place of what the name says.
  std::optional<Syntax> syntax;
  /// Opens a SOPS file that was changed by hand. The next write mends it.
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

  virtual bool holds(Format format) const = 0;
  virtual Readers readers() const = 0;
  /// Throws for what is wrong with it and shows without a key, such as a plain value that should be encrypted.
  virtual void check_without_keys() const = 0;
  /// Its text with `stand_in_for` each ciphertext.
  virtual std::string masked() const = 0;

  virtual std::string plaintext() = 0;
  /// The plaintext for a file that takes this one's place, and must mean to programs what this one did.
  virtual std::string plaintext_to_keep() { return plaintext(); }
  /// The plaintext as far as the keys go, and `masked` beyond that.
  virtual std::string plaintext_or_masked();

  /// The text to edit. It fails if a changed one could not be encrypted.
  virtual std::string draft() = 0;
  /// Encrypts a changed draft. What is unchanged keeps its ciphertext, and a text that no longer parses is refused.
  std::string revise(std::string_view draft);
  /// Any text as a file of its own, encrypted as a whole to this file's readers. It keeps a draft that was refused.
  virtual std::string sealed_whole(std::string_view text) = 0;

  virtual std::string get(const KeyPath& path, Printing printing);
  std::string set(const KeyPath& path, const Node& value);
  std::string unset(const KeyPath& path);

  /// The file under the context's target. Nothing when that has no keys for this file.
  std::optional<std::string> rekey();

 protected:
  /// The work of `revise`, `set`, `unset` and `rekey`, which add the check that the result is small enough to read
  /// again.
  virtual std::string revised(std::string_view draft) = 0;
  virtual std::string with_value(const KeyPath& path, const Node& value);
  virtual std::string without_value(const KeyPath& path);
  virtual std::optional<std::string> rekeyed() = 0;

  const FileContext& context() const { return context_; }
  /// Reads the plaintext or a draft.
  virtual std::unique_ptr<Document> parse(std::string text);
  /// Binary when neither the name nor the user says.
  Syntax declared_syntax() const;

 private:
  FileContext context_;
};

/// Null when nothing in `bytes` is encrypted.
std::unique_ptr<EncryptedFile> open_encrypted(std::string bytes, const FileContext& context);
/// The same, but throws.
std::unique_ptr<EncryptedFile> require_encrypted(std::string bytes, const FileContext& context);

/// A new file under the context's target. It is `existing` itself if a key at hand shows that this has the same
/// plaintext and readers.
std::string encrypt(std::string_view plaintext, Format format, const FileContext& context,
                    std::string_view existing = {});
/// The same in SOPS's format, for a text that was encrypted in another: in whole, or where a value `was_secret`.
std::string convert_to_sops(std::string_view plaintext, const FileContext& context,
                            FunctionRef<bool(std::string_view)> was_secret);

/// A short text that changes whenever `ciphertext` does.
std::string stand_in_for(std::string_view ciphertext);

std::string print_value(const Document& document, const Node& value, Printing printing);

}  // namespace inlay::secrets
