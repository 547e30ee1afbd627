#include "secrets/sops_seal.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "crypto/cipher.h"
#include "crypto/random.h"
#include "secrets/sops_data_key.h"
#include "secrets/sops_metadata.h"
#include "secrets/sops_program.h"

namespace inlay::secrets::sops {
namespace {

/// The version of SOPS whose files these are.
constexpr const char* kVersion = "3.13.1";

void check_keys(const Document& document, const Node& node, Syntax syntax) {
  std::set<std::string_view> seen;
  for (const Node& child : node.children) {
    if (node.kind == Node::Kind::kMap && !child.is_comment()) {
      const Range where = Range::of(document.source(), child.start, child.start);
      if (child.typed_key)
        throw Error({.summary = "SOPS takes only strings as keys", .where = where, .hint = "quote the key"});
      if (!seen.insert(child.key).second && syntax != Syntax::kDotenv) {
        throw Error({.summary = "a key is there twice", .where = where, .hint = "keep one of them"});
      }
    }
    check_keys(document, child, syntax);
  }
}

/// SOPS itself reads no byte-order mark, and in dotenv no CRLF, indented comment or line of spaces.
std::string tidied(std::string_view plaintext, Syntax syntax) {
  plaintext = without_byte_order_mark(plaintext);
  if (syntax != Syntax::kDotenv) return std::string(plaintext);
  std::vector<std::string_view> lines = split(plaintext, "\n");
  for (std::string_view& line : lines) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (trim(line).empty() || trim(line)[0] == '#') line = trim_start(line);
  }
  return join(lines, "\n");
}

}  // namespace

void check_plain(const Document& document, Syntax syntax) {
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

std::string seal(std::unique_ptr<Document> plain, Syntax syntax, const Policy& policy, std::string_view data_key,
                 Stash stash, PlaceMetadata place_metadata) {
  check_plain(*plain, syntax);
  if (std::vector<Edit> edits = plain->expansions(); !edits.empty())
    plain = plain->reparse(apply_edits(plain->text(), std::move(edits)));
  Conversion conversion = encrypt_values(*plain, syntax, policy, data_key, std::move(stash));
  if (syntax == Syntax::kBinary && conversion.edits.empty() && !plain->roots()[0].children[0].scalar.text.empty()) {
    throw Error({.summary = "the settings would leave this binary file unencrypted",
                 .hint = "give it a creation rule of its own, or name its syntax with -input-type"});
  }
  const std::string now = time_now();
  const std::vector<Entry> changed = {{"lastmodified", Value::text(now)},
                                      {"mac", Value::text(seal_token({.text = conversion.mac}, data_key, now))}};
  std::ranges::move(place_metadata(*plain, changed), std::back_inserter(conversion.edits));
  std::string sealed = apply_edits(plain->text(), std::move(conversion.edits));

  const std::unique_ptr<Document> written = plain->reparse(sealed);
  if (!read_metadata(*written, syntax).is_map() ||
      decrypt_values(*written, syntax, policy, data_key, nullptr).mac != conversion.mac) {
    throw Error({.summary = "the encrypted file would not read back the same",
                 .hint = "end the file with a line end, and try again"});
  }
  return sealed;
}

std::string seal_new(std::string_view plaintext, Syntax syntax, const Policy& wanted, const FileContext& context) {
  if (wanted.groups.empty()) {
    throw Error({.summary = "there is no key to encrypt to",
                 .hint = "give -recipient, or add a creation rule for this path to .sops.yaml"});
  }
  if (wanted.has_cloud_key()) {
    return encrypt_with_program(plaintext, syntax, wanted, context);
  }
  std::unique_ptr<Document> plain =
      syntax == Syntax::kBinary
          ? binary_document(context.name, std::string(plaintext))
          : parse_document(make_source(context.name, tidied(plaintext, syntax), Secrecy::kSecret), syntax);
  const std::string data_key = crypto::random_bytes(crypto::kKeyBytes);
  const Policy policy = wrap_data_key(wanted, data_key, context.keys);
  return seal(std::move(plain), syntax, policy, data_key, {},
              [&](const Document& document, const std::vector<Entry>& changed) {
                std::vector<Entry> entries = policy.entries();
                entries.insert(entries.end(), changed.begin(), changed.end());
                entries.push_back({"version", Value::text(kVersion)});
                std::ranges::sort(entries, {}, &Entry::key);
                return metadata_insertions(document, syntax, Value::map(std::move(entries)));
              });
}

}  // namespace inlay::secrets::sops
