#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/cipher/cipher.h"

/// The age format. `kCipher` is the way in for a message that is held whole, and the functions that take a ByteStream
/// work in bounded memory. Keys that inlay does not know go to the age program.
namespace inlay::secrets::age {

inline constexpr size_t kFileKeyBytes = 16;
inline constexpr std::string_view kScrypt = "scrypt";

struct Stanza {
  std::string type;
  std::vector<std::string> arguments;
  std::string body;
};

struct AgeIdentity {
  /// The public key of this identity, when that is known.
  std::string recipient;
  /// Gives the file key from a stanza. It is null when only the age program can use this identity.
  std::function<std::optional<std::string>(const Stanza&)> unwrap;
  /// Tells whether the age program might open the stanza with this identity.
  std::function<bool(const Stanza&)> suits_program;
};

/// Reads the lines of an identity file, or one SSH key. An error never quotes the text.
std::vector<AgeIdentity> parse_identities(std::string_view text);

/// Tells whether `recipient` is written as one of age's, rather than OpenPGP's.
bool is_recipient(std::string_view recipient);
/// Tells whether `recipient` is a post-quantum or plugin key, which only the age program can encrypt to.
bool needs_program(std::string_view recipient);
/// Whether a stanza is for a recipient. Only the stanza of an SSH key says so for sure.
enum class Addressed { kNo, kMaybe, kYes };
Addressed is_addressed(const Stanza& stanza, std::string_view recipient);
/// Tells whether `recipient` is an SSH public key that age cannot encrypt to, such as one of ECDSA.
bool is_unsupported_ssh_key(std::string_view recipient);

/// Throws unless a key that starts like one of age's is whole. Only the age program can tell for those that need it.
void check_recipient(std::string_view recipient);

Stanza wrap(std::string_view file_key, std::string_view recipient);

Stanza wrap_with_passphrase(std::string_view file_key, std::string_view passphrase);
std::optional<std::string> unwrap_with_passphrase(const Stanza& stanza, std::string_view passphrase);

/// These two write and read the unpadded, canonical base64 of a header.
std::string encode(std::string_view bytes);
std::string decode(std::string_view text);

extern const Cipher kCipher;

/// What `sink` gets may be shown only once this returns. `whole_message` is asked for when an identity needs the
/// age program.
Sealing open_stream(ByteStream& message, FunctionRef<std::string()> whole_message, Keyring& keys, Sink sink,
                    const std::string& recipient = {});

void seal_stream(ByteStream& plaintext, const Sealing& sealing, Sink sink);

/// Encrypts the same plaintext under a new file key, with the sealing that `next_sealing` makes of the old one.
/// What `sink` gets may be kept only once this returns. Keys that need the age program are refused.
void reseal_stream(ByteStream& message, FunctionRef<Sealing(const Sealing&)> next_sealing, Keyring& keys, Sink sink);

/// Does as `kCipher.open`, for a message that is known to be for `recipient`.
Opened open_for(const std::string& recipient, std::string_view message, Keyring& keys);

/// Gives a stanza for each reader, and reads the header alone.
std::vector<Stanza> stanzas_of(ByteStream& message);
/// Throws for damage that shows without a key.
void check_layout(ByteStream& message);
/// Gives the recipient of the identity at hand that opens `stanza`. The result is empty when there is none.
std::string recipient_at_hand(const Stanza& stanza, Keyring& keys);

}  // namespace inlay::secrets::age
