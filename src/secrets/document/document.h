#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/functional.h"
#include "base/source.h"
#include "value/value.h"

/// YAML, JSON, dotenv and INI as text that is changed in one place at a time, while every other byte stays.
/// `parse_document` is the way in, and `key_path.h` finds, sets and removes one value.
namespace inlay::secrets {

struct TextEdit {
  size_t begin = 0;
  size_t end = 0;
  std::string text;

  /// Gives the same edit for the part of the text that starts at `offset`.
  TextEdit shifted_back(size_t offset) const { return {begin - offset, end - offset, text}; }
};

/// `edits` do not overlap, and may come in any order.
std::string apply_edits(std::string_view text, std::vector<TextEdit> edits);

/// A file's text, which is read without its byte-order mark and written with it again.
class EditableText {
 public:
  EditableText(std::string name, std::string bytes, Secrecy secrecy = Secrecy::kSecret)
      : source_(make_source(std::move(name), std::move(bytes), secrecy)) {}

  const SourcePtr& source() const { return source_; }
  const std::string& text() const { return source_->text(); }
  bool has_byte_order_mark() const { return !source_->byte_order_mark().empty(); }
  /// Gives the bytes of the file, with `edits` made to its text.
  std::string bytes(std::vector<TextEdit> edits = {}) const;

 private:
  SourcePtr source_;
};

/// Gives the start of the line that holds `offset`.
size_t line_start(std::string_view text, size_t offset);
/// The end of that line, before its CRLF or LF.
size_t line_end(std::string_view text, size_t offset);
size_t next_line_start(std::string_view text, size_t offset);
size_t column_of(std::string_view text, size_t offset);
/// These two give the line up to `offset`, and the line from it.
std::string_view line_before(std::string_view text, size_t offset);
std::string_view line_after(std::string_view text, size_t offset);

/// Gives CRLF or LF, whichever ends the first line.
std::string_view newline_of(std::string_view text);

/// Each line of `text` that is not empty gets `indent` spaces. The last line has no end.
std::string indent_lines(std::string_view text, size_t indent, std::string_view newline);

enum class ScalarType { kString, kInt, kFloat, kBool, kTime, kComment, kNull };

/// A leaf of a document, typed as SOPS types it.
struct Scalar {
  ScalarType type = ScalarType::kString;
  /// The value as SOPS encrypts it: `493`, `True`, `+Inf`, a time in RFC 3339. A float keeps all its digits.
  std::string text;

  bool operator==(const Scalar&) const = default;
};

/// Gives what an unquoted YAML scalar means to Go's YAML library.
Scalar resolve_plain(std::string_view text);

/// Gives the bytes that SOPS's MAC covers. It gives nothing when the text is not of its type.
std::optional<std::string> canonical_text(const Scalar& scalar);

enum class FileSyntax { kYaml, kJson, kDotenv, kIni, kBinary };

/// Gives the name that SOPS uses: `yaml`, `json`, `dotenv`, `ini` or `binary`.
std::string_view name_of(FileSyntax syntax);
std::optional<FileSyntax> syntax_named(std::string_view name);
/// Tells the syntax by the ending of a file's name, as SOPS does.
FileSyntax syntax_by_ending(std::string_view name);
/// Gives `name` without a last `.gpg`, `.age` or the like.
std::string_view without_cipher_ending(std::string_view name);

/// dotenv and INI have no one definition, so the same line means different things in these three kinds of text.
enum class DocumentDialect {
  kPlain,  ///< A file as programs read it, also when it is encrypted as a whole.
  kDraft,  ///< The plaintext of a SOPS file, as inlay shows it.
  kSops,   ///< A SOPS file itself.
};

/// A value or a comment, and where it is written.
struct TextNode {
  enum class Kind { kScalar, kMap, kList };

  Kind kind = Kind::kScalar;
  /// The key of an entry of a map.
  std::string key;
  Scalar scalar;
  /// A YAML tag to write before the scalar.
  std::string_view tag;
  /// The children include comments, each before the entry that it is about.
  std::vector<TextNode> children;

  /// The offset of the node's key or dash.
  size_t start = 0;
  /// The offsets of the value, with its tag and anchor.
  size_t begin = 0;
  size_t end = 0;

  /// Whether the node is written in brackets, or inside some.
  bool flow : 1 = false;
  /// Whether the node is an alias, whose children are written elsewhere.
  bool alias : 1 = false;
  /// Whether YAML reads the node's key as a number or the like.
  bool typed_key : 1 = false;
  /// Whether the node is a comment on a line of its own, under the dashes of a list.
  bool among_items : 1 = false;
  /// Whether the node is a comment after the closing bracket of the next entry's value. Go's YAML library puts such a
  /// comment inside that value.
  bool after_brackets : 1 = false;
  /// Whether the node is a section of INI, whose name other sections may have too.
  bool section : 1 = false;

