#include "secrets/inline/inline.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/strings.h"
#include "formats/unicode.h"
#include "secrets/document/yaml.h"
#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/inline/draft.h"
#include "secrets/inline/values.h"
#include "secrets/sops/sops.h"

namespace inlay::secrets {
namespace {

using Place = InlineValue::Place;

/// Where ansible-vault encrypt_string puts the lines of a value.
constexpr size_t kAnsibleIndent = 10;

std::string tag_for(Format format) { return format == Format::kAnsibleVault ? std::string(kVaultTag) + " " : ""; }

/// A message and the format that it is in.
struct Sealed {
  Format format;
  std::string message;
};

Sealed seal_as_text(std::string_view plaintext, Sealing sealing, Keyring& keys) {
  sealing.armor = Armor::kText;
  return {sealing.format, seal_message(plaintext, sealing, keys)};
}

class InlineFile final : public EncryptedFile {
 public:
  InlineFile(std::string text, const FileContext& context)
      : EncryptedFile(context),
        file_(context.name, std::move(text)),
        text_(file_.text()),
        layout_(text_),
        values_(find_inline_values(text_, context.name)),
        opened_(values_.size()) {}

  Readers readers() const override {
    Readers all;
    for (const InlineValue& value : values_) all.add(readers_of_message(value.message));
    return all;
  }

  void check_without_keys() const override {
    for (const InlineValue& value : values_) {
      if (const Cipher* cipher = cipher_of(value.message))
        naming(place_of(value), [&] { cipher->check_layout(value.message); });
    }
  }

  std::string masked() const override {
    std::vector<TextEdit> edits;
    edits.reserve(values_.size());
    for (size_t i = 0; i < values_.size(); ++i) {
      const InlineValue& value = values_[i];
      edits.push_back(
          {value.begin, value.end, value.anchor + (opened_[i] ? plain_text(i) : stand_in_for(value.message))});
    }
    return file_.bytes(std::move(edits));
  }

  std::string plaintext() override {
    return with_opened(indices([](const InlineValue&) { return true; }));
  }

  std::string plaintext_or_masked() override {
    try {
      return plaintext();
    } catch (const Error&) {
      return masked();
    }
  }

  std::string sealed_whole(std::string_view text) override {
    return seal_as_text(text, sealing_for_new_value(), context().keys).message;
  }

  /// Values that no key opens, or that are not text, stay in the draft as they are.
  std::string draft() override {
    try {
      plaintext();
    } catch (const Error&) {
      if (std::ranges::none_of(opened_, &std::optional<Opened>::has_value)) throw;
    }
    marks_.avoid(text_);
    for (const std::optional<Opened>& opened : opened_) marks_.avoid(opened ? opened->plaintext : "");
    std::vector<TextEdit> edits;
    // Values that are written alike share a number, so that the versions of a file can be compared as drafts.
    std::map<std::string_view, size_t> numbers;
    for (size_t i = 0; i < values_.size(); ++i) {
      if (!is_editable(i)) continue;
      const InlineValue& value = values_[i];
      const size_t number = numbers.try_emplace(text_.substr(value.begin, value.end - value.begin), i).first->second;
      edits.push_back({value.begin, value.end,
                       value.place == Place::kSpan ? marks_.span(number, opened_[i]->plaintext)
                                                   : value.anchor + marks_.tag(number) + plain_text(i)});
    }
    return draft_.emplace(context().name, file_.bytes(std::move(edits))).bytes();
  }

  std::string revise(std::string_view draft) override {
    if (!draft_) this->draft();
    const EditableText edited(context().name, with_lost_marks(draft));
    const SourcePtr& source = edited.source();
    if (!context().target.allows_plain) refuse_unmarked_secrets(marks_, draft_->source(), source);
    std::vector<TextEdit> edits;
    std::vector<WrittenValue> written;
    for (const MarkedValue& marked : marks_.find(source)) {
      const Sealed sealed = sealed_value(marked);
      edits.push_back(placing(sealed, marked, source->text()));
      written.push_back({sealed.message, marked.plaintext, Range::of(source, marked.begin, marked.begin)});
    }
    std::string text = proved(edited.bytes(std::move(edits)), written);
    if (is_named_as_data(context().name)) require_values_of_draft(edited, {context().name, text}, written);
    return text;
  }

