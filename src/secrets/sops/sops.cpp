#include "secrets/sops/sops.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/strings.h"
#include "formats/dotenv.h"
#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/openpgp/openpgp.h"
#include "secrets/sops/master_keys.h"
#include "secrets/sops/metadata.h"
#include "secrets/sops/policy.h"
#include "secrets/sops/seal.h"

namespace inlay::secrets::sops {
namespace {

[[noreturn]] void throw_changed_by_hand(std::string detail) {
  throw Error({.summary = "the encrypted data is damaged",
               .detail = std::move(detail),
               .hint = "restore it from version control; if you changed it by hand yourself, 'inlay secret edit "
                       "-ignore-mac' mends it",
               .cause = Cause::kUnavailable});
}

bool is_left_plain(const Leaf& leaf) { return leaf.encrypted && leaf.has_content() && !leaf.opened; }

/// SOPS reads `  # a=b` in dotenv as an entry. People, and other programs, mean a comment.
bool is_plain_indented_comment(const Leaf& leaf, FileSyntax syntax) {
  return syntax == FileSyntax::kDotenv && trim_start(leaf.node->key).starts_with('#') &&
         !is_token(leaf.node->scalar.text);
}

/// What `set` was given must be encrypted, and must reach a program as it is.
void check_new_value(const IntendedFile& intent, const KeyPath& path, const TextNode& value, bool allows_plain) {
  const TextNode& node = require_value(intent.document, path);
  const auto first = std::ranges::find(intent.leaves, &node, &Leaf::node);
  const auto last =
      std::find_if(first + 1, intent.leaves.end(), [&](const Leaf& leaf) { return leaf.depth <= first->depth; });
  if (!allows_plain &&
      std::any_of(first, last, [](const Leaf& leaf) { return leaf.has_content() && !leaf.encrypted; })) {
    throw UnencryptedSecret({.summary = "the file's SOPS settings would leave this value unencrypted",
                             .where = intent.document.at(node.start),
                             .hint = "choose a key that they encrypt; if the value may be public, give -plain"});
  }
  if (intent.syntax != FileSyntax::kDotenv) return;
  const std::string bytes = flat_text(value);
  if (node.scalar.text == bytes && formats::sops_dotenv_value(intent.document.where(node).text()) == bytes) return;
  throw Error({.summary = "a SOPS dotenv file cannot give this value to every reader unchanged",
               .where = intent.document.at(node.start),
               .hint = "leave out any quotes around the whole of it, which -env-from would drop, and a last CR; or "
                       "keep it in a YAML file"});
}

/// SOPS applies a comment of INI to the entry after the one that it stands on, which nobody who marks one expects.
void refuse_new_marks_in_ini(const IntendedFile& intent, const Leaves& former) {
  const Selector selector(intent.policy);
  if (intent.syntax != FileSyntax::kIni || !selector.goes_by_comments()) return;
  const auto marked_entries = [&](const Leaves& leaves) {
    std::map<std::string, const TextNode*> marks;
    const Leaf* owner = nullptr;
    for (const Leaf& leaf : leaves) {
      if (!leaf.is_comment()) owner = &leaf;
      const bool is_on_entry = leaf.is_comment() && leaf.depth > 0 && owner->is_value();
      if (is_on_entry && selector.matches_comment(leaf.plaintext().text)) marks[owner->additional] = leaf.node;
    }
    return marks;
  };
  const auto known = marked_entries(former);
  for (const auto& [path, mark] : marked_entries(intent.leaves)) {
    if (known.contains(path)) continue;
    throw Error({.summary = "in an INI file, SOPS would apply this comment to the next entry and not to its own",
                 .where = intent.document.where(*mark),
                 .hint = "choose the values by their names, with encrypted_regex or unencrypted_regex"});
  }
}

void refuse_plain_values(const IntendedFile& intent, FunctionRef<bool(std::string_view)> was_secret) {
  auto values = intent.leaves | std::views::filter(&Leaf::has_content);
  if (!values.empty() && std::ranges::none_of(values, &Leaf::encrypted)) {
    throw UnencryptedSecret({.summary = "the SOPS settings match no value, so all of the file would stay plain",
                             .detail = intent.policy.selector_text(),
                             .hint = "correct that setting; if the file has no secret yet, give -plain"});
  }
  for (const Leaf& leaf : values) {
    if (!leaf.encrypted && was_secret(leaf.node->scalar.text)) refuse_exposure(intent.document.where(*leaf.node));
  }
  refuse_exposed_leaves({}, intent);
}

}  // namespace

SopsFile::SopsFile(std::string bytes, const FileContext& context, std::optional<std::string> data_key)
    : EncryptedFile(context), syntax_(*syntax_by_content(bytes)), data_key_(std::move(data_key)) {
  document_ = parse_document({context.name, std::move(bytes)}, syntax_, DocumentDialect::kSops);
  if (syntax_ == FileSyntax::kJson && is_binary()) syntax_ = FileSyntax::kBinary;
  metadata_ = read_metadata(*document_);
  if (!metadata_["mac"].is_text() || !metadata_["lastmodified"].is_text()) {
    throw_damaged("its SOPS metadata lacks the MAC or the date");
  }
  policy_ = SopsPolicy::of_metadata(metadata_, context.keys.settings().sops_key_kinds);
  if (policy_.groups.empty()) throw_damaged("its SOPS metadata names no key");
}

/// Only its name tells a binary file from JSON whose one key is `data`.
bool SopsFile::is_binary() const {
  const TextNode& root = document_->roots().front();
  const TextNode* data = root.find("data");
  return root.children.size() == 2 && data != nullptr && data->is_scalar() &&
         context().syntax.value_or(syntax_by_ending(context().name)) != FileSyntax::kJson;
}

void SopsFile::merge_with(std::unique_ptr<SopsFile> other, std::optional<SopsPolicy> policy) {
  merged_ = std::move(other);
  merged_policy_ = std::move(policy);
}

Readers SopsFile::readers() const {
  Readers readers{.formats = {Format::kSops}, .groups = policy_.recipients(), .threshold = policy_.threshold()};
  for (const MasterKey& key : policy_.groups | std::views::join) {
    if (key.kind->format == Format::kOpenPgp) readers.key_ids.merge(readers_of_message(key.field("enc")).key_ids);
  }
  return readers;
}

void SopsFile::check_without_keys() const {
  for (const Leaf& leaf : leaves_of(*document_, policy_)) {
    if (!leaf.has_content() || !leaf.encrypted || is_whole_token(leaf.node->scalar.text)) continue;
    if (is_plain_indented_comment(leaf, syntax_)) continue;
    throw_changed_by_hand(fmt::format("the value of {} on line {} should be encrypted and is not", leaf.path(),
                                      document_->source()->position(leaf.node->begin).line));
  }
}

std::string SopsFile::masked() const {
  std::vector<TextEdit> edits = metadata_removals(*document_);
  for (const Leaf& leaf : leaves_of(*document_, policy_)) {
    const TextNode& node = *leaf.node;
    if (leaf.shared || !is_token(node.scalar.text)) continue;
    const bool has_mark = node.is_comment() && syntax_ == FileSyntax::kYaml;
    edits.push_back({node.begin + (has_mark ? 1 : 0), node.end, stand_in_for(node.scalar.text)});
  }
  return document_->bytes(std::move(edits));
}

void SopsFile::open() {
  if (is_open_) return;
  KeyAttempts attempts;
  if (!data_key_) data_key_ = open_data_key(policy_, context().keys, attempts);
  if (data_key_) {
    // YAML libraries differ on which value a comment belongs to. There the MAC alone says which ones were plain.
    const bool trusts_tokens = context().ignores_mac || Selector(policy_).goes_by_comments();
    leaves_ =
        open_leaves(*document_, policy_, *data_key_, trusts_tokens ? OpenedTokens::kAll : OpenedTokens::kExpected);
    check_values();
    const bool is_valid = is_mac_valid();
    if (!is_valid && !context().ignores_mac) {
      throw_changed_by_hand("its MAC does not match: a value was changed, added, removed or moved without the key");
    }
    needs_mending_ = context().ignores_mac && (!is_valid || std::ranges::any_of(leaves_, is_left_plain));
  } else {
    open_with_program(attempts);
  }
  is_open_ = true;
}

void SopsFile::check_values() const {
  for (const Leaf& leaf : leaves_) {
    const bool is_expected = leaf.is_comment_item() || (leaf.encrypted && leaf.has_content());
    if (!is_expected || leaf.opened || !is_token(leaf.node->scalar.text)) continue;
    throw_damaged(fmt::format("the value of {} on line {} was changed or moved", leaf.path(),
                              document_->source()->position(leaf.node->begin).line));
  }
  const bool mac_covers_all = policy_.setting("mac_only_encrypted").empty();
  if (context().ignores_mac || (Selector(policy_).goes_by_comments() && mac_covers_all)) return;
  if (std::ranges::any_of(leaves_, is_left_plain)) check_without_keys();
}

bool SopsFile::is_mac_valid() const {
  if (has_valid_mac(metadata_, leaves_, policy_, *data_key_)) return true;
  Leaves entries = leaves_;
  return std::erase_if(entries, [&](const Leaf& leaf) { return is_plain_indented_comment(leaf, syntax_); }) > 0 &&
         has_valid_mac(metadata_, entries, policy_, *data_key_);
}

void SopsFile::open_with_program(KeyAttempts& attempts) {
  if (policy_.needs_program()) {
    SopsPolicy policy = policy_;
    for (KeyGroup& group : policy.groups) {
      std::erase_if(group, [](const MasterKey& key) { return key.kind->is_hidden_from_program; });
    }
    try {
      printed_ = decrypt_with_program(with_metadata(policy), syntax_, context());
      needs_mending_ = context().ignores_mac;
      return;
    } catch (const Error& error) {
      attempts.note("the keys of Huawei Cloud", error);
    }
  }
  attempts.give_up(
      policy_.groups.size() == 1
          ? "a SOPS file"
          : fmt::format("a SOPS file that needs {} of its {} key groups", policy_.threshold(), policy_.groups.size()),
      "give a key with -identity or SOPS_AGE_KEY_FILE, import one into gpg, or log in to Vault or the cloud");
}

/// Gives the file with other master keys for the same data key. Its values, MAC and date stay.
std::string SopsFile::with_metadata(const SopsPolicy& policy) const {
  const Value metadata = metadata_of(policy, {{"lastmodified", metadata_["lastmodified"]}, {"mac", metadata_["mac"]}});
  const auto bare = document_->with_edits(metadata_removals(*document_));
  return bare->bytes(metadata_insertions(*bare, metadata));
}

std::string SopsFile::shown(Showing showing) {
  open();
  if (!data_key_) {
    if (showing == Showing::kPlaintext || syntax_ != FileSyntax::kIni) return printed_;
    return draft_from_program(*document_->reparse(printed_), policy_);
  }
  if (syntax_ == FileSyntax::kBinary) return leaves_.front().plaintext().text;
  std::vector<TextEdit> edits = plaintext_edits(*document_, leaves_, showing);
  std::ranges::move(metadata_removals(*document_), std::back_inserter(edits));
  return document_->bytes(std::move(edits));
}

std::string SopsFile::plaintext() { return shown(Showing::kPlaintext); }

std::string SopsFile::plaintext_to_keep() { return plain_of_draft(plaintext(), syntax_); }

std::unique_ptr<TextDocument> SopsFile::parse(std::string text) {
  if (syntax_ == FileSyntax::kBinary) return binary_document(context().name, std::move(text));
  return document_->reparse(std::move(text), DocumentDialect::kDraft);
}

/// Gives the draft, after checking that encrypting it again would change no value.
const TextDocument& SopsFile::checked_draft() {
  if (draft_document_) return *draft_document_;
  draft_ = shown(Showing::kDraft);
  std::unique_ptr<TextDocument> parsed = parse(draft_);
  Leaves drafted = leaves_of(*parsed, policy_);
  if (!data_key_) {
    for (Leaf& leaf : drafted) leaf.opened = leaf.encrypted ? std::optional(leaf.node->scalar) : std::nullopt;
    leaves_ = std::move(drafted);
  } else if (const auto different = first_difference(leaves_, drafted, Compared::kValues)) {
    throw Error({.summary = "the file has a value that its syntax cannot show exactly",
                 .where = *different != nullptr ? document_->where(*(*different)->node) : Range(),
                 .hint = "change it with sops set"});
  }
  return *(draft_document_ = std::move(parsed));
}

std::string SopsFile::draft() {
  if (!context().target.recipients.empty()) {
    throw Error({.summary = "a SOPS file names its own recipients", .hint = "change them with 'inlay secret rekey'"});
  }
  checked_draft();
  return draft_;
}

const TextDocument& SopsFile::draft_with_values() {
  if (syntax_ == FileSyntax::kBinary) {
    throw Error({.summary = "a binary file has no values to change", .hint = "use 'inlay secret edit'"});
  }
  draft();
  return checked_draft();
}

std::string SopsFile::sealed_whole(std::string_view text) {
  SopsPolicy policy = policy_;
  policy.encrypt_everything();
  const Draft whole(binary_document(context().name, std::string(text)), FileSyntax::kBinary, policy);
  return data_key_ ? seal(whole.intent(), *data_key_) : seal_new(whole, {}, context()).bytes;
}

std::string SopsFile::get(const KeyPath& path, Printing printing) {
  open();
  // The plaintext of INI is spelt as SOPS prints it, which does not always read back.
  const TextNode* node = syntax_ == FileSyntax::kIni && data_key_ ? find_value(*document_, path) : nullptr;
  const auto leaf = std::ranges::find(leaves_, node, &Leaf::node);
  if (leaf == leaves_.end() || !leaf->is_value()) {
    const std::unique_ptr<TextDocument> plain = parse(shown(Showing::kDraft));
    return print_value(*plain, require_value(*plain, path), printing);
  }
  return print_value(*document_, {.scalar = leaf->plaintext()}, printing);
}

void SopsFile::refuse_exposure_in(const IntendedFile& intent) {
  std::vector<const Leaves*> former = {&leaves_};
  if (merged_) {
    merged_->checked_draft();
    former.push_back(&merged_->leaves_);
  } else {
    refuse_new_marks_in_ini(intent, leaves_);
  }
  if (!context().target.allows_plain) refuse_exposed_leaves(former, intent);
}

std::string SopsFile::sealed(const Draft& draft) {
  const IntendedFile intent = draft.intent();
  refuse_exposure_in(intent);
  if (!data_key_) {
    return revise_with_program(document_->bytes(), draft_for_program(intent.document, syntax_, policy_), syntax_,
                               policy_, context());
  }
  PreviousLeaves previous(*document_, leaves_, PreviousLeaves::DataKey::kSame);
  return recognisable(seal(intent, *data_key_, std::move(previous), document_.get()), syntax_);
}

std::string SopsFile::under_new_data_key(const Draft& draft) {
  const SopsPolicy& policy = draft.intent().policy;
  if (policy.config_path.empty() && policy.needs_program()) {
    throw Error({.summary = "the keys of Huawei Cloud are changed only through .sops.yaml",
                 .hint = "list the file's keys in a creation rule, and rekey with no flag"});
  }
  refuse_exposure_in(draft.intent());
  PreviousLeaves previous(data_key_ ? *document_ : *draft_document_, leaves_, PreviousLeaves::DataKey::kNew);
  return recognisable(seal_new(draft, std::move(previous), context()).bytes, syntax_);
}

std::string SopsFile::revise(std::string_view draft) {
  checked_draft();
  if (draft == draft_ && !needs_mending_ && !merged_policy_) return document_->bytes();
  std::unique_ptr<TextDocument> changed = parse(tidied_edit(draft, draft_, syntax_));
  if (merged_policy_) return under_new_data_key({std::move(changed), syntax_, *merged_policy_});
  return sealed({std::move(changed), syntax_, policy_});
}

std::string SopsFile::set(const KeyPath& path, const TextNode& value) {
  const TextDocument& before = draft_with_values();
  const KeyPath exact = pinned(before, path);
  std::unique_ptr<TextDocument> changed = assign_value(before, exact, value);
  if (changed->bytes() == draft_ && !needs_mending_) return document_->bytes();
  if (changed->has_byte_order_mark()) changed = parse(changed->text());
  const Draft draft(std::move(changed), syntax_, policy_);
  check_new_value(draft.intent(), exact, value, context().target.allows_plain);
  return sealed(draft);
}

std::string SopsFile::unset(const KeyPath& path) { return revise(remove_value(draft_with_values(), path)->bytes()); }

std::optional<std::string> SopsFile::rekey() {
  const EncryptionTarget& target = context().target;
  Keyring& keys = context().keys;
  if (!target.applies_to_sops()) return std::nullopt;
  if (target.format && target.format != Format::kSops) {
    return seal_message(plaintext_to_keep(), target.sealing_after({.format = Format::kSops}, keys), keys);
  }
  const SopsPolicy policy = policy_after(policy_, context().name, target, keys);
  const bool loses_reader = std::ranges::any_of(
      target.removed, [&](const std::string& recipient) { return names_reader(readers(), recipient, keys); });
  const KeyChange change = loses_reader ? KeyChange::kOther : key_change(policy_, policy, keys);
  const bool adds_or_removes = !target.added.empty() || !target.removed.empty();
  if (change == KeyChange::kNone && adds_or_removes && !context().ignores_mac) return document_->bytes();

  open();
  if (change == KeyChange::kOnlyGains && data_key_ && !needs_mending_) {
    const SopsPolicy wider = with_added_keys(policy_, policy, *data_key_, keys);
    std::string file = with_metadata(wider);
    read_back(file, {*document_, leaves_, syntax_, wider}, *data_key_);
    return recognisable(std::move(file), syntax_);
  }
  checked_draft();
  return under_new_data_key({parse(tidied_edit(draft_, draft_, syntax_)), syntax_, policy});
}

NewFile encrypt(std::string_view plaintext, const FileContext& context,
                FunctionRef<bool(std::string_view)> was_secret) {
  if (context.target.passphrase) {
    throw Error(
        {.summary = "SOPS takes recipients, not a passphrase", .hint = "give -recipient, or choose another -format"});
  }
  const FileSyntax syntax = context.syntax.value_or(syntax_by_ending(context.name));
  const SopsPolicy policy = policy_for_new(context.name, context.target, context.keys);
  const Draft draft(draft_of_plain(plaintext, syntax, context.name), syntax, policy);
  refuse_new_marks_in_ini(draft.intent(), {});
  if (!context.target.allows_plain) refuse_plain_values(draft.intent(), was_secret);
  NewFile file = seal_new(draft, {}, context);
  file.bytes = recognisable(std::move(file.bytes), syntax);
  return file;
}

}  // namespace inlay::secrets::sops
