#include "secrets/sops/leaves.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/strings.h"
#include "crypto/crypto.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "secrets/sops/metadata.h"

namespace inlay::secrets::sops {
namespace {

class LeafFinder {
 public:
  LeafFinder(const TextDocument& document, const SopsPolicy& policy) : selector_(policy), syntax_(document.syntax()) {
    for (const TextNode& root : document.roots()) add_children(root, {});
  }

  Leaves take() { return std::move(leaves_); }

 private:
  struct Way {
    std::string additional;
    uint32_t depth = 0;
    bool matched = false;
    bool shared = false;
  };

  void add_children(const TextNode& parent, const Way& way) {
    bool comment_matched = false;
    for (const TextNode& child : parent.children) {
      if (Leaf{&child}.is_comment()) {
        comment_matched = (add_comment(child, way, comment_matched) || comment_matched) && child.is_comment();
        continue;
      }
      const bool is_keyed = parent.kind == TextNode::Kind::kMap;
      const bool matched =
          std::exchange(comment_matched, false) || way.matched || (is_keyed && selector_.matches_key(child.key));
      if (way.depth == 0 && is_metadata(child, syntax_)) continue;
      const bool shared = way.shared || child.alias;
      leaves_.push_back({&child, is_keyed ? way.additional + child.key + ":" : way.additional, way.depth,
                         selector_.encrypts(matched), shared});
      if (!child.is_scalar()) add_children(child, {leaves_.back().additional, way.depth + 1, matched, shared});
    }
  }

  /// Adds a comment, and tells whether it matches the setting. The first that does stays readable, or the file could
  /// not be opened again.
  bool add_comment(const TextNode& comment, const Way& way, bool follows_match) {
    const TextNode* holder = comment.after_brackets ? &comment + 1 : nullptr;
    const bool matched = way.matched || follows_match || (holder != nullptr && selector_.matches_key(holder->key));
    const bool matches = selector_.matches_comment(comment.scalar.text);
    const std::string additional = holder != nullptr ? way.additional + holder->key + ":" : way.additional;
    leaves_.push_back({&comment, additional.empty() ? ":" : additional, way.depth,
                       selector_.encrypts(matched) && (matched || !matches), way.shared,
                       comment.among_items && !follows_match});
    return matches;
  }

