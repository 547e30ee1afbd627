#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

  bool is_comment() const { return scalar.type == Scalar::Type::kComment; }
  bool is_scalar() const { return kind == Kind::kScalar; }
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

  /// `node` is a scalar, an alias or a comment.
  virtual Edit replace(const Node& node, const Node& value, Quotes quotes) const = 0;
  /// A new child of `parent` with its key or its dash, for `insert`.
  virtual std::string entry_text(const Node& parent, const Node& entry) const = 0;
  /// Puts an entry before the child at `index`, or after the last.
  virtual Edit insert(const Node& parent, size_t index, std::string_view entry) const;
  virtual Edit remove(const Node& parent, size_t index) const;
  /// What leaves each value written out in a place of its own.
  virtual std::vector<Edit> expansions() const { return {}; }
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
std::unique_ptr<Document> parse_document(SourcePtr source, Syntax syntax);

std::unique_ptr<Document> parse_yaml_document(SourcePtr source);
std::unique_ptr<Document> parse_json_document(SourcePtr source);
std::unique_ptr<Document> parse_dotenv_document(SourcePtr source);
std::unique_ptr<Document> parse_ini_document(SourcePtr source);
/// JSON whose one key, `data`, holds `bytes`: how SOPS sees a binary file.
std::unique_ptr<Document> binary_document(const std::string& name, std::string bytes);

}  // namespace inlay::secrets
