#include "secrets/sops_values.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "crypto/cipher.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "formats/regex.h"
#include "secrets/sops_metadata.h"

namespace inlay::secrets::sops {
namespace {

using Type = Scalar::Type;

constexpr size_t kIvBytes = 32;
/// In the order of `Scalar::Type`.
constexpr std::array<std::string_view, 6> kTypeNames = {"str", "int", "float", "bool", "time", "comment"};

bool is_token(std::string_view text) { return text.starts_with(kTokenStart); }

/// SOPS writes a comment in a list as an item.
bool is_comment_item(const Node& node) {
  return node.key.empty() && !node.is_comment() && is_token(node.scalar.text) &&
         node.scalar.text.ends_with("type:comment]");
}

struct Leaf {
  const Node* node;
  /// Each key on the way there, followed by a colon. Lists add nothing.
  std::string additional;
  /// What the policy says of it.
  bool encrypted;
  /// Reached through an alias, so it has no bytes of its own.
  bool shared;
};

/// The one setting that says which values are encrypted: by a key on their path, or a comment before one.
class Selector {
 public:
  explicit Selector(const Policy& policy) {
    for (const auto& [name, value] : policy.settings) {
      if (name.ends_with("_suffix")) suffix_ = value;
      if (name.ends_with("_regex")) (name.ends_with("_comment_regex") ? comments_ : keys_).emplace(value);
      if (name.starts_with("encrypted_")) match_encrypts_ = true;
    }
  }

  bool matches_key(const std::string& key) const {
    return keys_ ? keys_->search(key) : !suffix_.empty() && key.ends_with(suffix_);
  }
  bool matches_comment(const std::string& text) const { return comments_ && comments_->search(text); }
  bool encrypts(bool matched) const { return matched == match_encrypts_; }

 private:
  std::string suffix_;
  std::optional<formats::Regex> keys_;
  std::optional<formats::Regex> comments_;
  bool match_encrypts_ = false;
};

class LeafFinder {
 public:
  LeafFinder(const Document& document, Syntax syntax, const Policy& policy) : selector_(policy) {
    for (const Node& root : document.roots()) {
      add_children(root, {}, [&](const Node& entry) { return is_metadata(entry, syntax); });
    }
  }

  std::vector<Leaf> take() { return std::move(leaves_); }

 private:
  struct Way {
    std::string additional;
    bool matched = false;
    bool shared = false;
  };

  void add_children(const Node& parent, const Way& way, FunctionRef<bool(const Node&)> is_skipped) {
    bool comment_matched = false;
    for (const Node& child : parent.children) {
      if (child.is_comment() || is_comment_item(child)) {
        // The comment that matches stays readable either way, or the file could not be opened again.
        const bool matches = !is_token(child.scalar.text) && selector_.matches_comment(child.scalar.text);
        const bool is_first = !way.matched && !comment_matched;
        const bool encrypted = selector_.encrypts(way.matched || comment_matched) && !(matches && is_first);
        leaves_.push_back({&child, way.additional.empty() ? ":" : way.additional, encrypted, way.shared});
        comment_matched = comment_matched || matches;
        continue;
      }
      const bool is_keyed = parent.kind == Node::Kind::kMap;
      const bool matched =
          std::exchange(comment_matched, false) || way.matched || (is_keyed && selector_.matches_key(child.key));
      if (is_skipped(child)) continue;
      Way inner{is_keyed ? way.additional + child.key + ":" : way.additional, matched, way.shared || child.alias};
      if (!child.is_scalar()) {
        add_children(child, inner, [](const Node&) { return false; });
      } else if (child.scalar.type != Type::kNull) {
        leaves_.push_back({&child, std::move(inner.additional), selector_.encrypts(matched), inner.shared});
      }
    }
  }

  Selector selector_;
  std::vector<Leaf> leaves_;
};

class Mac {
 public:
  explicit Mac(const Policy& policy) : only_encrypted_(!policy.setting("mac_only_encrypted").empty()) {
    if (only_encrypted_) bytes_ = crypto::digest(crypto::Hash::kSha256, "sops");
  }