  Selector selector_;
  FileSyntax syntax_;
  Leaves leaves_;
};

constexpr size_t kIvBytes = 32;
/// The names are in the order of `ScalarType`.
constexpr std::array<std::string_view, 6> kTypeNames = {"str", "int", "float", "bool", "time", "comment"};

struct TokenParts {
  /// The ciphertext, with the tag after it.
  std::string data;
  std::string iv;
  ScalarType type;
};

std::optional<TokenParts> parts_of(std::string_view token) {
  token = trim_end(token);
  if (!is_token(token) || !token.ends_with(']')) return std::nullopt;
  const std::vector<std::string_view> parts = split(token.substr(0, token.size() - 1).substr(kTokenStart.size()), ",");
  if (parts.size() != 4 || !parts[1].starts_with("iv:") || !parts[2].starts_with("tag:") ||
      !parts[3].starts_with("type:")) {
    return std::nullopt;
  }
  std::optional<std::string> data = crypto::from_base64(parts[0]);
  std::optional<std::string> iv = crypto::from_base64(parts[1].substr(3));
  const std::optional<std::string> tag = crypto::from_base64(parts[2].substr(4));
  const auto* type = std::ranges::find(kTypeNames, parts[3] == "type:bytes" ? "str" : parts[3].substr(5));
  if (!data || !iv || !tag || type == kTypeNames.end()) return std::nullopt;
  return TokenParts{std::move(data->append(*tag)), *std::move(iv), static_cast<ScalarType>(type - kTypeNames.begin())};
}

/// Writers differ on which map a comment belongs to, so each map around its neighbours is tried.
std::optional<Scalar> open_misplaced_comment(const Leaves& leaves, size_t index, std::string_view data_key) {
  const auto here = leaves.begin() + static_cast<ptrdiff_t>(index);
  const auto is_value = std::mem_fn(&Leaf::is_value);
  const auto next = std::find_if(here, leaves.end(), is_value);
  const auto before = std::find_if(std::make_reverse_iterator(here), leaves.rend(), is_value);
  for (std::string_view path :
       {std::string_view(here->additional), next != leaves.end() ? std::string_view(next->additional) : "",
        before != leaves.rend() ? std::string_view(before->additional) : "", std::string_view(":")}) {
    for (; !path.empty(); path = path.substr(0, path.substr(0, path.size() - 1).rfind(':') + 1)) {
      if (auto opened = open_token(here->node->scalar.text, data_key, path)) return opened;
    }
  }
  return std::nullopt;
}

std::string leaf_key(const std::string& additional, ScalarType type, std::string_view text) {
  if (type == ScalarType::kFloat && text.ends_with(".0")) text.remove_suffix(2);
  return fmt::format("{} {} {}{}", static_cast<int>(type), additional.size(), additional, text);
}

/// Tells whether a leaf is an integer that SOPS would round, or fail on, if it read it as a float.
bool is_inexact_integer(const Leaf& leaf, FileSyntax syntax) {
  const Scalar& scalar = leaf.node->scalar;
  const std::string_view digits = trim_start(scalar.text, "+-0");
  if (scalar.type != ScalarType::kFloat || digits.size() < 16 || !is_digits(digits)) return false;
  const bool is_unsigned_in_go = syntax == FileSyntax::kYaml && !leaf.encrypted && number_from<uint64_t>(scalar.text);
  return is_unsigned_in_go || trim_start(canonical_text(scalar).value_or(""), "-") != digits;
}

/// Gives a new value as SOPS is to hold it.
Scalar exact_scalar(const TextDocument& document, const Leaf& leaf) {
  const Scalar& scalar = leaf.node->scalar;
  if (!is_inexact_integer(leaf, document.syntax())) return scalar;
  if (document.syntax() == FileSyntax::kJson && leaf.encrypted && number_from<int64_t>(scalar.text))
    return {ScalarType::kInt, scalar.text};
  throw Error({.summary = "SOPS cannot hold a number of this size exactly",
               .where = document.where(*leaf.node),
               .hint = "put it in quotes, which keeps its digits as a string"});
}

TextEdit token_edit(const TextDocument& document, const Leaf& leaf, std::string token) {
  const TextNode& node = *leaf.node;
  if (leaf.fits_as_item) return {node.begin, node.end, "- " + token};
  const TextNode value{.scalar = {node.is_comment() ? ScalarType::kComment : ScalarType::kString, std::move(token)}};
  return document.replace(node, value, Quotes::kFresh);
}

TextEdit reusing_edit(const TextDocument& document, const Leaf& leaf, const Leaf& old, std::string written) {
  const TextNode& node = *leaf.node;
  if (old.node->is_comment())
    return document.replace(node, {.scalar = {ScalarType::kComment, std::move(written)}}, Quotes::kFresh);
  if (node.is_comment() || (node.flow && is_token(written))) return token_edit(document, leaf, std::move(written));
  return {node.begin, node.end, std::move(written)};
}

/// Gives the comments of a list that has nothing else. SOPS writes `[] # none yet` so, and without them the list would
/// be null.
std::vector<std::string> sole_comments(std::span<const Leaf> from_list) {
  const TextNode& list = *from_list.front().node;
  if (list.kind != TextNode::Kind::kList || list.flow || from_list.size() <= list.children.size()) return {};
  std::vector<std::string> comments;
  for (const Leaf& child : from_list.subspan(1, list.children.size())) {
    if (!child.is_comment()) return {};
    comments.push_back(child.plaintext().text);
  }
  return comments;
}

}  // namespace

bool Leaf::is_comment_item() const {
  const std::string& text = node->scalar.text;
  return node->key.empty() && !node->is_comment() && is_token(text) && text.ends_with("type:comment]");
}

std::string Leaf::path() const { return replace_all(trim_end(additional, ":"), ":", "."); }

Selector::Selector(const SopsPolicy& policy) {
  for (const auto& [name, value] : policy.settings) {
    if (name.ends_with("_suffix")) suffix_ = value;
    if (name.ends_with("_regex")) (name.ends_with("_comment_regex") ? comments_ : keys_).emplace(value);
    if (name.starts_with("encrypted_")) match_encrypts_ = true;
  }
}

bool Selector::matches_key(const std::string& key) const {
  return keys_ ? keys_->search(key) : !suffix_.empty() && key.ends_with(suffix_);
}

Leaves leaves_of(const TextDocument& document, const SopsPolicy& policy) { return LeafFinder(document, policy).take(); }

std::string seal_token(const Scalar& plaintext, std::string_view data_key, std::string_view additional) {
  const std::string iv = crypto::random_bytes(kIvBytes);
  const std::string sealed = crypto::aes_gcm_seal(data_key, iv, additional, plaintext.text);
  const std::string_view bytes = sealed;
  return fmt::format("{}{},iv:{},tag:{},type:{}]", kTokenStart,
                     crypto::to_base64(bytes.substr(0, plaintext.text.size())), crypto::to_base64(iv),
                     crypto::to_base64(bytes.substr(plaintext.text.size())),
                     kTypeNames.at(static_cast<size_t>(plaintext.type)));
}

std::optional<Scalar> open_token(std::string_view token, std::string_view data_key, std::string_view additional) {
  const std::optional<TokenParts> parts = parts_of(token);
  std::optional<std::string> text =
      parts ? crypto::aes_gcm_open(data_key, parts->iv, additional, parts->data) : std::nullopt;
  if (!text) return std::nullopt;
  return Scalar{parts->type, *std::move(text)};
}

bool is_whole_token(std::string_view text) { return parts_of(text).has_value(); }

Leaves open_leaves(const TextDocument& document, const SopsPolicy& policy, std::string_view data_key,
                   OpenedTokens tokens) {
  Leaves leaves = leaves_of(document, policy);
  for (size_t i = 0; i < leaves.size(); ++i) {
    Leaf& leaf = leaves[i];
    const std::string& token = leaf.node->scalar.text;
    if (!is_token(token) || !(leaf.encrypted || leaf.is_comment() || tokens == OpenedTokens::kAll)) continue;
    leaf.opened = open_token(token, data_key, leaf.additional);
    leaf.misplaced = !leaf.opened;
    if (!leaf.opened && leaf.node->is_comment()) leaf.opened = open_misplaced_comment(leaves, i, data_key);
    // SOPS takes a byte-order mark into the first name of a dotenv file.
    if (!leaf.opened && i == 0 && document.syntax() == FileSyntax::kDotenv) {
      leaf.opened = open_token(token, data_key, std::string(kByteOrderMark) + leaf.additional);
    }
    // A token's type is not authenticated, and a value that passed for a comment would escape the MAC.
    if (leaf.opened && (leaf.opened->type == ScalarType::kComment) != leaf.is_comment()) leaf.opened.reset();
  }
  return leaves;
}

std::string mac_of(std::span<const Leaf> leaves, const SopsPolicy& policy) {
  const bool only_encrypted = !policy.setting("mac_only_encrypted").empty();
  std::string bytes = only_encrypted ? crypto::digest(crypto::Hash::kSha256, "sops") : "";
  for (const Leaf& leaf : leaves) {
    if (!leaf.is_value() || (only_encrypted && !leaf.opened)) continue;
    const Scalar& plaintext = leaf.plaintext();
    if (plaintext.type == ScalarType::kString) {
      bytes += plaintext.text;
      continue;
    }
    const std::optional<std::string> text = canonical_text(plaintext);
    if (!text) {
      throw Error({.summary = "a value is not of its type, or is out of range",
                   .detail = leaf.path(),
                   .hint = "if it is meant as text, put it in quotes"});
    }
    bytes += *text;
  }
  return ascii_upper(crypto::to_hex(crypto::digest(crypto::Hash::kSha512, bytes)));
}

std::vector<TextEdit> plaintext_edits(const TextDocument& document, const Leaves& leaves, Showing showing) {
  std::vector<TextEdit> edits;
  for (size_t i = 0; i < leaves.size(); ++i) {
    const Leaf& leaf = leaves[i];
    const TextNode& node = *leaf.node;
    if (leaf.shared) continue;
    if (const std::vector<std::string> comments = sole_comments(std::span(leaves).subspan(i)); !comments.empty()) {
      edits.push_back(document.emptied(node, comments));
      i += comments.size();
      continue;
    }
    const bool is_respelt = showing == Showing::kDraft && leaf.is_value();
    if (std::optional<std::string> text = is_respelt ? document.respelled(node, leaf.plaintext()) : std::nullopt) {
      edits.push_back({node.begin, node.end, *std::move(text)});
    } else if (leaf.opened) {
      edits.push_back(document.replace(node, {.scalar = *leaf.opened}, Quotes::kFresh));
    }
  }
  return edits;
}

PreviousLeaves::PreviousLeaves(const TextDocument& document, const Leaves& leaves, DataKey data_key)
    : document_(&document), data_key_(data_key) {
  for (const Leaf& leaf : leaves) {
    if (leaf.shared || !leaf.node->is_scalar()) continue;
    const Scalar& plaintext = leaf.plaintext();
    const ScalarType type = document.syntax() == FileSyntax::kJson && plaintext.type == ScalarType::kInt
                                ? ScalarType::kFloat
                                : plaintext.type;
    leaves_.emplace(leaf_key(leaf.additional, type, plaintext.text), &leaf);
  }
}

const Leaf* PreviousLeaves::take(const Leaf& leaf) {
  if (leaves_.empty()) return nullptr;
  const std::string key = leaf_key(leaf.additional, leaf.node->scalar.type, leaf.node->scalar.text);
  const auto found = leaves_.lower_bound(key);
  return found == leaves_.end() || found->first != key ? nullptr : leaves_.extract(found).mapped();
}

std::optional<std::string> PreviousLeaves::text_of(const Leaf& old, const Leaf& leaf) const {
  const bool has_good_token = old.opened && !old.misplaced && data_key_ == DataKey::kSame;
  if (leaf.encrypted ? !has_good_token : old.opened.has_value()) return std::nullopt;
  return old.is_comment() ? old.node->scalar.text : std::string(document_->where(*old.node).text());
}

std::vector<TextEdit> seal_leaves(const TextDocument& document, Leaves& leaves, std::string_view data_key,
                                  PreviousLeaves& previous) {
  std::vector<TextEdit> edits;
  for (Leaf& leaf : leaves) {
    const TextNode& node = *leaf.node;
    if (node.scalar.text.empty() || (leaf.is_comment() && is_token(node.scalar.text))) continue;
    const Leaf* old = previous.take(leaf);
    Scalar plaintext = old != nullptr ? old->plaintext() : exact_scalar(document, leaf);
    std::optional<std::string> written = old != nullptr ? previous.text_of(*old, leaf) : std::nullopt;
    if (leaf.encrypted) {
      edits.push_back(written ? reusing_edit(document, leaf, *old, *std::move(written))
                              : token_edit(document, leaf, seal_token(plaintext, data_key, leaf.additional)));
      leaf.opened = std::move(plaintext);
    } else if (const auto spelling = leaf.is_value() ? document.respelled(node, plaintext) : std::nullopt) {
      edits.push_back({node.begin, node.end, written.value_or(*spelling)});
    }
  }
  return edits;
}

}  // namespace inlay::secrets::sops