  std::string get(const KeyPath& path, Printing printing) override {
    const std::unique_ptr<TextDocument> document = parse(file_.bytes());
    const TextNode& node = require_value(*document, path);
    if (node.is_scalar() && cipher_of(node.scalar.text) != nullptr) {
      const std::optional<size_t> index = index_of(node);
      const std::string& message = index ? values_[*index].message : node.scalar.text;
      const TextNode opened{.scalar = {.text = open_message(message, context().keys).plaintext}};
      return print_value(*document, opened, printing);
    }
    // What an alias stands for is written elsewhere.
    const bool reaches_out = node.begin == node.end || document->where(node).text().find('*') != std::string::npos;
    const auto changed = document->reparse(with_opened(indices([&](const InlineValue& value) {
      return (reaches_out && node.scalar.type != ScalarType::kNull) || lies_in(value, node);
    })));
    return print_value(*changed, require_value(*changed, path), printing);
  }

  std::string set(const KeyPath& path, const TextNode& value) override {
    if (!value.is_scalar() || value.scalar.type != ScalarType::kString) {
      throw Error({.summary = "an inline value is always a string", .hint = "leave -json out"});
    }
    const std::unique_ptr<TextDocument> document = parse(file_.bytes());
    const KeyPath exact = pinned(*document, path);
    const TextNode* old = find_value(*document, exact);
    if (const std::optional<size_t> index = old != nullptr ? index_of(*old) : std::nullopt) {
      open({*index});
      const Sealing sealing = next_sealing(*index);
      if (opened_[*index]->plaintext == value.scalar.text && sealing == opened_[*index]->sealing) return file_.bytes();
      const Sealed sealed = seal_as_text(value.scalar.text, sealing, context().keys);
      return proved(file_.bytes({rewritten(*index, sealed)}), {{sealed.message, {}, document->where(*old)}});
    }
    const Sealed sealed = seal_as_text(value.scalar.text, sealing_for_new_value(), context().keys);
    const bool is_tagged = sealed.format == Format::kAnsibleVault;
    TextNode entry{.scalar = {.text = sealed.message}, .tag = is_tagged ? kVaultTag : ""};
    if (is_tagged && declared_syntax() == FileSyntax::kJson) {
      entry = node_of(Value::map({{std::string(kVaultKey), Value::text(sealed.message)}}));
    }
    return proved(assign_value(*document, exact, entry)->bytes(), {{sealed.message}});
  }

  std::string unset(const KeyPath& path) override { return remove_value(*parse(file_.bytes()), path)->bytes(); }

  std::optional<std::string> rekey() override {
    const EncryptionTarget& target = context().target;
    const std::vector<size_t> chosen =
        indices([&](const InlineValue& value) { return target.applies_to(value.message, context().keys); });
    if (chosen.empty()) return std::nullopt;
    if (target.format == Format::kSops) return as_sops_file();
    open(chosen);
    std::vector<TextEdit> edits(chosen.size());
    std::vector<WrittenValue> written(chosen.size());
    context().keys.for_each(chosen.size(), [&](size_t turn) {
      const size_t index = chosen[turn];
      const Sealing sealing = next_sealing(index);
      written[turn] = {
          values_[index].message, {}, Range::of(file_.source(), values_[index].begin, values_[index].begin)};
      if (sealing.format == Format::kAnsibleVault && sealing == opened_[index]->sealing) return;
      const Sealed sealed = seal_as_text(opened_[index]->plaintext, sealing, context().keys);
      edits[turn] = rewritten(index, sealed);
      written[turn].message = sealed.message;
    });
    return proved(file_.bytes(std::move(edits)), written);
  }

