#include "secrets/sops_seal.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "crypto/cipher.h"
#include "crypto/random.h"
#include "formats/unicode.h"
#include "secrets/sops_data_key.h"
#include "secrets/sops_drafts.h"
#include "secrets/sops_metadata.h"
#include "secrets/sops_program.h"

namespace inlay::secrets::sops {
namespace {

/// The version of SOPS whose files these are.
constexpr const char* kVersion = "3.13.1";

bool has_space_at_an_end(std::string_view name) {
  return formats::is_unicode_space(formats::first_code_point(name).value) ||
         formats::is_unicode_space(formats::last_code_point(name).value);
}

/// SOPS's YAML library takes no other version than 1.1, so it could not open the file.
void refuse_yaml_version(const Document& document) {
  constexpr std::string_view kDirective = "%YAML 1.2";
  const std::string& text = document.text();
  size_t gap = 0;
  for (const Node& root : document.roots()) {
    const size_t at = std::string_view(text).substr(0, root.begin).find(kDirective, gap);
    gap = root.end;
    if (at == std::string::npos || column_of(text, at) > 0) continue;
    throw Error({.summary = "SOPS cannot read a file that declares YAML 1.2",
                 .where = Range::of(document.source(), at, at),
                 .hint = "delete the %YAML line"});
  }
}

void check_keys(const Document& document, const Node& node, Syntax syntax) {
  std::set<std::string_view> seen;
  for (const Node& child : node.children) {
    if (node.kind == Node::Kind::kMap && !child.is_comment()) {
      const auto refuse = [&](Literal summary, Literal hint) {
        throw Error(
            {.summary = summary, .where = Range::of(document.source(), child.start, child.start), .hint = hint});
      };
      if (child.typed_key) refuse("SOPS takes only strings as keys", "quote the key");
      if (syntax == Syntax::kIni && (child.key.empty() || (child.key == "-" && !child.section))) {
        refuse("SOPS cannot keep this name", "rename it, or encrypt the file as a whole, with -input-type binary");
      }
      if (syntax == Syntax::kIni && !child.section && has_space_at_an_end(child.key)) {
        refuse("a name starts or ends with white space that SOPS would drop, such as a no-break space",
               "type it again with plain spaces");
      }
      if (!child.section && syntax != Syntax::kDotenv && !seen.insert(child.key).second) {
        refuse("a key is there twice", "keep one of them, or encrypt the file as a whole, with -input-type binary");
      }
    }
    check_keys(document, child, syntax);
  }
}

void check_plain(const Document& document, Syntax syntax) {
  if (syntax == Syntax::kYaml) refuse_yaml_version(document);
  for (const Node& root : document.roots()) {
    if (root.kind != Node::Kind::kMap) {
      throw Error({.summary = "SOPS needs a map at the top of a file",
                   .where = Range::of(document.source(), root.begin, root.begin),
                   .hint = "put it under a key, or give -input-type binary"});
    }
    for (const Node& entry : root.children) {
      if (!is_metadata(entry, syntax)) continue;
      throw Error({.summary = "this name is kept for SOPS's own metadata",
                   .where = Range::of(document.source(), entry.start, entry.start),
                   .hint = "rename it"});
    }
    check_keys(document, root, syntax);
  }
}

/// Null when the draft is fit as it is.
std::unique_ptr<Document> expanded(const Intent& intent) {
  const Selector selector(intent.policy);
  std::vector<Edit> edits =
      intent.document.expansions([&](const Node& comment) { return selector.matches_comment(comment.scalar.text); });
  return edits.empty() ? nullptr : intent.document.reparse(apply_edits(intent.document.text(), std::move(edits)));
}

}  // namespace

Draft::Draft(std::unique_ptr<Document> document, Syntax syntax, const Policy& policy)
    : document_(std::move(document)), syntax_(syntax), policy_(policy) {
  check_plain(*document_, syntax);
  leaves_ = leaves_of(*document_, syntax, policy);
  if (std::unique_ptr<Document> storable = with_storable_plain_values(*document_, syntax, leaves_)) {
    document_ = std::move(storable);
    leaves_ = leaves_of(*document_, syntax, policy);
  }
  if (syntax == Syntax::kBinary && !leaves_.front().encrypted && leaves_.front().has_content()) {
    throw Error({.summary = "the settings would leave this binary file unencrypted",
                 .hint = "give it a creation rule of its own, or name its syntax with -input-type"});
  }
}

std::string seal(const Intent& intent, std::string_view data_key, Stash stash, PlaceMetadata place_metadata) {
  const std::unique_ptr<Document> changed = expanded(intent);
  const Document& plain = changed ? *changed : intent.document;
  Leaves leaves = leaves_of(plain, intent.syntax, intent.policy);
  std::vector<Edit> edits = seal_leaves(plain, intent.syntax, leaves, data_key, stash);

  const std::string now = time_now();
  const std::string mac = seal_token({.text = mac_of(leaves, intent.policy)}, data_key, now);
  const std::vector<Entry> stamps = {{"lastmodified", Value::text(now)}, {"mac", Value::text(mac)}};
  std::ranges::move(place_metadata(plain, stamps), std::back_inserter(edits));
  std::string sealed = apply_edits(plain.text(), std::move(edits));
  read_back(sealed, intent, data_key);
  return sealed;
}

NewFile seal_new(const Draft& draft, Stash stash, const FileContext& context) {
  const Intent wanted = draft.intent();
  if (wanted.policy.groups.empty()) {
    throw Error({.summary = "there is no key to encrypt to",
                 .hint = "give -recipient, or add a creation rule for this path to .sops.yaml"});
  }
  if (wanted.policy.has_cloud_key()) {
    const std::unique_ptr<Document> changed = expanded(wanted);
    const std::string text = draft_for_program(changed ? *changed : wanted.document, wanted.syntax, wanted.policy);
    return {encrypt_with_program(text, wanted.syntax, wanted.policy, context)};
  }
  const std::string data_key = crypto::random_bytes(crypto::kKeyBytes);
  const Policy policy = wrap_data_key(wanted.policy, data_key, context.keys);
  const auto add_metadata = [&](const Document& document, const std::vector<Entry>& stamps) {
    return metadata_insertions(document, wanted.syntax, metadata_of(policy, stamps));
  };
  return {seal(draft.intent(policy), data_key, std::move(stash), add_metadata), data_key};
}

Value metadata_of(const Policy& policy, const std::vector<Entry>& stamps) {
  std::vector<Entry> entries = policy.entries();
  entries.insert(entries.end(), stamps.begin(), stamps.end());
  entries.push_back({"version", Value::text(kVersion)});
  std::ranges::sort(entries, {}, &Entry::key);
  return Value::map(std::move(entries));
}

}  // namespace inlay::secrets::sops
