#include "bundle/bundle.h"

#include <algorithm>

#include "base/limits.h"
#include "base/strings.h"
#include "bundle/manifest.h"
#include "bundle/signature.h"
#include "bundle/tar.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "files/state.h"
#include "formats/time.h"
#include "secrets/age/age.h"
#include "secrets/encrypted_file/message.h"

namespace inlay::bundle {
namespace {

constexpr const char* kManifest = "manifest.json";
constexpr const char* kSignature = "manifest.json.sig";

std::string encrypt(std::string_view bytes, const std::string& recipient, secrets::Keyring& keys) {
  return secrets::age::kCipher.seal(
      bytes, {.format = secrets::Format::kAge, .recipients = {recipient}, .armor = secrets::Armor::kBinary}, keys);
}

std::string decrypt(std::string_view bytes, secrets::Keyring& keys) {
  if (secrets::cipher_of(bytes) != &secrets::age::kCipher) {
    throw Error({.summary = "this is not a bundle",
                 .detail = "it is not an age file",
                 .hint = "make one with 'inlay bundle make'"});
  }
  try {
    return secrets::open_message(bytes, keys).plaintext;
  } catch (Error& error) {
    error.note("either the bundle is for another host, or it was changed or cut short on its way");
    throw;
  }
}

/// Any host could encrypt its own signed bundle again, to another.
void check_recipient(const Bundle& bundle, secrets::Keyring& keys) {
  try {
    secrets::open_message(encrypt("", bundle.recipient, keys), keys);
  } catch (const Error&) {
    throw Error({.summary = "the bundle is for another host",
                 .detail = fmt::format("it was signed for the key of {}, and then encrypted to ours", bundle.host),
                 .hint = "make a bundle for this host"});
  }
}

}  // namespace

std::string seal(const Bundle& bundle, const std::string& signing_key_file, secrets::Keyring& keys) {
  const std::string manifest = manifest_of(bundle);
  TarWriter archive(bundle.created);
  archive.add(kManifest, manifest);
  archive.add(kSignature, sign(manifest, signing_key_file));
  for (const files::File& file : bundle.files) archive.add(member_name(file.placement.path), file.content.as_text());
  std::string sealed = encrypt(std::move(archive).finish(), bundle.recipient, keys);
  if (sealed.size() > limits::kFileBytes) refuse_past_limit("a bundle is too large", limits::kFileBytes, "bytes");
  return sealed;
}

Bundle open(std::string_view bytes, const Trust& trust, secrets::Keyring& keys) {
  const std::string archive = decrypt(bytes, keys);
  auto members = read_tar(archive);
  const auto manifest = members.extract(kManifest);
  const auto signature = members.extract(kSignature);
  if (!manifest || !signature) {
    throw Error({.summary = "the bundle is not signed",
                 .detail = fmt::format("it has no {}", manifest ? kSignature : kManifest),
                 .hint = "make it with 'inlay bundle make -signing-key FILE'"});
  }
  std::string signer = verify(manifest.mapped(), signature.mapped(), trust.signers_file);
  Bundle bundle = read_manifest(manifest.mapped(), members);
  bundle.signer = std::move(signer);
  if (!trust.host.empty() && bundle.host != trust.host) {
    throw Error({.summary = "the bundle is for another host",
                 .detail = fmt::format("it is for {}, and this is {}", bundle.host, trust.host),
                 .hint = "make a bundle for this host"});
  }
  check_recipient(bundle, keys);
  if (bundle.expires <= files::now()) {
    throw Error({.summary = "the bundle has expired",
                 .detail = "it was valid until " + formats::rfc3339_text({bundle.expires}),
                 .hint = "make a new one, or check this host's clock"});
  }
  return bundle;
}

void admit(const Bundle& bundle, files::State& state) {
  if (state.bundle && state.bundle->host != bundle.host) {
    throw Error(
        {.summary = "the bundle is for another host",
         .detail = fmt::format("it is for {}, and the last one here was for {}", bundle.host, state.bundle->host),
         .hint = "if this host was renamed, start anew with another -state DIR"});
  }
  if (state.bundle && bundle.serial < state.bundle->serial) {
    throw Error(
        {.summary = "the bundle is older than the last one applied",
         .detail = fmt::format("its serial is {}, and this host has had {}", bundle.serial, state.bundle->serial),
         .hint = "to go back, make a new bundle from the older configuration"});
  }
  state.bundle = {bundle.host, bundle.serial};
}

std::string fingerprint(Bundle bundle, std::string_view secret) {
  bundle.serial = 0;
  bundle.expires -= std::exchange(bundle.created, 0);
  return crypto::to_hex(crypto::hmac(crypto::Hash::kSha256, secret, manifest_of(bundle)));
}

void check_host_name(const std::string& name) {
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.'; };
  if (!name.empty() && !name.starts_with('.') && std::ranges::all_of(name, is_plain)) return;
  throw Error({.summary = "a bundle cannot go by this host name",
               .detail = fmt::format("\"{}\"", name),
               .hint = "use letters, digits, '-', '_' and '.', and no dot at the start"});
}

}  // namespace inlay::bundle
