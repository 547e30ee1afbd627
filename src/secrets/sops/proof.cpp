#include <algorithm>
#include <chrono>
#include <ranges>
#include <set>
#include <unordered_set>

#include "base/trace.h"
#include "crypto/digest.h"
#include "formats/time.h"
#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/sops/leaves.h"
#include "secrets/sops/metadata.h"
#include "secrets/sops/seal.h"
#include "value/plain.h"

namespace inlay::secrets::sops {
namespace {

/// JSON has one type of number, and SOPS writes a float in its shortest form.
bool is_same_scalar(const Scalar& a, const Scalar& b) {
  if (a == b) return true;
  const auto is_number = [](const Scalar& s) { return s.type == ScalarType::kInt || s.type == ScalarType::kFloat; };
  if (a.type != b.type && !(is_number(a) && is_number(b))) return false;
  return a.text == b.text || (canonical_text(a) && canonical_text(a) == canonical_text(b));
}

bool matches(const Leaf& wanted, const Leaf& found, Compared compared) {
  const bool is_same = wanted.depth == found.depth && wanted.additional == found.additional &&
                       wanted.node->kind == found.node->kind && is_same_scalar(wanted.plaintext(), found.plaintext());
  if (!is_same || compared == Compared::kValues || !found.has_content()) return is_same;
  return found.opened.has_value() == found.encrypted && (found.encrypted || !wanted.encrypted);
}

/// A part of an alias has no place of its own, so that of the alias serves.
Range place_of(const Leaf& leaf, const IntendedFile& intent) {
  const Leaf* placed = &leaf;
  while (placed->shared && !placed->node->alias) --placed;
  return intent.document.where(*placed->node);
}

bool has_same_keys(const SopsPolicy& a, const SopsPolicy& b) {
  const auto is_same_key = [](const MasterKey& x, const MasterKey& y) {
    return x.kind == y.kind && x.recipient() == y.recipient() && x.field("enc") == y.field("enc");
  };
  return a.has_settings_of(b) && std::ranges::equal(a.groups, b.groups, [&](const KeyGroup& x, const KeyGroup& y) {
           return std::ranges::is_permutation(x, y, is_same_key);
         });
}

/// The values that were encrypted before a change, and those that were not. They tell which plain leaves are secrets.
class FormerValues {
 public:
  FormerValues(std::span<const Leaves* const> former, const Leaves& now) {
    std::unordered_set<std::string_view> still_encrypted;
    for (const Leaf& leaf : now) {
      if (leaf.encrypted) still_encrypted.insert(leaf.plaintext().text);
    }
    for (const Leaves* leaves : former) {
      for (const Leaf& leaf : *leaves) {
        if (leaf.opened && leaf.is_value()) add_secret(leaf, still_encrypted.contains(leaf.opened->text));
      }
    }
    for (const Leaves* leaves : former) {
      for (const Leaf& leaf : *leaves) {
        if (leaf.opened) continue;
        secrets_.forget_those_in(leaf.node->scalar.text);
        if (leaf.has_content()) plain_paths_.insert(leaf.additional);
      }
    }
  }

  bool is_exposed_by(const Leaf& plain) const {
    const std::string& text = plain.node->scalar.text;
    const bool had_secret = plain.is_value() && secret_paths_.contains(plain.additional);
    // A list may hold encrypted and plain items under one path, and then only an item's text tells which it was.
    if (had_secret && (!plain_paths_.contains(plain.additional) || gone_.contains(text))) return true;
    return secrets_.occur_in(text);
  }

 private:
  void add_secret(const Leaf& leaf, bool is_still_encrypted) {
    secret_paths_.insert(leaf.additional);
    if (!is_still_encrypted) gone_.insert(leaf.opened->text);
    if (leaf.opened->type == ScalarType::kBool) return;
    secrets_.add(leaf.opened->text,
                 is_still_encrypted ? KnownSecrets::Fate::kStillEncrypted : KnownSecrets::Fate::kGone);
  }

