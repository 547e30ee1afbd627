#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/regex.h"
#include "secrets/document/document.h"
#include "secrets/sops/policy.h"

/// A document as SOPS walks it: what is in it and which of that is encrypted, the tokens (`ENC[...]`) that hold its
/// values one by one, and the MAC over them all.
namespace inlay::secrets::sops {

inline constexpr std::string_view kTokenStart = "ENC[AES256_GCM,data:";

inline bool is_token(std::string_view text) { return text.starts_with(kTokenStart); }

/// A value, a comment, or a map or list before what it holds. It points into its document.
struct Leaf {
  const TextNode* node;
  /// The data that is authenticated with the value: each key on its path, followed by a colon. Lists add nothing.
  std::string additional;
  uint32_t depth;
  /// Whether the policy says that the leaf is encrypted.
  bool encrypted;
  /// Whether the leaf is reached through an alias, and so has no bytes of its own.
  bool shared;
  /// Whether the leaf is a comment that can be written as an item of its list, where no YAML library misplaces it. One
  /// that follows a matching comment cannot, since an item would use that match up.
  bool fits_as_item = false;
  /// Whether the leaf's token opened only under another path than `additional`, so SOPS would not open it.
  bool misplaced = false;
  /// The plaintext of the leaf's token.
  std::optional<Scalar> opened;

  const Scalar& plaintext() const { return opened ? *opened : node->scalar; }
  /// SOPS writes a comment in a list as an item.
  bool is_comment_item() const;
  bool is_comment() const { return node->is_comment() || is_comment_item(); }
  /// Tells whether the MAC covers the leaf: it is a scalar, and neither null nor a comment.
  bool is_value() const { return node->is_scalar() && node->scalar.type != ScalarType::kNull && !is_comment(); }
  /// Tells whether the leaf is a value that can be encrypted, which the empty string cannot.
  bool has_content() const { return is_value() && !node->scalar.text.empty(); }
  /// Gives the leaf's path as messages write it.
  std::string path() const;
};

using Leaves = std::vector<Leaf>;

/// The one setting that says which values are encrypted: by a key on their path, or a comment before one.
class Selector {
 public:
  explicit Selector(const SopsPolicy& policy);

  bool goes_by_comments() const { return comments_.has_value(); }
  bool matches_key(const std::string& key) const;
  bool matches_comment(const std::string& text) const { return comments_ && comments_->search(text); }
  bool encrypts(bool matched) const { return matched == match_encrypts_; }

 private:
  std::string suffix_;
  std::optional<formats::Regex> keys_;
  std::optional<formats::Regex> comments_;
  bool match_encrypts_ = false;
};

/// Gives the leaves of a document, without its metadata.
Leaves leaves_of(const TextDocument& document, const SopsPolicy& policy);

/// Gives `ENC[...]`. `additional` is authenticated with the value.
std::string seal_token(const Scalar& plaintext, std::string_view data_key, std::string_view additional);
std::optional<Scalar> open_token(std::string_view token, std::string_view data_key, std::string_view additional);
/// Tells whether `text` has all the parts of a token.
bool is_whole_token(std::string_view text);

/// Which tokens are opened: those that the policy says are there, as in SOPS, or all.
enum class OpenedTokens { kExpected, kAll };

/// Gives the leaves of a SOPS file. A token that does not open is left as it is.
Leaves open_leaves(const TextDocument& document, const SopsPolicy& policy, std::string_view data_key,
                   OpenedTokens tokens);

std::string mac_of(std::span<const Leaf> leaves, const SopsPolicy& policy);

/// Whether the opened leaves are shown as SOPS prints them, or in a draft, where each value is spelt so that it reads
/// back.
enum class Showing { kPlaintext, kDraft };
std::vector<TextEdit> plaintext_edits(const TextDocument& document, const Leaves& leaves, Showing showing);

/// The leaves of a file before a change, by path and plaintext, so that an unchanged one stays as it was written.
class PreviousLeaves {
 public:
  PreviousLeaves() = default;
  /// `document` and `leaves` must outlive this. Tokens are reused only while the data key stays.
  enum class DataKey { kSame, kNew };
  PreviousLeaves(const TextDocument& document, const Leaves& leaves, DataKey data_key);

  /// Gives the old leaf that is like `leaf`, or null for a new value. Each is given once, in the order of the file.
  const Leaf* take(const Leaf& leaf);
  /// Gives `old` as it was written, if that is still good in the place of `leaf`.
  std::optional<std::string> text_of(const Leaf& old, const Leaf& leaf) const;

 private:
  const TextDocument* document_ = nullptr;
  DataKey data_key_ = DataKey::kNew;
  std::multimap<std::string, const Leaf*> leaves_;
};

/// Gives the edits that turn the leaves of a draft into those of a SOPS file. Each encrypted one gets `opened`, for the
/// MAC.
std::vector<TextEdit> seal_leaves(const TextDocument& document, Leaves& leaves, std::string_view data_key,
                                  PreviousLeaves& previous);

}  // namespace inlay::secrets::sops
