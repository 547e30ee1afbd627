#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/source.h"
#include "secrets/scalar.h"
#include "secrets/text_edit.h"
#include "value/value.h"

namespace inlay::secrets {

enum class Syntax { kYaml, kJson, kDotenv, kIni, kBinary };

/// As SOPS spells them: `yaml`, `json`, `dotenv`, `ini` or `binary`.
std::string_view name_of(Syntax syntax);
std::optional<Syntax> syntax_named(std::string_view name);
/// By the ending of a file's name, as SOPS decides it.
Syntax syntax_by_ending(std::string_view name);
/// `name` less a last `.gpg`, `.age` or the like.
std::string_view without_cipher_ending(std::string_view name);

/// dotenv and INI have no one definition, so the same line means different things in these three kinds of text.
enum class Dialect {
  kPlain,  ///< A file as programs read it, also when it is encrypted as a whole.
  kDraft,  ///< The plaintext of a SOPS file, as inlay shows it.
  kSops,   ///< A SOPS file itself.
};

/// A value or a comment, and where it is written.
struct Node {
  enum class Kind { kScalar, kMap, kList };

  Kind kind = Kind::kScalar;
  /// In a map.
  std::string key;
  Scalar scalar;
  /// A YAML tag to write before the scalar.
  std::string_view tag;
  /// Comments among them, each before the entry that it is about.
  std::vector<Node> children;

  /// Where its key or its dash starts.
  size_t start = 0;
  /// The value, with its tag and anchor.
  size_t begin = 0;
  size_t end = 0;

  /// Written in brackets, or inside some.
  bool flow : 1 = false;
  /// An alias, whose children are written elsewhere.
  bool alias : 1 = false;
  /// YAML reads its key as a number or the like.
  bool typed_key : 1 = false;
  /// A comment on a line of its own, under the dashes of a list.
  bool among_items : 1 = false;
  /// A comment after the closing bracket of the next entry's value, which Go's YAML library puts inside that value.
  bool after_brackets : 1 = false;
  /// A section of INI, whose name others may have too.
  bool section : 1 = false;

  bool is_comment() const { return scalar.type == Scalar::Type::kComment; }
  bool is_scalar() const { return kind == Kind::kScalar; }
  /// Of the children that are no comments.
  size_t entry_count() const;
  /// The last entry with this key, or null.
  const Node* find(std::string_view name) const;
};

Node node_of(const Value& value);
/// Comments are left out, and YAML's `<<` is merged.
Value value_of(const Node& node);

/// Whether a new scalar keeps the quotes of the one that it replaces.
enum class Quotes { kFresh, kKept };

/// A text in one of the syntaxes, and the edits that change one part of it.
class Document {
 public:
  explicit Document(SourcePtr source) : source_(std::move(source)) {}
  virtual ~Document() = default;

  const SourcePtr& source() const { return source_; }
  const std::string& text() const { return source_->text(); }
  Range where(const Node& node) const { return Range::of(source_, node.begin, node.end); }
  /// One at least: YAML can have several.
  const std::vector<Node>& roots() const { return roots_; }

  /// A changed text, read in the same way. It is secret.
  virtual std::unique_ptr<Document> reparse(std::string text) const = 0;

  /// The same in another dialect.
  virtual std::unique_ptr<Document> reparse_as(std::string text, Dialect /*dialect*/) const {
    return reparse(std::move(text));
  }
  /// For a syntax whose draft spells values otherwise than its SOPS file: `value` as the other of the two must have it
  /// in the place of `node`.
  virtual std::optional<std::string> respelled(const Node& /*node*/, const Scalar& /*value*/) const { return {}; }

  /// `node` is a scalar, an alias or a comment.
  virtual Edit replace(const Node& node, const Node& value, Quotes quotes) const = 0;
  /// A new child of `parent` with its key or its dash, for `insert`.
  virtual std::string entry_text(const Node& parent, const Node& entry) const = 0;
  /// Puts an entry before the child at `index`, or after the last.
  virtual Edit insert(const Node& parent, size_t index, std::string_view entry) const;
  virtual Edit remove(const Node& parent, size_t index) const;
  /// `list` with no item, and these comments.
  virtual Edit emptied(const Node& list, const std::vector<std::string>& comments) const;
  /// What leaves each value written out in a place of its own, and each comment where SOPS finds it again. A comment
  /// that `is_mark` chooses the values to encrypt, so it must govern the same ones for SOPS.
  virtual std::vector<Edit> expansions(FunctionRef<bool(const Node&)> /*is_mark*/) const { return {}; }
  /// A map or a list as a text of its own.
  virtual std::string print(const Node& node) const;

 protected:
  std::vector<Node>& mutable_roots() { return roots_; }
  /// For `reparse`.
  SourcePtr changed_source(std::string text) const;
  Edit insert_line(size_t after, std::string_view lines) const;

 private:
  SourcePtr source_;
  std::vector<Node> roots_;
};

/// `syntax` is not binary. An error has a place and never quotes the text.
std::unique_ptr<Document> parse_document(SourcePtr source, Syntax syntax, Dialect dialect);

std::unique_ptr<Document> parse_yaml_document(SourcePtr source);
std::unique_ptr<Document> parse_json_document(SourcePtr source);
std::unique_ptr<Document> parse_dotenv_document(SourcePtr source, Dialect dialect);
std::unique_ptr<Document> parse_ini_document(SourcePtr source, Dialect dialect);
/// A scalar as dotenv and INI hold it, which have only strings.
std::string flat_text(const Node& value);
[[noreturn]] void refuse_flat_depth();
/// JSON whose one key, `data`, holds `bytes`: how SOPS sees a binary file.
std::unique_ptr<Document> binary_document(const std::string& name, std::string bytes);

}  // namespace inlay::secrets