  bool is_comment() const { return scalar.type == ScalarType::kComment; }
  bool is_scalar() const { return kind == Kind::kScalar; }
  /// Counts the children that are no comments.
  size_t entry_count() const;
  /// Gives the last entry with this key, or null.
  const TextNode* find(std::string_view name) const;
};

TextNode node_of(const Value& value);
/// Gives the data of a node. Comments are left out, and YAML's `<<` is merged.
Value value_of(const TextNode& node);

/// Whether a new scalar keeps the quotes of the one that it replaces.
enum class Quotes { kFresh, kKept };

/// A text in one of the syntaxes, and the edits that change one part of it.
class TextDocument : public EditableText {
 public:
  TextDocument(EditableText file, FileSyntax syntax, DocumentDialect dialect = DocumentDialect::kPlain)
      : EditableText(std::move(file)), syntax_(syntax), dialect_(dialect) {}
  virtual ~TextDocument() = default;

  /// Gives the syntax of the text, which is JSON for a binary file.
  FileSyntax syntax() const { return syntax_; }
  DocumentDialect dialect() const { return dialect_; }
  Range where(const TextNode& node) const { return Range::of(source(), node.begin, node.end); }
  /// Gives a place without extent, for an error about the entry that starts there.
  Range at(size_t offset) const { return Range::of(source(), offset, offset); }
  /// There is one root at least, and YAML can have several.
  const std::vector<TextNode>& roots() const { return roots_; }

  /// Reads a changed text in the same way, or in another dialect. The result is secret.
  std::unique_ptr<TextDocument> reparse(std::string changed, std::optional<DocumentDialect> other = std::nullopt) const;
  std::unique_ptr<TextDocument> with_edits(std::vector<TextEdit> edits) const {
    return reparse(bytes(std::move(edits)));
  }

  /// Spells `value` for the place of `node`: as a draft needs it if this is a SOPS file, and the reverse. It gives
  /// nothing for a syntax in which both spell values alike.
  virtual std::optional<std::string> respelled(const TextNode& /*node*/, const Scalar& /*value*/) const { return {}; }

  /// Puts `value` in the place of `node`, which is a scalar, an alias or a comment.
  virtual TextEdit replace(const TextNode& node, const TextNode& value, Quotes quotes) const = 0;
  /// Writes a new child of `parent` with its key or its dash, for `insert`.
  virtual std::string entry_text(const TextNode& parent, const TextNode& entry) const = 0;
  /// Puts an entry before the child at `index`, or after the last.
  virtual TextEdit insert(const TextNode& parent, size_t index, std::string_view entry) const;
  virtual TextEdit remove(const TextNode& parent, size_t index) const;
  /// Replaces `list` by one that has these comments and no item.
  virtual TextEdit emptied(const TextNode& list, const std::vector<std::string>& comments) const;
  /// Gives the edits that write each alias out, and move each comment to where SOPS finds it again. A comment for which
  /// `is_mark` holds chooses the values to encrypt, so it must go on choosing the same ones.
  virtual std::vector<TextEdit> expansions(FunctionRef<bool(const TextNode&)> /*is_mark*/) const { return {}; }
  /// Writes a map or a list as a text of its own.
  virtual std::string print(const TextNode& node) const;

 protected:
  std::vector<TextNode>& mutable_roots() { return roots_; }
  virtual std::unique_ptr<TextDocument> read_alike(EditableText changed, DocumentDialect other) const;
  TextEdit insert_line(size_t after, std::string_view lines) const;

 private:
  FileSyntax syntax_;
  DocumentDialect dialect_;
  std::vector<TextNode> roots_;
};

/// `syntax` is not binary. An error has a place and never quotes the text.
std::unique_ptr<TextDocument> parse_document(EditableText file, FileSyntax syntax, DocumentDialect dialect);

std::unique_ptr<TextDocument> parse_yaml_document(EditableText file);
std::unique_ptr<TextDocument> parse_json_document(EditableText file);
std::unique_ptr<TextDocument> parse_dotenv_document(EditableText file, DocumentDialect dialect);
std::unique_ptr<TextDocument> parse_ini_document(EditableText file, DocumentDialect dialect);
/// Gives a scalar as dotenv and INI hold it, which have only strings.
std::string flat_text(const TextNode& value);
[[noreturn]] void refuse_flat_depth();
/// Makes the document that SOPS sees in a binary file: JSON whose one key, `data`, holds `bytes`.
std::unique_ptr<TextDocument> binary_document(const std::string& name, std::string bytes);

}  // namespace inlay::secrets
