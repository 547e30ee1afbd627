#pragma once
#include <map>
#include <string>
#include <vector>

#include "secrets/sops_leaves.h"

/// Encrypting and decrypting a document's values one by one, and the MAC over them all.
namespace inlay::secrets::sops {

/// `ENC[...]`. `additional` is authenticated with the value.
std::string seal_token(const Scalar& plaintext, std::string_view data_key, std::string_view additional);
std::optional<Scalar> open_token(std::string_view token, std::string_view data_key, std::string_view additional);
/// Whether it has all the parts of one.
bool is_whole_token(std::string_view text);

/// Which tokens are opened: those that the policy says are there, as in SOPS, or all.
enum class Tokens { kExpected, kAll };

/// The leaves of a SOPS file. A token that does not open is left as it is.
Leaves open_leaves(const Document& document, Syntax syntax, const Policy& policy, std::string_view data_key,
                   Tokens tokens);

std::string mac_of(std::span<const Leaf> leaves, const Policy& policy);

/// What shows the opened leaves as plaintext. In a draft, each value is also spelt so that it reads back.
enum class Showing { kPlaintext, kDraft };
std::vector<Edit> plaintext_edits(const Document& document, const Leaves& leaves, Showing showing);

/// The leaves of a file before a change, by path and plaintext, so that an unchanged one stays as it was written.
class Stash {
 public:
  Stash() = default;
  /// Both must outlive this. Tokens are reused only while the data key stays.
  enum class DataKey { kSame, kNew };
  Stash(const Document& document, const Leaves& leaves, Syntax syntax, DataKey data_key);

  /// Each is given once, in the order of the file. Null for a new value.
  const Leaf* take(const Leaf& leaf);
  /// As it was written, if that is still good in the place of `leaf`.
  std::optional<std::string> text_of(const Leaf& old, const Leaf& leaf) const;

 private:
  const Document* document_ = nullptr;
  DataKey data_key_ = DataKey::kNew;
  std::multimap<std::string, const Leaf*> leaves_;
};

/// What turns the leaves of a draft into those of a SOPS file. Each encrypted one gets `opened`, for the MAC.
std::vector<Edit> seal_leaves(const Document& document, Syntax syntax, Leaves& leaves, std::string_view data_key,
                              Stash& stash);

}  // namespace inlay::secrets::sops
