#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/functional.h"
#include "secrets/keys/keys.h"

/// What the formats share that turn bytes into one message: ansible-vault, OpenPGP and age. Each of them is a `Cipher`,
/// and reports damage with the errors here.
namespace inlay::secrets {

/// Takes bytes as they are made.
using Sink = FunctionRef<void(std::string_view)>;

/// Opens a file, or standard input for `-`.
Descriptor open_for_reading(const std::string& path);

/// This much of a file is enough to tell its cipher.
inline constexpr size_t kStartBytes = 8192;
std::string read_start(const std::string& path);

/// Bytes that are read a piece at a time. A view of them holds until the next call.
class ByteStream {
 public:
  /// Appends some more bytes, ideally `wanted` of them, or says that there are none.
  using Refill = std::function<bool(std::string& buffer, size_t wanted)>;

  /// `bytes` must outlive the stream.
  explicit ByteStream(std::string_view bytes) : unread_(bytes) {}
  explicit ByteStream(Refill refill) : refill_(std::move(refill)) {}
  /// `name` is what an error calls the descriptor.
  ByteStream(int fd, const std::string& name);
  /// Reads a file, or standard input for `-`.
  static ByteStream of_file(const std::string& path) { return {open_for_reading(path), path}; }
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  /// Gives fewer than `count` only at the end.
  std::string_view peek(size_t count);
  std::string_view take(size_t count);
  /// Gives a line with its line end, unless the bytes end or `longest` is reached first.
  std::string_view take_line(size_t longest);
  /// Gives all that is left, and refuses more than `most` bytes.
  std::string take_rest(size_t most);
  /// Gives the size of the whole stream, where that is known.
  std::optional<size_t> size() const { return size_; }
  void skip_white_space();

 private:
  ByteStream(Descriptor file, const std::string& name) : ByteStream(file.get(), name) { owned_ = std::move(file); }

  Descriptor owned_;
  Refill refill_;
  std::string buffer_;
  std::string_view unread_;
  std::optional<size_t> size_;
};

enum class Armor { kBinary, kText };

/// Where the recipients of an OpenPGP message come from, which says how gpg is to take them.
enum class RecipientOrigin {
  kExact,  ///< The message is for these recipients, and nobody else.
  kFirst,  ///< The user names them for a first encryption, to which `gpg.conf` may add as it does for gpg.
  kKept,   ///< They are the subkeys of an older message. One that has ended gives way to its key's current one.
};

/// The keys that a message is encrypted to, and its form: all that is needed to make another like it.
struct Sealing {
  Format format = Format::kAnsibleVault;
  VaultPassword password;
  std::vector<std::string> recipients;
  std::optional<std::string> passphrase;
  /// ansible-vault has no armor, and is always text.
  Armor armor = Armor::kText;
  /// Whether the message did not name everyone who can open it, so that a new one like it would shut someone out.
  bool partial = false;
  RecipientOrigin origin = RecipientOrigin::kExact;

  bool operator==(const Sealing&) const = default;
};

struct Opened {
  std::string plaintext;
  Sealing sealing;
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
  std::string (*seal)(std::string_view plaintext, const Sealing& sealing, Keyring& keys);
};

/// Gives `bytes` from their first character that is neither a byte-order mark nor white space.
std::string_view text_start(std::string_view bytes);
/// Gives the true end of the armor from `begin` to `end`. Armor on one line, with `\n` for each break, ends in one too.
size_t end_of_armor(std::string_view text, size_t begin, size_t end);
/// Gives `text` in lines of `width`, each with its line end.
std::string wrap_lines(std::string_view text, size_t width);

[[noreturn]] void throw_damaged(std::string detail);
/// Does as `throw_damaged`, but blames the line ends of `text` if they are CR alone.
[[noreturn]] void throw_damaged_text(std::string_view text, std::string detail);
/// Throws if `ciphertext`, which is text that did not parse, has a `#` comment. `place` is the error's detail.
void refuse_comment_in(std::string_view ciphertext, std::string place = "");
/// Refuses to make a file of more than `most` bytes, which could not be read again.
void require_readable_size(size_t bytes, size_t most);

/// Puts `name` before the detail of each failure that has no place.
void add_name(Error& error, const std::string& name);

/// Gives what `work` gives, and names a file in its errors.
template <typename Work>
auto naming(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    add_name(error, name);
    throw;
  }
}

/// Gives what `work` gives, or null, false or nothing if that throws an Error.
template <typename Work>
auto empty_on_error(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace inlay::secrets
