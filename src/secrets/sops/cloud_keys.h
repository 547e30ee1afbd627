#pragma once
#include <functional>
#include <string>
#include <string_view>

#include "secrets/keys/keys.h"

/// How SOPS spells the keys of AWS, Google and Azure, in its metadata, its creation rules and its flags.
namespace inlay::secrets::sops {

/// What a cloud does with its keys. `key` is the key's entry in a file's metadata. They are called on the keyring's
/// own thread.
struct KeyService {
  /// They make and open the field `enc`.
  std::function<std::string(const Value& key, std::string_view share)> wrap;
  std::function<std::string(const Value& key)> unwrap;
  /// Gives a key that is about to be wrapped with the fields that only the cloud knows. It may be null.
  std::function<Value(const Value& key)> complete;
};

/// Gives the row of `kms`, `gcp_kms` or `azure_kv`.
SopsKeyKind cloud_key_kind(std::string_view name, const KeyService& service);

/// Whether `recipient` is like `https://HOST/keys/NAME`.
bool is_azure_key(std::string_view recipient);

/// Gives the encryption context of AWS that a map, or a text like `a:b,c:d`, stands for. An empty one is null.
Value encryption_context(const Value& written);

}  // namespace inlay::secrets::sops
