#pragma once
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// How age wraps a file key for each kind of recipient.
namespace inlay::secrets::age {

inline constexpr size_t kFileKeyBytes = 16;
inline constexpr std::string_view kScrypt = "scrypt";

struct Stanza {
  std::string type;
  std::vector<std::string> arguments;
  std::string body;
};

struct Identity {
  /// The recipient that it answers to, when that is known.
  std::string recipient;
  /// Gives the file key. Null when only the age program can use this identity.
  std::function<std::optional<std::string>(const Stanza&)> unwrap;
  /// Whether the age program might open the stanza with it.
  std::function<bool(const Stanza&)> suits_program;
};

/// The lines of an identity file, or one SSH key. An error never quotes the text.
std::vector<Identity> parse_identities(std::string_view text);

/// Whether `recipient` is written as one of age's, rather than OpenPGP's.
bool is_recipient(std::string_view recipient);
/// Post-quantum and plugin recipients.
bool needs_program(std::string_view recipient);
/// Whether a stanza is for a recipient. Only one of SSH says so for sure.
enum class Addressed { kNo, kMaybe, kYes };
Addressed is_addressed(const Stanza& stanza, std::string_view recipient);
/// An SSH public key that age cannot encrypt to, such as one of ECDSA.
bool is_unsupported_ssh_key(std::string_view recipient);

/// Throws unless a key that starts like one of age's is whole. Only the age program can tell for those that need it.
void check_recipient(std::string_view recipient);

Stanza wrap(std::string_view file_key, std::string_view recipient);

Stanza wrap_with_passphrase(std::string_view file_key, std::string_view passphrase);
std::optional<std::string> unwrap_with_passphrase(const Stanza& stanza, std::string_view passphrase);

/// Unpadded and canonical base64, as in a header.
std::string encode(std::string_view bytes);
std::string decode(std::string_view text);

}  // namespace inlay::secrets::age
