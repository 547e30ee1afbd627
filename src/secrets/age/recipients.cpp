#include <algorithm>

#include "base/strings.h"
#include "base/wide_text.h"
#include "crypto/crypto.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "secrets/age/age.h"
#include "secrets/age/encodings.h"
#include "secrets/age/ssh_key.h"
#include "secrets/cipher/cipher.h"

namespace inlay::secrets::age {
namespace {

constexpr size_t kPointBytes = 32;
constexpr size_t kSaltBytes = 16;
constexpr size_t kLeastRsaBytes = 2048 / 8;
/// These are the age program's work factors: about a second to encrypt, and at most 4 GiB to open.
constexpr unsigned kWorkFactor = 18;
constexpr unsigned kMostWorkFactor = 22;

std::string label(std::string_view type) { return fmt::format("age-encryption.org/v1/{}", type); }

[[noreturn]] void throw_bad_stanza(const Stanza& stanza) {
  throw_damaged(fmt::format("its header has a malformed {} entry", stanza.type));
}

std::string seal_file_key(std::string_view key, std::string_view file_key) {
  std::string body(file_key.size() + crypto::kTagBytes, '\0');
  crypto::chacha_seal(key, std::string(12, '\0'), file_key, body.data());
  return body;
}

std::optional<std::string> open_file_key(std::string_view key, const Stanza& stanza) {
  if (stanza.body.size() != kFileKeyBytes + crypto::kTagBytes) throw_bad_stanza(stanza);
  std::string file_key(kFileKeyBytes, '\0');
  if (!crypto::chacha_open(key, std::string(12, '\0'), stanza.body, file_key.data())) return std::nullopt;
  return file_key;
}

std::string tag_of(const SshPublicKey& key) {
  return encode(crypto::digest(crypto::Hash::kSha256, key.wire).substr(0, 4));
}

bool is_for(const Stanza& stanza, const SshPublicKey& key) {
  return stanza.type == key.type() && !stanza.arguments.empty() && stanza.arguments[0] == tag_of(key);
}

/// A recipient on Curve25519: age's own, or an Ed25519 key of SSH.
struct CurveRecipient {
  std::string point;
  std::optional<SshPublicKey> ssh;

  std::string type() const { return ssh ? "ssh-ed25519" : "X25519"; }

  std::optional<std::string> wrapping_key(std::optional<std::string> shared, const std::string& share) const {
    if (shared && ssh) shared = crypto::x25519(crypto::hkdf_sha256("", ssh->wire, label(type())), *shared);
    if (!shared) return std::nullopt;
    return crypto::hkdf_sha256(*shared, share + point, label(type()));
  }

  std::optional<Stanza> wrap(std::string_view file_key) const {
    const std::string ephemeral = crypto::random_bytes(kPointBytes);
    const std::string share = crypto::x25519_public(ephemeral);
    const std::optional<std::string> key = wrapping_key(crypto::x25519(ephemeral, point), share);
    if (!key) return std::nullopt;
    Stanza stanza{type(), {encode(share)}, seal_file_key(*key, file_key)};
    if (ssh) stanza.arguments.insert(stanza.arguments.begin(), tag_of(*ssh));
    return stanza;
  }

