#include "secrets/sops_file.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "crypto/cipher.h"
#include "crypto/digest.h"
#include "crypto/random.h"
#include "formats/json.h"
#include "formats/time.h"
#include "secrets/sops_data_key.h"
#include "secrets/sops_metadata.h"
#include "secrets/sops_program.h"
#include "secrets/sops_values.h"

namespace inlay::secrets::sops {
namespace {

/// The version of SOPS whose files these are.
constexpr const char* kVersion = "3.13.1";

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool has_line_starting(std::string_view text, const std::string& start) {
  return without_byte_order_mark(text).starts_with(start) || has(text, "\n" + start);
}

/// The spaces before the top-level keys of a YAML text.
std::string root_indent(std::string_view text) {
  for (size_t start = 0; start < text.size(); start = next_line_start(text, start)) {
    const std::string_view line = without_byte_order_mark(line_after(text, start));
    const std::string_view content = trim_start(line);
    if (!content.empty() && content[0] != '#' && content[0] != '%' && !content.starts_with("---")) {
      return std::string(line.substr(0, line.size() - content.size()));
    }
  }
  return "";
}

/// By the marks of the metadata. JSON stands for a binary file too.
std::optional<Syntax> syntax_by_content(std::string_view text) {
  if (!has(text, kTokenStart)) return std::nullopt;
  if (has_line_starting(text, root_indent(text) + "sops:")) return Syntax::kYaml;
  if (has_line_starting(text, "sops_mac=")) return Syntax::kDotenv;
  if (has_line_starting(text, "[sops]")) return Syntax::kIni;
  if (text_start(text).starts_with('{') && has(text, "\"sops\"") && has(text, "\"lastmodified\"")) return Syntax::kJson;
  // YAML that is in brackets as a whole, or has every key in quotes.
  if (has_line_starting(text, "\"sops\":")) return Syntax::kYaml;
  if (text_start(text).starts_with('{') && has(text, "sops: {")) return Syntax::kYaml;
  return std::nullopt;
}

/// A binary file is the one value of a JSON document.
class BinaryDocument final : public Document {
 public:
  BinaryDocument(const std::string& name, std::string bytes)
      : Document(make_source(name, "{\n\t\"data\": \"\"\n}\n")), json_(parse_json_document(source())) {
    mutable_roots() = json_->roots();
    mutable_roots()[0].children[0].scalar.text = std::move(bytes);
  }

  std::unique_ptr<Document> reparse(std::string changed) const override { return json_->reparse(std::move(changed)); }
  Edit replace(const Node& node, const Node& value, Quotes quotes) const override {
    return json_->replace(node, value, quotes);
  }
  std::string entry_text(const Node& parent, const Node& entry) const override {
    return json_->entry_text(parent, entry);
  }