  void add(const Leaf& leaf, const Scalar& plaintext) {
    if (plaintext.type == Type::kComment || (only_encrypted_ && !leaf.encrypted)) return;
    if (plaintext.type == Type::kString) {
      bytes_ += plaintext.text;
      return;
    }
    const std::optional<std::string> text = canonical_text(plaintext);
    if (!text)
      throw Error({.summary = "a value is not of its type, or is out of range",
                   .detail = leaf.additional,
                   .hint = "if it is meant as text, put it in quotes"});
    bytes_ += *text;
  }

  std::string text() const { return ascii_upper(crypto::to_hex(crypto::digest(crypto::Hash::kSha512, bytes_))); }

 private:
  bool only_encrypted_;
  std::string bytes_;
};

/// Writers differ on which map a comment belongs to, so each map around its neighbours is tried.
std::optional<Scalar> open_comment(const std::vector<Leaf>& leaves, size_t index, std::string_view data_key) {
  const std::string& token = leaves[index].node->scalar.text;
  const auto is_value = [](const Leaf& leaf) { return !leaf.node->is_comment(); };
  const auto here = leaves.begin() + static_cast<ptrdiff_t>(index);
  if (auto opened = open_token(token, data_key, here->additional)) return opened;
  const auto next = std::find_if(here, leaves.end(), is_value);
  const auto before = std::find_if(std::make_reverse_iterator(here), leaves.rend(), is_value);
  for (std::string_view path :
       {std::string_view(here->additional), next != leaves.end() ? std::string_view(next->additional) : "",
        before != leaves.rend() ? std::string_view(before->additional) : "", std::string_view(":")}) {
    for (; !path.empty(); path = path.substr(0, path.substr(0, path.size() - 1).rfind(':') + 1)) {
      if (auto opened = open_token(token, data_key, path)) return opened;
    }
  }
  return std::nullopt;
}

Scalar open_value(const Document& document, const Leaf& leaf, std::string_view data_key) {
  const std::string& token = leaf.node->scalar.text;
  std::optional<Scalar> opened = open_token(token, data_key, leaf.additional);
  if (opened && (opened->type != Type::kComment || is_comment_item(*leaf.node))) return *std::move(opened);
  throw_damaged(fmt::format("the value of {} on line {} {}", replace_all(trim_end(leaf.additional, ":"), ":", "."),
                            document.source()->position(leaf.node->begin).line,
                            is_token(token) ? "was changed or moved" : "should be encrypted and is not"));
}

std::string stash_key(const std::string& additional, const Scalar& plaintext) {
  std::string_view text = plaintext.text;
  if (plaintext.type == Type::kFloat && text.ends_with(".0")) text.remove_suffix(2);
  return fmt::format("{} {} {}{}", static_cast<int>(plaintext.type), additional.size(), additional, text);
}

Edit token_edit(const Document& document, const Node& node, std::string token) {
  const Node value{.scalar = {node.is_comment() ? Type::kComment : Type::kString, std::move(token)}};
  return document.replace(node, value, Quotes::kFresh);
}

Edit stashed_edit(const Document& document, const Node& node, Stash::Written written) {
  if (written.as_item && node.among_items) return {node.begin, node.end, "- " + written.text};
  if (node.is_comment() || (node.flow && is_token(written.text)))
    return token_edit(document, node, std::move(written.text));
  return {node.begin, node.end, std::move(written.text)};
}

}  // namespace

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
  token = trim_end(token);
  if (!is_token(token) || !token.ends_with(']')) return std::nullopt;
  const std::vector<std::string_view> parts = split(token.substr(0, token.size() - 1).substr(kTokenStart.size()), ",");
  if (parts.size() != 4 || !parts[1].starts_with("iv:") || !parts[2].starts_with("tag:") ||
      !parts[3].starts_with("type:")) {
    return std::nullopt;
  }
  std::optional<std::string> data = crypto::from_base64(parts[0]);
  const std::optional<std::string> iv = crypto::from_base64(parts[1].substr(3));
  const std::optional<std::string> tag = crypto::from_base64(parts[2].substr(4));
  const auto* type = std::ranges::find(kTypeNames, parts[3] == "type:bytes" ? "str" : parts[3].substr(5));
  if (!data || !iv || !tag || type == kTypeNames.end()) return std::nullopt;
  std::optional<std::string> text = crypto::aes_gcm_open(data_key, *iv, additional, data->append(*tag));
  if (!text) return std::nullopt;
  return Scalar{static_cast<Type>(type - kTypeNames.begin()), *std::move(text)};
}