  std::optional<std::string> unwrap(const Stanza& stanza, std::string_view scalar) const {
    if (ssh ? !is_for(stanza, *ssh) : stanza.type != type()) return std::nullopt;
    if (stanza.arguments.size() != (ssh ? 2U : 1U)) throw_bad_stanza(stanza);
    const std::string share = decode(stanza.arguments.back());
    const std::optional<std::string> key = wrapping_key(crypto::x25519(scalar, share), share);
    if (!key) throw_bad_stanza(stanza);
    return open_file_key(*key, stanza);
  }
};

AgeIdentity curve_identity(const std::string& scalar, const std::optional<SshPublicKey>& ssh) {
  const CurveRecipient own{crypto::x25519_public(scalar), ssh};
  return {ssh ? ssh->line() : to_bech32("age", own.point),
          [own, scalar](const Stanza& stanza) { return own.unwrap(stanza, scalar); }};
}

AgeIdentity ssh_identity(std::string_view text) {
  const std::optional<SshPrivateKey> key = parse_ssh_private_key(text);
  if (!key)
    throw Error({.summary = "not an Ed25519 or RSA private key",
                 .hint = "give an SSH private key of one of those kinds, or an identity from age-keygen"});
  if (!key->secret) {
    return {.suits_program = [own = key->public_key](const Stanza& stanza) {
      return own ? is_for(stanza, *own) : stanza.type.starts_with("ssh-");
    }};
  }
  if (const auto* ed25519 = std::get_if<crypto::Ed25519Key>(&*key->secret)) {
    return curve_identity(crypto::digest(crypto::Hash::kSha512, ed25519->seed).substr(0, kPointBytes), key->public_key);
  }
  return {key->public_key->line(), [own = *key](const Stanza& stanza) -> std::optional<std::string> {
            if (!is_for(stanza, *own.public_key)) return std::nullopt;
            return crypto::rsa_decrypt(std::get<crypto::RsaKey>(*own.secret), label(stanza.type), stanza.body);
          }};
}

AgeIdentity identity_on_line(std::string_view line, size_t number) {
  if (line.starts_with("AGE-SECRET-KEY-PQ-1")) {
    return {.suits_program = [](const Stanza& stanza) { return stanza.type == "mlkem768x25519"; }};
  }
  if (line.starts_with("AGE-PLUGIN-")) return {.suits_program = [](const Stanza&) { return true; }};
  const std::optional<std::string> scalar = from_bech32("age-secret-key-", line);
  if (scalar && scalar->size() == kPointBytes) return curve_identity(*scalar, std::nullopt);
  throw Error({.summary = is_recipient(line) ? Literal("a public key, not an identity") : "not an age identity",
               .detail = fmt::format("line {}", number),
               .hint = "give the private key: a file from age-keygen, or an SSH key without .pub"});
}

std::optional<Stanza> wrap_for_ssh(std::string_view file_key, const SshPublicKey& key) {
  if (const auto* rsa = std::get_if<crypto::RsaKey>(&key.key)) {
    if (rsa->modulus.size() < kLeastRsaBytes) return std::nullopt;
    return Stanza{"ssh-rsa", {tag_of(key)}, crypto::rsa_encrypt(*rsa, label(key.type()), file_key)};
  }
  const auto point = crypto::x25519_from_ed25519(std::get<crypto::Ed25519Key>(key.key).public_key);
  return CurveRecipient{point.value_or(""), key}.wrap(file_key);
}

std::string scrypt_key(std::string_view passphrase, const std::string& salt, unsigned work_factor) {
  return crypto::scrypt(passphrase, "age-encryption.org/v1/scrypt" + salt, work_factor);
}

}  // namespace

std::string encode(std::string_view bytes) { return crypto::to_base64(bytes, crypto::Padding::kUnpadded); }

std::string decode(std::string_view text) {
  std::optional<std::string> bytes = crypto::from_base64(text, crypto::Padding::kUnpadded);
  if (!bytes || encode(*bytes) != text) throw_damaged("its header is not base64 where it should be");
  return *std::move(bytes);
}

std::vector<AgeIdentity> parse_identities(std::string_view text) {
  refuse_wide_text(text, "");
  if (has_cr_line_ends(text))
    throw Error({.summary = "its lines end in CR alone", .hint = "save it with LF or CRLF line ends"});
  if (text_start(text).starts_with("-----BEGIN")) return {ssh_identity(text_start(text))};
  std::vector<AgeIdentity> identities;
  size_t number = 0;
  for (const std::string_view line : split(without_byte_order_mark(text), "\n")) {
    ++number;
    if (trim(line).starts_with('#')) continue;
    for (const std::string_view word : split(trim(line), " ")) {
      if (!word.empty()) identities.push_back(identity_on_line(word, number));
    }
  }
  return identities;
}

bool is_recipient(std::string_view recipient) {
  // A secret key counts too, so that `wrap` refuses it and it never becomes an argument of gpg.
  return std::ranges::any_of(split("age1 ssh- AGE- ecdsa- sk-", " "),
                             [&](std::string_view start) { return recipient.starts_with(start); }) &&
         (recipient.find('@') == std::string_view::npos || recipient.find(" AAAA") != std::string_view::npos);
}

bool needs_program(std::string_view recipient) { return recipient.starts_with("age1") && recipient.rfind('1') > 3; }

Addressed is_addressed(const Stanza& stanza, std::string_view recipient) {
  if (const auto ssh = parse_ssh_public_key(recipient)) return is_for(stanza, *ssh) ? Addressed::kYes : Addressed::kNo;
  const bool suits = needs_program(recipient) ? stanza.type != kScrypt : stanza.type == "X25519";
  return suits && recipient.starts_with("age1") ? Addressed::kMaybe : Addressed::kNo;
}

bool is_unsupported_ssh_key(std::string_view recipient) {
  const std::vector<std::string_view> words = split(recipient, " ");
  const std::string wire = words.size() > 1 ? crypto::from_base64(words[1]).value_or("") : "";
  // The key itself starts with the length and the name of its type.
  const bool is_key = wire.size() > 4 && !words[0].empty() && std::string_view(wire).substr(4).starts_with(words[0]);
  return is_key && words[0] != "ssh-ed25519" && words[0] != "ssh-rsa";
}

Stanza wrap(std::string_view file_key, std::string_view recipient) {
  if (recipient.starts_with("AGE-")) {
    throw Error({.summary = "a recipient is a secret key", .hint = "give its public key: age-keygen -y prints it"});
  }
  const std::optional<SshPublicKey> ssh = parse_ssh_public_key(recipient);
  std::optional<Stanza> stanza =
      ssh ? wrap_for_ssh(file_key, *ssh) : CurveRecipient{from_bech32("age", recipient).value_or("")}.wrap(file_key);
  if (stanza) return *std::move(stanza);
  // Any other text may be a password, from a file that was taken for one of recipients.
  const bool is_public = recipient.starts_with("age1") || recipient.find(" AAAA") != std::string_view::npos;
  throw Error({.summary = "not an age recipient",
               .detail = std::string(is_public ? recipient : "it is neither age1... nor the line of an SSH public key"),
               .hint = "give age1..., or the whole line of an ssh-ed25519 key or an ssh-rsa key of 2048 bits or more"});
}

void check_recipient(std::string_view recipient) {
  if (is_recipient(recipient) && !needs_program(recipient)) wrap(std::string(kFileKeyBytes, '\0'), recipient);
}

Stanza wrap_with_passphrase(std::string_view file_key, std::string_view passphrase) {
  const std::string salt = crypto::random_bytes(kSaltBytes);
  return {std::string(kScrypt),
          {encode(salt), std::to_string(kWorkFactor)},
          seal_file_key(scrypt_key(passphrase, salt, kWorkFactor), file_key)};
}

std::optional<std::string> unwrap_with_passphrase(const Stanza& stanza, std::string_view passphrase) {
  if (stanza.arguments.size() != 2) throw_bad_stanza(stanza);
  const std::string salt = decode(stanza.arguments[0]);
  const std::string& digits = stanza.arguments[1];
  if (salt.size() != kSaltBytes || digits.size() > 4 || digits[0] == '0' || !std::ranges::all_of(digits, is_digit)) {
    throw_bad_stanza(stanza);
  }
  const auto work_factor = static_cast<unsigned>(std::stoi(digits));
  if (work_factor > kMostWorkFactor) {
    throw Error({.summary = "the passphrase would take too much work to check",
                 .detail = fmt::format("scrypt's work factor is {}, and the limit is {}", work_factor, kMostWorkFactor),
                 .hint = "have the data encrypted again with a lower one, such as age's usual 18",
                 .cause = Cause::kLimit});
  }
  return open_file_key(scrypt_key(passphrase, salt, work_factor), stanza);
}

}  // namespace inlay::secrets::age
