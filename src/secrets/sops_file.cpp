#include "secrets/sops_file.h"

#include <algorithm>

#include "base/strings.h"
#include "crypto/digest.h"
#include "formats/json.h"
#include "formats/time.h"
#include "secrets/attempts.h"
#include "secrets/sops_data_key.h"
#include "secrets/sops_metadata.h"
#include "secrets/sops_program.h"
#include "secrets/sops_seal.h"
#include "secrets/sops_values.h"

namespace inlay::secrets::sops {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool has_line_starting(std::string_view text, const std::string& start) {
  return without_byte_order_mark(text).starts_with(start) || has(text, "\n" + start);
}

/// The first line of a YAML text's top level, with its indent.
std::string_view root_line(std::string_view text) {
  for (size_t start = 0; start < text.size(); start = next_line_start(text, start)) {
    std::string_view line = without_byte_order_mark(line_after(text, start));
    const bool is_marker = line.starts_with("---");
    if (is_marker) line = trim_start(line.substr(3));
    const std::string_view content = trim_start(line);
    if (content.empty() || content[0] == '#' || content[0] == '%') continue;
    if (!is_marker || content[0] == '{') return line;
  }
  return "";
}

/// By the marks of the metadata. JSON stands for a binary file too.
std::optional<Syntax> syntax_by_content(std::string_view text) {
  if (!has(text, kTokenStart)) return std::nullopt;
  // Each syntax can have a key like a later one's mark.
  if (has_line_starting(text, "sops_mac=") && has_line_starting(text, "sops_lastmodified=")) return Syntax::kDotenv;
  if (has_line_starting(text, "[sops]")) return Syntax::kIni;
  const std::string_view root = root_line(text);
  const std::string indent(root.substr(0, root.size() - trim_start(root).size()));
  if (has_line_starting(text, indent + "sops:")) return Syntax::kYaml;
  const bool has_json_marks = has(text, "\"sops\"") && has(text, "\"lastmodified\"");
  if (text_start(text).starts_with('{') && has_json_marks) return Syntax::kJson;
  // YAML that has every key in quotes, or is in brackets as a whole.
  if (has_line_starting(text, "\"sops\":")) return Syntax::kYaml;
  if (trim_start(root).starts_with('{') && (has_json_marks || has(text, "sops: {"))) return Syntax::kYaml;
  return std::nullopt;
}

/// Gives `file` back, unless it would be read in another format or syntax than it was written in.
std::string recognisable(std::string file, Syntax syntax) {
  if (cipher_of(file) != nullptr) {
    throw Error({.summary = "the first line would be taken for the header of another encrypted format",
                 .hint = "rename the first key, or put another before it"});
  }
  const std::optional<Syntax> found = syntax_by_content(file);
  if (found == (syntax == Syntax::kBinary ? Syntax::kJson : syntax)) return file;
  if (!found) {
    throw Error({.summary = "SOPS's metadata would not be found in this layout",
                 .hint = "write the top level as plain `key: value` lines"});
  }
  throw Error({.summary = "a line would be taken for SOPS's own metadata",
               .hint = "rename the key that starts with sops_mac= or [sops]"});
}

bool has_plain_text(const Node& node) {
  const std::string& text = node.scalar.text;
  if (node.is_scalar()) return !node.is_comment() && !text.empty() && !text.starts_with(kTokenStart);
  return std::ranges::any_of(node.children, has_plain_text);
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
      throw Error({.summary = "a SOPS file names its own recipients", .hint = "change them with 'inlay secret rekey'"});
    }
    return checked_draft();
  }

  std::string revised(std::string_view draft) override {
    if (draft == checked_draft()) return document_->text();
    std::unique_ptr<Document> plain = parse(std::string(draft));
    if (!data_key_) {
      check_plain(*plain, syntax_);
      return revise_with_program(document_->text(), draft, syntax_, policy_, context());
    }
    const auto keep_metadata = [&](const Document& document, const std::vector<Entry>& changed) {
      return metadata_transfers(*document_, document, syntax_, changed);
    };
    return recognisable(seal(std::move(plain), syntax_, policy_, *data_key_, stash_, keep_metadata), syntax_);
  }

  std::string with_value(const KeyPath& path, const Node& value) override {
    if (syntax_ != Syntax::kBinary) return EncryptedFile::with_value(path, value);
    throw Error({.summary = "a binary file has no values to set", .hint = "use 'inlay secret edit'"});
  }

  std::optional<std::string> rekeyed() override {
    const Target& target = context().target;
    if (!target.applies_to_sops()) return std::nullopt;
    if (target.format && target.format != Format::kSops) {
      return seal_message(plaintext(), target.lock_after({.format = Format::kSops}, context().keys), context().keys);
    }
    const Policy policy = policy_after(policy_, context().name, target);
    if (policy.config_path.empty() && policy.has_cloud_key()) {
      throw Error({.summary = "the keys of a cloud service are changed only through .sops.yaml",
                   .hint = "list the file's keys in a creation rule, and rekey with no flag"});
    }
    return seal_new(checked_draft(), syntax_, policy, context());
  }

 protected:
  std::unique_ptr<Document> parse(std::string text) override {
    if (syntax_ == Syntax::kBinary) return binary_document(context().name, std::move(text));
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
      if (conversion.edits.empty()) return document_->roots()[0].find("data")->scalar.text;
      return std::move(conversion.edits[0].text);
    }
    std::ranges::move(metadata_removals(*document_, syntax_), std::back_inserter(conversion.edits));
    return apply_edits(document_->text(), std::move(conversion.edits));
  }

  std::string open_with_program(Attempts& attempts) const {
    if (policy_.has_cloud_key()) {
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
  if (is_data && !has(bytes, " sops:"))
    throw_damaged_text(bytes, "it has values that SOPS encrypted, but not SOPS's metadata");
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
  return recognisable(seal_new(plaintext, syntax, policy_for_new(context.name, context.target), context), syntax);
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
