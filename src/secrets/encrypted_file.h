#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "secrets/key_path.h"
#include "secrets/target.h"

namespace inlay::secrets {

/// What is known of a file beside its bytes. `keys` and `target` outlive whatever holds it.
struct FileContext {
  std::string name;
  Keyring& keys;
  const Target& target;
  /// In place of what the name says.
  std::optional<Syntax> syntax;

  FileContext for_file(std::string other) const { return {std::move(other), keys, target, syntax}; }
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
  virtual std::string plaintext() = 0;

  /// The text to edit. It fails if a changed one could not be encrypted.
  virtual std::string draft() = 0;
  /// Encrypts a changed draft. What is unchanged keeps its ciphertext, and a text that no longer parses is refused.
  std::string revise(std::string_view draft);

  virtual std::string get(const KeyPath& path, Printing printing);
  std::string set(const KeyPath& path, const Node& value);

  /// The file under the context's target. Nothing when that has no keys for this file.
  std::optional<std::string> rekey();

 protected:
  /// The work of `revise`, `set` and `rekey`, which add the check that the result is small enough to read again.
  virtual std::string revised(std::string_view draft) = 0;
  virtual std::string with_value(const KeyPath& path, const Node& value);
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

/// A new file under the context's target.
std::string encrypt(std::string_view plaintext, Format format, const FileContext& context);

std::string print_value(const Document& document, const Node& value, Printing printing);

}  // namespace inlay::secrets
