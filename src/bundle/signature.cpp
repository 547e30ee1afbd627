#include "bundle/signature.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "formats/ssh_wire.h"
#include "secrets/age/ssh_key.h"
#include "secrets/cipher/cipher.h"

namespace inlay::bundle {
namespace {

constexpr const char* kNamespace = "inlay-bundle";
/// Nothing that is signed under it is ever shown.
constexpr const char* kSecretNamespace = "inlay-bundle-fingerprint";

Literal hint_for_unusable(const std::string& key_file) {
  const std::string key = read_file(key_file);
  if (key.starts_with(kByteOrderMark)) return "the key starts with a byte-order mark: save it without one";
  if (key.find("-----\r\n") != std::string::npos) return "the key has CRLF line ends: save it with LF";
  if (key.ends_with("-----")) return "the key's last line has no line end: add one";
  return "-signing-key takes an SSH private key, or the public half of one that is in ssh-agent";
}

std::string sign_in(const char* name_space, std::string_view message, const std::string& key_file) {
  ProcessResult result = run_process(
      {.argv = {"ssh-keygen", "-q", "-Y", "sign", "-n", name_space, "-f", key_file}, .in = Channel::feed(message)});
  if (result.succeeded()) return std::move(result.out);
  throw Error({.summary = "cannot sign the bundle",
               .detail = fmt::format("ssh-keygen with {}: {}", key_file, trim(result.err)),
               .hint = hint_for_unusable(key_file)});
}

/// Gives the very bytes that `ssh-keygen` would, by OpenSSH's PROTOCOL.sshsig, since starting it for each host would
/// double the time for a fleet. It gives nothing unless the file is an Ed25519 key with no passphrase and no other
/// reader.
std::optional<std::string> sign_with_plain_key(std::string_view message, const std::string& key_file) {
  using formats::ssh_field;
  struct stat status{};
  if (::stat(key_file.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || (status.st_mode & 077) != 0)
    return std::nullopt;
  const auto key = secrets::age::parse_ssh_private_key(read_text(key_file));
  const auto* ed25519 = key && key->secret ? std::get_if<crypto::Ed25519Key>(&*key->secret) : nullptr;
  if (ed25519 == nullptr || !key->public_key) return std::nullopt;

  const std::string magic = "SSHSIG";
  const std::string version("\0\0\0\1", 4);
  const std::string purpose = ssh_field(kNamespace) + ssh_field("") + ssh_field("sha512");
  const auto signature =
      crypto::ed25519_sign(*ed25519, magic + purpose + ssh_field(crypto::digest(crypto::Hash::kSha512, message)));
  if (!signature) return std::nullopt;
  const std::string whole = magic + version + ssh_field(key->public_key->wire) + purpose +
                            ssh_field(ssh_field(key->public_key->type()) + ssh_field(*signature));
  return fmt::format("-----BEGIN SSH SIGNATURE-----\n{}-----END SSH SIGNATURE-----\n",
                     secrets::wrap_lines(crypto::to_base64(whole), 70));
}

[[noreturn]] void throw_invalid(std::string_view complaint) {
  throw Error(
      {.summary = "the bundle's signature is not valid",
       .detail = fmt::format("it was changed after it was signed, or its key may not sign bundles\nssh-keygen: {}",
                             trim(replace_all(complaint, "\r", ""))),
       .hint = "make the bundle again; a namespaces option in -signers must list inlay-bundle"});
}

}  // namespace

std::string sign(std::string_view message, const std::string& key_file) {
  std::optional<std::string> signature = sign_with_plain_key(message, key_file);
  return signature ? *std::move(signature) : sign_in(kNamespace, message, key_file);
}

std::string verify(std::string_view message, std::string_view signature, const std::string& signers_file) {
  const std::string signers = replace_all(read_text(signers_file), "\r\n", "\n");
  const auto ask = [&](std::vector<std::string> argv) {
    argv.insert(argv.end(), {"-s", "/dev/fd/3", "-f", "/dev/fd/4"});
    return run_process({.argv = std::move(argv),
                        .in = Channel::feed(message),
                        .extra = {Channel::feed(signature), Channel::feed(signers)}});
  };
  const ProcessResult found = ask({"ssh-keygen", "-Y", "find-principals"});
  if (!found.succeeded()) {
    const ProcessResult alone = ask({"ssh-keygen", "-Y", "check-novalidate", "-n", kNamespace});
    if (!alone.succeeded()) throw_invalid(alone.err);
    throw Error({.summary = "the bundle's signer is not trusted",
                 .detail = fmt::format("{} allows no such key now", signers_file),
                 .hint = "each line of -signers is a name and a public key: deploy@example.com ssh-ed25519 AAAA..."});
  }
  ProcessResult checked;
  for (const std::string_view principal : split(trim(found.out), "\n")) {
    checked = ask({"ssh-keygen", "-Y", "verify", "-n", kNamespace, "-I", std::string(principal)});
    if (checked.succeeded()) return std::string(principal);
  }
  throw_invalid(replace_all(checked.err, "/dev/fd/4", signers_file));
}

std::string secret_of_signer(const std::string& key_file) {
  std::string key = read_file(key_file);
  const bool is_private = key.find("PRIVATE KEY-----") != std::string::npos;
  return is_private ? key : sign_in(kSecretNamespace, kSecretNamespace, key_file);
}

}  // namespace inlay::bundle