 private:
  std::string place_of(const InlineValue& value) const {
    return fmt::format("{}:{}", context().name, file_.source()->position(value.begin).line);
  }

  /// Gives `text` back once each message is found in it again, and it parses if the file did.
  std::string proved(std::string text, const std::vector<WrittenValue>& written) {
    text = readable(std::move(text));
    // A message that moves onto one line can take the file's only LFs with it.
    if (has_cr_line_ends(text)) refuse_cr_line_ends(*make_source(context().name, text, Secrecy::kSecret));
    require_messages(text, context().name, written);
    if (parse_if_data(text_)) parse(text);
    return text;
  }

  std::string as_sops_file() {
    const std::string text = plaintext();
    KnownSecrets secrets;
    std::set<std::string_view> whole_values;
    for (const std::optional<Opened>& opened : opened_) {
      secrets.add(opened->plaintext, KnownSecrets::Fate::kStillEncrypted);
      whole_values.insert(opened->plaintext);
    }
    const auto was_secret = [&](std::string_view value) {
      return whole_values.contains(value) || secrets.occur_in(value);
    };
    return sops::encrypt(text, context(), was_secret).bytes;
  }

  std::vector<size_t> indices(FunctionRef<bool(const InlineValue&)> wanted) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < values_.size(); ++i) {
      if (wanted(values_[i])) found.push_back(i);
    }
    return found;
  }

  static bool lies_in(const InlineValue& value, const TextNode& node) {
    return value.body >= node.begin && value.body < node.end;
  }

  /// Finds the inline value that is all of this scalar, or of this map of `kVaultKey`.
  std::optional<size_t> index_of(const TextNode& node) const {
    const auto found = std::ranges::lower_bound(values_, node.begin, {}, &InlineValue::body);
    if (found == values_.end() || found->place == Place::kSpan || !lies_in(*found, node)) return std::nullopt;
    const bool is_all = node.is_scalar() ? without_layout(node.scalar.text) == without_layout(found->message)
                                         : !found->trailer.empty() && found->begin == node.begin;
    if (!is_all) return std::nullopt;
    return static_cast<size_t>(found - values_.begin());
  }

  bool is_editable(size_t index) const { return opened_[index] && formats::is_utf8(opened_[index]->plaintext); }

  void open(const std::vector<size_t>& wanted) {
    context().keys.for_each(wanted.size(), [&](size_t turn) {
      const size_t index = wanted[turn];
      if (opened_[index]) return;
      naming(place_of(values_[index]), [&] { opened_[index] = open_message(values_[index].message, context().keys); });
    });
  }

  std::string with_opened(const std::vector<size_t>& wanted) {
    open(wanted);
    std::vector<TextEdit> edits;
    edits.reserve(wanted.size());
    for (const size_t index : wanted) {
      edits.push_back({values_[index].begin, values_[index].end, values_[index].anchor + plain_text(index)});
    }
    return file_.bytes(std::move(edits));
  }

  bool has_escaped_lines(const InlineValue& value) const { return line_end(text_, value.body) >= value.end; }

  /// Gives the line end and the indent of the lines after a span's first.
  std::string line_break_in(const InlineValue& value) const {
    const std::string_view last_line = line_before(text_, value.end);
    return std::string(layout_.newline()).append(last_line.substr(0, last_line.find_first_not_of(" \t")));
  }

  std::string plain_text(size_t index) const {
    const InlineValue& value = values_[index];
    const Scalar scalar{.text = opened_[index]->plaintext};
    if (value.place == Place::kBlock) return layout_.scalar_for(value.begin, value.end, scalar, value.comment);
    if (value.place == Place::kScalar) return one_line_scalar(scalar, Quoting::kDouble);
    if (syntax_by_ending(context().name) == FileSyntax::kBinary && !context().name.ends_with(".sls"))
      return scalar.text;
    if (!has_escaped_lines(value)) return replace_all(scalar.text, "\n", line_break_in(value));
    const std::string quoted = double_quoted(scalar.text);
    return is_named_as_data(context().name) ? quoted.substr(1, quoted.size() - 2) : scalar.text;
  }