  KnownSecrets secrets_;
  std::unordered_set<std::string_view> gone_;
  std::unordered_set<std::string_view> secret_paths_;
  std::unordered_set<std::string_view> plain_paths_;
};

/// Gives the leaves that will stand in the clear, and did not stand so before.
std::vector<const Leaf*> newly_plain(std::span<const Leaves* const> former, const Leaves& now) {
  std::set<std::pair<std::string_view, std::string_view>> known;
  for (const Leaves* leaves : former) {
    for (const Leaf& leaf : *leaves) {
      if (!leaf.opened) known.emplace(leaf.additional, leaf.node->scalar.text);
    }
  }
  std::vector<const Leaf*> found;
  for (const Leaf& leaf : now) {
    const std::string& text = leaf.node->scalar.text;
    if (!leaf.encrypted && !text.empty() && !known.contains({leaf.additional, text})) found.push_back(&leaf);
  }
  return found;
}

void refuse_exposed_aliases(const std::vector<const Leaf*>& plain, const IntendedFile& intent) {
  if (std::ranges::none_of(plain, &Leaf::shared)) return;
  std::unordered_set<std::string_view> secrets;
  for (const Leaf& leaf : intent.leaves) {
    if (leaf.encrypted && !leaf.shared) secrets.insert(leaf.node->scalar.text);
  }
  for (const Leaf& leaf : intent.leaves) {
    if (!leaf.encrypted && !leaf.shared) secrets.erase(leaf.node->scalar.text);
  }
  for (const Leaf* leaf : plain) {
    if (leaf->shared && secrets.contains(leaf->node->scalar.text)) refuse_exposure(place_of(*leaf, intent));
  }
}

}  // namespace

std::optional<const Leaf*> first_difference(const Leaves& wanted, const Leaves& found, Compared compared) {
  const auto is_no_comment = [](const Leaf& leaf) { return !leaf.is_comment(); };
  auto ours = wanted | std::views::filter(is_no_comment);
  auto theirs = found | std::views::filter(is_no_comment);
  const auto [one, other] =
      std::ranges::mismatch(ours, theirs, [&](const Leaf& a, const Leaf& b) { return matches(a, b, compared); });
  if (one != ours.end()) return &*one;
  return other != theirs.end() ? std::optional<const Leaf*>(nullptr) : std::nullopt;
}

void read_back(const std::string& file, const IntendedFile& intent, std::string_view data_key) {
  const auto start = std::chrono::steady_clock::now();
  const std::unique_ptr<TextDocument> written = intent.document.reparse(file, DocumentDialect::kSops);
  const Leaves leaves = open_leaves(*written, intent.policy, data_key, OpenedTokens::kExpected);
  if (const auto different = first_difference(intent.leaves, leaves, Compared::kValuesAndEncryption)) {
    throw Error({.summary = "SOPS would not read this value back as it is, so nothing is written",
                 .where = *different != nullptr ? place_of(**different, intent) : Range(),
                 .hint = "put it in quotes on a line of its own, with its comments above it; or encrypt the file as "
                         "a whole, with -input-type binary"});
  }
  const Value metadata = read_metadata(*written);
  if (metadata.is_map() && has_valid_mac(metadata, leaves, intent.policy, data_key) &&
      has_same_keys(SopsPolicy::of_metadata(metadata, intent.policy.kinds), intent.policy)) {
    trace("read back the new SOPS file in {} ms",
          (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1));
    return;
  }
  const size_t end = intent.document.text().size();
  throw Error({.summary = "SOPS would not read the file's keys back as they are, so nothing is written",
               .where = intent.document.at(end),
               .hint = "end the file with a line end, after a whole value"});
}

bool has_valid_mac(const Value& metadata, std::span<const Leaf> leaves, const SopsPolicy& policy,
                   std::string_view data_key) {
  // SOPS authenticates the date as it would write it, not as it is written.
  const std::optional<formats::Timestamp> date = formats::parse_rfc3339(text_or_empty(metadata["lastmodified"]));
  const std::optional<Scalar> mac =
      open_token(text_or_empty(metadata["mac"]), data_key, date ? formats::rfc3339_text(*date) : "");
  return mac && crypto::equal_in_constant_time(mac->text, mac_of(leaves, policy));
}

void refuse_exposed_leaves(std::span<const Leaves* const> former, const IntendedFile& intent) {
  const std::vector<const Leaf*> plain = newly_plain(former, intent.leaves);
  if (plain.empty()) return;
  refuse_exposed_aliases(plain, intent);
  const FormerValues values(former, intent.leaves);
  for (const Leaf* leaf : plain) {
    if (values.is_exposed_by(*leaf)) refuse_exposure(place_of(*leaf, intent));
  }
}

}  // namespace inlay::secrets::sops