 private:
  std::unique_ptr<Document> json_;
};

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

bool has_plain_text(const Node& node) {
  const std::string& text = node.scalar.text;
  if (node.is_scalar()) return !node.is_comment() && !text.empty() && !text.starts_with(kTokenStart);
  return std::ranges::any_of(node.children, has_plain_text);
}

/// Refuses what SOPS could not read back.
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

/// What `metadata` places in a document, given the new `mac` and `lastmodified`.
using PlaceMetadata = FunctionRef<std::vector<Edit>(const Document&, const std::vector<Entry>& changed)>;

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

std::string seal_new(std::string_view plaintext, Syntax syntax, const Policy& wanted, const FileContext& context) {
  if (wanted.groups.empty()) {
    throw Error({.summary = "there is no key to encrypt to",
                 .hint = "give -recipient, or add a creation rule for this path to .sops.yaml"});
  }
  if (wanted.has_key([](const MasterKey& key) { return key.is_cloud(); })) {
    return encrypt_with_program(plaintext, syntax, wanted, context);
  }
  std::unique_ptr<Document> plain =
      syntax == Syntax::kBinary
          ? std::make_unique<BinaryDocument>(context.name, std::string(plaintext))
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

class SopsFile final : public EncryptedFile {
 public:
  SopsFile(std::string bytes, const FileContext& context) : EncryptedFile(context), syntax_(*syntax_by_content(bytes)) {
    document_ = parse_document(make_source(context.name, std::move(bytes), Secrecy::kSecret), syntax_);
    if (syntax_ == Syntax::kJson && is_binary()) syntax_ = Syntax::kBinary;
    metadata_ = read_metadata(*document_, syntax_);
    if (!metadata_["mac"].is_text() || !metadata_["lastmodified"].is_text())
      throw_damaged("its SOPS metadata lacks the MAC or the date");
    policy_ = Policy::of_metadata(metadata_);
    if (policy_.groups.empty()) throw_damaged("its SOPS metadata names no key");
  }

  Outline outline() const {
    return {syntax_, formats::to_json(Value::map(policy_.entries()), {.keys = formats::JsonStyle::Keys::kSorted})};
  }

  bool holds(Format format) const override { return format == Format::kSops; }

  std::string plaintext() override { return open(nullptr); }

  std::string draft() override {
    if (!context().target.recipients.empty()) {
      throw Error({.summary = "a SOPS file names its own recipients", .hint = "change them with inlay secret rekey"});
    }
    return checked_draft();
  }

  std::string revise(std::string_view draft) override {
    if (draft == checked_draft()) return document_->text();
    std::unique_ptr<Document> plain = parse(std::string(draft));
    if (!data_key_) {
      check_plain(*plain, syntax_);
      return revise_with_program(document_->text(), draft, syntax_, policy_, context());
    }
    return seal(std::move(plain), syntax_, policy_, *data_key_, stash_,
                [&](const Document& document, const std::vector<Entry>& changed) {
                  return metadata_transfers(*document_, document, syntax_, changed);
                });
  }

  std::string set(const KeyPath& path, const Node& value) override {
    if (syntax_ != Syntax::kBinary) return EncryptedFile::set(path, value);
    throw Error({.summary = "a binary file has no values to set", .hint = "use inlay secret edit"});
  }

  std::optional<std::string> rekey() override {
    const Target& target = context().target;
    if (!target.applies_to_sops()) return std::nullopt;
    if (target.format && target.format != Format::kSops) {
      return seal_message(plaintext(), target.lock_after({.format = Format::kSops}, context().keys), context().keys);
    }
    const Policy policy = policy_after(policy_, context().name, target);
    if (policy.config_path.empty() && policy.has_key([](const MasterKey& key) { return key.is_cloud(); })) {
      throw Error({.summary = "the keys of a cloud service are changed only through .sops.yaml",
                   .hint = "list the file's keys in a creation rule, and rekey with no flag"});
    }
    return seal_new(checked_draft(), syntax_, policy, context());
  }

 protected:
  std::unique_ptr<Document> parse(std::string text) override {
    if (syntax_ == Syntax::kBinary) return std::make_unique<BinaryDocument>(context().name, std::move(text));
    return document_->reparse(std::move(text));
  }

 private:
  /// Only its name tells a binary file from JSON whose one key is `data`.
  bool is_binary() const {
    const Node& root = document_->roots().front();
    const Node* data = root.find("data");
    return root.children.size() == 2 && data != nullptr && data->is_scalar() &&
           context().syntax.value_or(syntax_by_ending(context().name)) != Syntax::kJson;
  }

  std::string open(Stash* stash) {
    Attempts attempts;
    if (!data_key_) data_key_ = open_data_key(policy_, context().keys, attempts);
    if (!data_key_) return open_with_program(attempts);
    Conversion conversion = decrypt_values(*document_, syntax_, policy_, *data_key_, stash);
    // SOPS authenticates the date as it would write it, not as it is written.
    const std::optional<formats::Timestamp> date = formats::parse_rfc3339(metadata_["lastmodified"].as_text());
    const std::optional<Scalar> mac =
        open_token(metadata_["mac"].as_text(), *data_key_, date ? formats::rfc3339_text(*date) : "");
    if (!mac || !crypto::equal_in_constant_time(mac->text, conversion.mac)) {
      throw_damaged("its MAC does not match: a value was changed, added, removed or moved without the key");
    }
    mac_ = conversion.mac;
    if (syntax_ == Syntax::kBinary) {
      return conversion.edits.empty() ? document_->roots()[0].find("data")->scalar.text
                                      : std::move(conversion.edits[0].text);
    }
    std::ranges::move(metadata_removals(*document_, syntax_), std::back_inserter(conversion.edits));
    return apply_edits(document_->text(), std::move(conversion.edits));
  }

  std::string open_with_program(Attempts& attempts) const {
    if (policy_.has_key([](const MasterKey& key) { return key.is_cloud(); })) {
      try {
        return decrypt_with_program(without_transit_keys(), syntax_, context());
      } catch (const Error& error) {
        attempts.note("the cloud keys", error);
      }
    }
    attempts.give_up(policy_.groups.size() == 1 ? "a SOPS file"
                                                : fmt::format("a SOPS file that needs {} of its {} key groups",
                                                              policy_.threshold(), policy_.groups.size()),
                     "give a key with -identity or SOPS_AGE_KEY_FILE, import one into gpg, or log in to Vault");
  }

  std::string without_transit_keys() const {
    Policy policy = policy_;
    for (KeyGroup& group : policy.groups)
      std::erase_if(group, [](const MasterKey& key) { return key.kind == kTransitKind; });
    std::vector<Entry> entries = policy.entries();
    for (const char* name : {"lastmodified", "mac", "version"}) entries.push_back({name, metadata_[name]});
    const auto bare = document_->reparse(apply_edits(document_->text(), metadata_removals(*document_, syntax_)));
    return apply_edits(bare->text(), metadata_insertions(*bare, syntax_, Value::map(std::move(entries))));
  }

  /// The plaintext, once it is sure that encrypting it again would change no value.
  const std::string& checked_draft() {
    if (draft_) return *draft_;
    std::string text = open(&stash_);
    if (data_key_ && mac_of_plain(*parse(text), syntax_, policy_) != mac_) {
      throw Error(
          {.summary = "the file has a value that its syntax cannot show exactly", .hint = "change it with sops set"});
    }
    return draft_.emplace(std::move(text));
  }

  Syntax syntax_;
  std::unique_ptr<Document> document_;
  Value metadata_;
  Policy policy_;
  /// Nothing for a file that only the sops program opens.
  std::optional<std::string> data_key_;
  std::string mac_;
  Stash stash_;
  std::optional<std::string> draft_;
};

}  // namespace

bool recognises(std::string_view bytes) { return syntax_by_content(bytes).has_value(); }

void refuse_if_cut_short(std::string_view bytes, std::string_view name) {
  const size_t token = bytes.find(kTokenStart);
  if (token == std::string_view::npos) return;
  const bool is_data = syntax_by_ending(name) != Syntax::kBinary || text_start(bytes).starts_with('{');
  // An indented `sops:` is a whole file that another holds as text.
  if (is_data && !has(bytes, " sops:")) throw_damaged("it has values that SOPS encrypted, but not SOPS's metadata");
}

std::unique_ptr<EncryptedFile> open_file(std::string bytes, const FileContext& context) {
  return std::make_unique<SopsFile>(std::move(bytes), context);
}

std::string encrypt(std::string_view plaintext, const FileContext& context) {
  if (context.target.passphrase) {
    throw Error(
        {.summary = "SOPS takes recipients, not a passphrase", .hint = "give -recipient, or choose another -format"});
  }
  const Syntax syntax = context.syntax.value_or(syntax_by_ending(context.name));
  return seal_new(plaintext, syntax, policy_for_new(context.name, context.target), context);
}

bool shows_text_at(std::string bytes, const KeyPath& path, const std::string& name) {
  const std::optional<Syntax> syntax = syntax_by_content(bytes);
  if (!syntax) return false;
  const std::unique_ptr<Document> document =
      parse_document(make_source(name, std::move(bytes), Secrecy::kSecret), *syntax);
  const Node* node = find_value(*document, path);
  return node != nullptr && has_plain_text(*node);
}

Outline outline_of(std::string bytes, const FileContext& context) {
  return SopsFile(std::move(bytes), context).outline();
}

}  // namespace inlay::secrets::sops
