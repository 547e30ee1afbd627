#include "secrets/sops_leaves.h"

#include <utility>

#include "base/strings.h"
#include "secrets/sops_metadata.h"

namespace inlay::secrets::sops {
namespace {

class LeafFinder {
 public:
  LeafFinder(const Document& document, Syntax syntax, const Policy& policy) : selector_(policy), syntax_(syntax) {
    for (const Node& root : document.roots()) add_children(root, {});
  }

  Leaves take() { return std::move(leaves_); }

 private:
  struct Way {
    std::string additional;
    uint32_t depth = 0;
    bool matched = false;
    bool shared = false;
  };

  void add_children(const Node& parent, const Way& way) {
    bool comment_matched = false;
    for (const Node& child : parent.children) {
      if (Leaf{&child}.is_comment()) {
        comment_matched = (add_comment(child, way, comment_matched) || comment_matched) && child.is_comment();
        continue;
      }
      const bool is_keyed = parent.kind == Node::Kind::kMap;
      const bool matched =
          std::exchange(comment_matched, false) || way.matched || (is_keyed && selector_.matches_key(child.key));
      if (way.depth == 0 && is_metadata(child, syntax_)) continue;
      const bool shared = way.shared || child.alias;
      leaves_.push_back({&child, is_keyed ? way.additional + child.key + ":" : way.additional, way.depth,
                         selector_.encrypts(matched), shared});
      if (!child.is_scalar()) add_children(child, {leaves_.back().additional, way.depth + 1, matched, shared});
    }
  }

  /// Whether it matches. The first one that does stays readable, or the file could not be opened again.
  bool add_comment(const Node& comment, const Way& way, bool follows_match) {
    const Node* holder = comment.after_brackets ? &comment + 1 : nullptr;
    const bool matched = way.matched || follows_match || (holder != nullptr && selector_.matches_key(holder->key));
    const bool matches = selector_.matches_comment(comment.scalar.text);
    const std::string additional = holder != nullptr ? way.additional + holder->key + ":" : way.additional;
    leaves_.push_back({&comment, additional.empty() ? ":" : additional, way.depth,
                       selector_.encrypts(matched) && (matched || !matches), way.shared,
                       comment.among_items && !follows_match});
    return matches;
  }

  Selector selector_;
  Syntax syntax_;
  Leaves leaves_;
};

}  // namespace

bool Leaf::is_comment_item() const {
  const std::string& text = node->scalar.text;
  return node->key.empty() && !node->is_comment() && is_token(text) && text.ends_with("type:comment]");
}

std::string Leaf::path() const { return replace_all(trim_end(additional, ":"), ":", "."); }

Selector::Selector(const Policy& policy) {
  for (const auto& [name, value] : policy.settings) {
    if (name.ends_with("_suffix")) suffix_ = value;
    if (name.ends_with("_regex")) (name.ends_with("_comment_regex") ? comments_ : keys_).emplace(value);
    if (name.starts_with("encrypted_")) match_encrypts_ = true;
  }
}

bool Selector::matches_key(const std::string& key) const {
  return keys_ ? keys_->search(key) : !suffix_.empty() && key.ends_with(suffix_);
}

Leaves leaves_of(const Document& document, Syntax syntax, const Policy& policy) {
  return LeafFinder(document, syntax, policy).take();
}

}  // namespace inlay::secrets::sops