  std::string block_text(const std::string& header, std::string_view comment, const Sealed& sealed,
                         size_t indent) const {
    return fmt::format("{}{}{}{}", header, comment, layout_.newline(),
                       indent_lines(sealed.message, indent, layout_.newline()));
  }

  std::string quoted_text(const Sealed& sealed) const {
    const std::string quoted = double_quoted(sealed.message);
    const bool is_wrapped = sealed.format == Format::kAnsibleVault && declared_syntax() == FileSyntax::kJson;
    return is_wrapped ? fmt::format("{{\"{}\": {}}}", kVaultKey, quoted) : tag_for(sealed.format) + quoted;
  }

  /// Puts a new message in the old one's place and layout.
  TextEdit rewritten(size_t index, const Sealed& sealed) const {
    const InlineValue& value = values_[index];
    const bool same_format = sealed.format == value.format;
    if (value.place == Place::kScalar) {
      return {value.begin, value.end,
              same_format ? value.header + double_quoted(sealed.message) + value.trailer
                          : value.anchor + quoted_text(sealed)};
    }
    if (value.place == Place::kBlock && !same_format) {
      return {
          value.begin, value.end,
          block_text(value.anchor + tag_for(sealed.format) + "|", value.comment, sealed, column_of(text_, value.body))};
    }
    if (value.place == Place::kSpan && !same_format && sealed.format == Format::kAnsibleVault) {
      throw Error({.summary = "ansible-vault data cannot stand amid other text",
                   .where = Range::of(file_.source(), value.begin, value.end),
                   .hint = "make it a YAML value of its own, or choose -format gpg or age"});
    }
    const std::string line_break = has_escaped_lines(value) ? "\\n" : line_break_in(value);
    const std::string empty_line = has_escaped_lines(value) ? line_break : std::string(layout_.newline());
    const std::string lines = replace_all(trim_end(sealed.message), "\n", line_break);
    return {value.body, value.end, replace_all(lines, line_break + line_break, empty_line + line_break)};
  }

  Sealing next_sealing(size_t index) const {
    const EncryptionTarget& target = context().target;
    const Sealing& old = opened_[index]->sealing;
    return target.applies_to(values_[index].message, context().keys) ? target.sealing_after(old, context().keys) : old;
  }

  /// A new value gets the keys that the flags name, or else those of the first value that opens, which also proves the
  /// password right.
  Sealing sealing_for_new_value() {
    const EncryptionTarget& target = context().target;
    if (!target.recipients.empty())
      return target.sealing(target.format.value_or(format_for(target.recipients, context().keys)), context().keys);
    if (target.password || target.format || values_.empty()) {
      return target.sealing(target.format.value_or(Format::kAnsibleVault), context().keys);
    }
    for (size_t index = 0;; ++index) {
      try {
        open({index});
        return opened_[index]->sealing;
      } catch (const Error&) {
        if (index + 1 == values_.size()) throw;
      }
    }
  }

  bool is_known(const MarkedValue& marked) const {
    return marked.original && *marked.original < values_.size() && opened_[*marked.original];
  }

  Sealed sealed_value(const MarkedValue& marked) {
    if (!is_known(marked)) return seal_as_text(marked.plaintext, sealing_for_new_value(), context().keys);
    const size_t index = *marked.original;
    if (opened_[index]->plaintext == marked.plaintext) return {values_[index].format, values_[index].message};
    return seal_as_text(marked.plaintext, next_sealing(index), context().keys);
  }

  TextEdit placing(const Sealed& sealed, const MarkedValue& marked, std::string_view draft) const {
    const size_t index = marked.original.value_or(0);
    if (is_known(marked) && stands_as_before(marked, draft, values_[index])) {
      const InlineValue& value = values_[index];
      const std::string_view written = text_.substr(value.begin, value.end - value.begin);
      std::vector<TextEdit> edits;
      if (sealed.message != value.message) edits.push_back(rewritten(index, sealed).shifted_back(value.begin));
      return {marked.begin - value.anchor.size(), marked.end,
              apply_edits(written, std::move(edits)) + (value.place == Place::kScalar ? marked.comment : "")};
    }
    return {marked.begin, marked.end, newly_written(sealed, marked, draft)};
  }