void Stash::put(const std::string& additional, const Scalar& plaintext, Written written) {
  written_.emplace(stash_key(additional, plaintext), std::move(written));
}

std::optional<Stash::Written> Stash::take(const std::string& additional, const Scalar& plaintext) {
  if (written_.empty()) return std::nullopt;
  const std::string key = stash_key(additional, plaintext);
  const auto found = written_.lower_bound(key);
  if (found == written_.end() || found->first != key) return std::nullopt;
  return std::move(written_.extract(found).mapped());
}

Conversion decrypt_values(const Document& document, Syntax syntax, const Policy& policy, std::string_view data_key,
                          Stash* stash) {
  const std::vector<Leaf> leaves = LeafFinder(document, syntax, policy).take();
  Conversion conversion;
  Mac mac(policy);
  for (size_t i = 0; i < leaves.size(); ++i) {
    const Leaf& leaf = leaves[i];
    const Node& node = *leaf.node;
    std::optional<Scalar> opened;
    if (node.is_comment()) {
      // The MAC does not cover comments, and SOPS leaves one that does not open as it is.
      if (is_token(node.scalar.text)) opened = open_comment(leaves, i, data_key);
    } else if (is_comment_item(node) || (leaf.encrypted && !node.scalar.text.empty())) {
      opened = open_value(document, leaf, data_key);
    }
    mac.add(leaf, opened ? *opened : node.scalar);
    if (!opened || leaf.shared) continue;

    if (syntax == Syntax::kJson && opened->type == Type::kInt) opened->type = Type::kFloat;
    if (stash != nullptr) {
      const bool is_comment = opened->type == Type::kComment;
      stash->put(leaf.additional, *opened,
                 {is_comment ? node.scalar.text : std::string(document.where(node).text()), is_comment_item(node)});
    }
    conversion.edits.push_back(syntax == Syntax::kBinary
                                   ? Edit{.text = std::move(opened->text)}
                                   : document.replace(node, {.scalar = *std::move(opened)}, Quotes::kFresh));
  }
  conversion.mac = mac.text();
  return conversion;
}

Conversion encrypt_values(const Document& document, Syntax syntax, const Policy& policy, std::string_view data_key,
                          Stash stash) {
  Conversion conversion;
  Mac mac(policy);
  for (const Leaf& leaf : LeafFinder(document, syntax, policy).take()) {
    const Node& node = *leaf.node;
    mac.add(leaf, node.scalar);
    if (std::optional<Stash::Written> written =
            leaf.encrypted ? stash.take(leaf.additional, node.scalar) : std::nullopt) {
      conversion.edits.push_back(stashed_edit(document, node, *std::move(written)));
    } else if (leaf.encrypted && !node.scalar.text.empty() && !(node.is_comment() && is_token(node.scalar.text))) {
      conversion.edits.push_back(token_edit(document, node, seal_token(node.scalar, data_key, leaf.additional)));
    }
  }
  conversion.mac = mac.text();
  return conversion;
}

std::string mac_of_plain(const Document& document, Syntax syntax, const Policy& policy) {
  Mac mac(policy);
  for (const Leaf& leaf : LeafFinder(document, syntax, policy).take()) mac.add(leaf, leaf.node->scalar);
  return mac.text();
}

}  // namespace inlay::secrets::sops
