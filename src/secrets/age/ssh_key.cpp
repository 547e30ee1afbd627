#include "secrets/age/ssh_key.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/ssh_wire.h"

namespace inlay::secrets::age {
namespace {

constexpr size_t kEd25519Bytes = 32;

std::string wire_number(const std::string& number) {
  return formats::ssh_field(!number.empty() && (number[0] & 0x80) != 0 ? '\0' + number : number);
}

std::string wire_of(const crypto::PrivateKey& key) {
  if (const auto* rsa = std::get_if<crypto::RsaKey>(&key)) {
    return formats::ssh_field("ssh-rsa") + wire_number(rsa->public_exponent) + wire_number(rsa->modulus);
  }
  return formats::ssh_field("ssh-ed25519") + formats::ssh_field(std::get<crypto::Ed25519Key>(key).public_key);
}

std::optional<SshPublicKey> from_wire(const std::string& wire) {
  formats::SshWireReader reader(wire);
  const std::string type = reader.field();
  const std::string first = reader.field();
  const std::string second = reader.field();
  if (type == "ssh-ed25519" && first.size() == kEd25519Bytes) return SshPublicKey{wire, crypto::Ed25519Key{{}, first}};
  if (type == "ssh-rsa" && !second.empty()) return SshPublicKey{wire, crypto::RsaKey{second, first}};
  return std::nullopt;
}

/// The layout is in OpenSSH's PROTOCOL.key.
std::optional<SshPrivateKey> parse_openssh(std::string_view bytes) {
  using namespace std::string_view_literals;
  constexpr std::string_view kMagic = "openssh-key-v1\0"sv;
  formats::SshWireReader file(bytes);
  if (file.take(kMagic.size()) != kMagic) return std::nullopt;
  const std::string cipher = file.field();
  file.field();  // The name of the key derivation,
  file.field();  // its options,
  file.take(4);  // and the number of keys.
  const std::optional<SshPublicKey> public_key = from_wire(file.field());
  if (!public_key) return std::nullopt;
  if (cipher != "none") return SshPrivateKey{public_key, std::nullopt};

  const std::string section = file.field();
  formats::SshWireReader reader(section);
  reader.take(8);  // Two check numbers,
  reader.field();  // the type,
  reader.field();  // and the Ed25519 public key or the RSA modulus.
  crypto::PrivateKey secret = public_key->key;
  if (auto* rsa = std::get_if<crypto::RsaKey>(&secret)) {
    reader.field();
    rsa->private_exponent = reader.field();
  } else {
    std::get<crypto::Ed25519Key>(secret).seed = reader.field().substr(0, kEd25519Bytes);
  }
  return SshPrivateKey{public_key, std::move(secret)};
}

}  // namespace

std::string SshPublicKey::line() const { return fmt::format("{} {}", type(), crypto::to_base64(wire)); }

std::optional<SshPublicKey> parse_ssh_public_key(std::string_view line) {
  const std::string_view rest = trim_start(line.substr(std::min(line.find_first_of(" \t"), line.size())));
  return from_wire(crypto::from_base64(rest.substr(0, rest.find_first_of(" \t"))).value_or(""));
}

std::optional<SshPrivateKey> parse_ssh_private_key(std::string_view text) {
  constexpr std::string_view kFirstLine = "-----BEGIN OPENSSH PRIVATE KEY-----";
  if (text.starts_with(kFirstLine)) {
    text.remove_prefix(kFirstLine.size());
    return parse_openssh(crypto::from_base64(text.substr(0, text.find('-'))).value_or(""));
  }
  if (text.find("ENCRYPTED") != std::string_view::npos) return SshPrivateKey();
  std::optional<crypto::PrivateKey> secret = crypto::parse_pem_private_key(text);
  if (!secret) return std::nullopt;
  return SshPrivateKey{from_wire(wire_of(*secret)), secret};
}

}  // namespace inlay::secrets::age
