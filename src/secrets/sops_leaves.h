#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/regex.h"
#include "secrets/document.h"
#include "secrets/sops_policy.h"

/// A document as SOPS walks it: what is in it, in order, and which of that is encrypted.
namespace inlay::secrets::sops {

inline constexpr std::string_view kTokenStart = "ENC[AES256_GCM,data:";

inline bool is_token(std::string_view text) { return text.starts_with(kTokenStart); }

/// A value, a comment, or a map or list before what it holds. It points into its document.
struct Leaf {
  const Node* node;
  /// Each key on the way there, followed by a colon. Lists add nothing.
  std::string additional;
  uint32_t depth;
  /// What the policy says of it.
  bool encrypted;
  /// Reached through an alias, so it has no bytes of its own.
  bool shared;
  /// A comment that can be written as an item of its list, where no YAML library misplaces it. One that follows a
  /// matching comment cannot, since an item would use that match up.
  bool fits_as_item = false;
  /// Its token opened only under another path than `additional`, so SOPS would not open it.
  bool misplaced = false;
  /// What its token holds.
  std::optional<Scalar> opened;

  const Scalar& plaintext() const { return opened ? *opened : node->scalar; }
  /// SOPS writes a comment in a list as an item.
  bool is_comment_item() const;
  bool is_comment() const { return node->is_comment() || is_comment_item(); }
  /// A scalar that the MAC covers, which null and a comment are not.
  bool is_value() const { return node->is_scalar() && node->scalar.type != Scalar::Type::kNull && !is_comment(); }
  /// A value that can be encrypted, which the empty string cannot.
  bool has_content() const { return is_value() && !node->scalar.text.empty(); }
  /// For messages.
  std::string path() const;
};

using Leaves = std::vector<Leaf>;

/// The one setting that says which values are encrypted: by a key on their path, or a comment before one.
class Selector {
 public:
  explicit Selector(const Policy& policy);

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

/// Without the metadata.
Leaves leaves_of(const Document& document, Syntax syntax, const Policy& policy);

}  // namespace inlay::secrets::sops
