#pragma once
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "files/files.h"

namespace inlay::files {
class State;
}
namespace inlay::secrets {
class Keyring;
}

/// This folder makes and opens bundles, which carry one host's files. Start at `seal` and `open`. `store.h` keeps
/// bundles in Consul.
namespace inlay::bundle {

struct Bundle {
  std::string host;
  /// The age or SSH public key that it is encrypted to.
  std::string recipient;
  /// A host refuses a lower serial than it has applied.
  int64_t serial = 0;
  files::UnixTime created = 0;
  files::UnixTime expires = 0;
  std::vector<files::File> files;
  /// Once the bundle is opened, this is the name under which its signer is trusted.
  std::string signer;
};

/// What a host demands of a bundle.
struct Trust {
  /// An OpenSSH allowed-signers file.
  std::string signers_file;
  /// An empty host accepts any name, as long as the bundle was signed for one of our identities.
  std::string host;
};

/// `seal` is safe from any thread.
std::string seal(const Bundle& bundle, const std::string& signing_key_file, secrets::Keyring& keys);

/// Decrypts with the identities of `keys`, and checks signer, content, recipient, host name and expiry. Throws with the
/// cause. It writes nothing, and runs nothing that the bundle names.
Bundle open(std::string_view bytes, const Trust& trust, secrets::Keyring& keys);

/// Throws if `state` has seen a later bundle, or another host's. Otherwise it notes this one, for `files::apply` to
/// save.
void admit(const Bundle& bundle, files::State& state);

/// A digest of all that `bundle` says but its serial and when it was made. `secret` keys it.
std::string fingerprint(Bundle bundle, std::string_view secret);

/// Throws unless `name` can be part of a file's name and of a Consul key.
void check_host_name(const std::string& name);

/// The JSON that is signed. It names each file's content by its SHA-256.
std::string manifest_of(const Bundle& bundle);

/// The name in the archive of the file at `path`.
std::string member_name(std::string_view path);

/// Takes a manifest whose signature is good. Throws unless `members` are exactly the files that it names.
Bundle read_manifest(std::string_view manifest, const std::map<std::string, std::string_view>& members);

}  // namespace inlay::bundle