  std::string newly_written(const Sealed& sealed, const MarkedValue& marked, std::string_view draft) const {
    if (!marked.is_scalar) return std::string(trim_end(sealed.message));
    if (!line_after(draft, marked.end).empty() || declared_syntax() == FileSyntax::kJson) {
      return quoted_text(sealed) + marked.comment;
    }
    return block_text(tag_for(sealed.format) + "|", marked.comment, sealed,
                      layout_.inside(std::max(parent_indent(draft, marked.begin), indent_after(draft, marked.end))));
  }

  /// Tells whether the value's old layout suits the place where the draft has it.
  bool stands_as_before(const MarkedValue& marked, std::string_view draft, const InlineValue& value) const {
    if (!draft.substr(0, marked.begin).ends_with(value.anchor)) return false;
    if (value.place != Place::kBlock) return marked.is_scalar == (value.place == Place::kScalar);
    const size_t next = draft.find_first_not_of(kWhitespace, marked.end);
    const bool takes_in_next = next != std::string::npos && column_of(draft, next) >= column_of(text_, value.body);
    return marked.is_scalar && marked.comment == value.comment && trim(line_after(draft, marked.end)).empty() &&
           parent_indent(draft, marked.begin) == parent_indent(text_, value.begin) && !takes_in_next;
  }

  std::unique_ptr<TextDocument> parse_if_data(std::string_view text) {
    return is_named_as_data(context().name) ? empty_on_error([&] { return parse(std::string(text)); }) : nullptr;
  }

  /// Marks again each value that was encrypted and whose mark the user dropped, so that it is not saved plain.
  std::string with_lost_marks(std::string_view draft) {
    const std::unique_ptr<TextDocument> before = parse_if_data(text_);
    if (!before) return std::string(draft);
    LostMarks lost(marks_);
    for_each_value(*before, [&](const std::string& path, const TextNode& node) {
      const std::optional<size_t> index = index_of(node);
      if (!index) return lost.add_plain(node);
      const std::string holder = values_[*index].trailer.empty() ? path : path.substr(0, path.rfind('.'));
      lost.add_encrypted(*index, holder, opened_[*index] ? opened_[*index]->plaintext : "");
    });
    // A span's plaintext is not indented, so a draft with one need not be YAML.
    const bool has_spans = std::ranges::count(values_, Place::kSpan, &InlineValue::place) > 0;
    const std::unique_ptr<TextDocument> after =
        has_spans ? parse_if_data(draft) : parse_yaml_document({context().name, std::string(draft)});
    return after ? lost.restored(*after) : std::string(draft);
  }

  EditableText file_;
  std::string_view text_;
  YamlLayout layout_;
  std::vector<InlineValue> values_;
  std::vector<std::optional<Opened>> opened_;
  DraftMarks marks_;
  std::optional<EditableText> draft_;
};

}  // namespace

bool has_inline_values(std::string_view text, const std::string& name) {
  return !find_inline_values(without_byte_order_mark(text), name).empty();
}

std::unique_ptr<EncryptedFile> open_inline_file(std::string text, const FileContext& context) {
  return std::make_unique<InlineFile>(std::move(text), context);
}

std::string encrypt_entry(const std::string& key, std::string_view plaintext, Format format,
                          const FileContext& context) {
  const Sealed sealed = seal_as_text(plaintext, context.target.sealing(format, context.keys), context.keys);
  return readable(fmt::format("{}: {}|\n{}\n", one_line_scalar({.text = key}), tag_for(format),
                              indent_lines(sealed.message, kAnsibleIndent, "\n")));
}

}  // namespace inlay::secrets
