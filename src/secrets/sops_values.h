#pragma once
#include <map>
#include <string>
#include <vector>

#include "secrets/document.h"
#include "secrets/sops_policy.h"

/// Encrypting and decrypting a document's values one by one, and the MAC over them all.
namespace inlay::secrets::sops {

inline constexpr std::string_view kTokenStart = "ENC[AES256_GCM,data:";

/// `ENC[...]`. `additional` is authenticated with the value.
std::string seal_token(const Scalar& plaintext, std::string_view data_key, std::string_view additional);
std::optional<Scalar> open_token(std::string_view token, std::string_view data_key, std::string_view additional);

/// How each value was written, by its path and plaintext, so that an unchanged one keeps its ciphertext.
class Stash {
 public:
  struct Written {
    /// With its quotes, for a value.
    std::string text;
    /// A comment that stood as an item of a list, as SOPS writes those.
    bool as_item;
  };

  void put(const std::string& additional, const Scalar& plaintext, Written written);
  /// Each is given once, in the order in which they were put.
  std::optional<Written> take(const std::string& additional, const Scalar& plaintext);

 private:
  std::multimap<std::string, Written> written_;
};

/// The edits that turn a document's values, and the MAC of their plaintexts.
struct Conversion {
  std::vector<Edit> edits;
  std::string mac;
};

/// `stash` may be null. In a binary file, the one value's edit holds its bare bytes.
Conversion decrypt_values(const Document& document, Syntax syntax, const Policy& policy, std::string_view data_key,
                          Stash* stash);
Conversion encrypt_values(const Document& document, Syntax syntax, const Policy& policy, std::string_view data_key,
                          Stash stash);
/// Of a document that is not encrypted.
std::string mac_of_plain(const Document& document, Syntax syntax, const Policy& policy);

}  // namespace inlay::secrets::sops
