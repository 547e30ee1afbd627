#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "secrets/document/document.h"

/// The text that the user edits, in which marks stand for encryption.
namespace inlay::secrets {

/// A plaintext that a draft marks for encryption.
struct MarkedValue {
  /// The number from 0 of the file's value that this stands for. A new value has none.
  std::optional<size_t> original;
  std::string plaintext;
  /// Whether the value is a YAML scalar, not a span amid other text.
  bool is_scalar;
  /// The offsets from the mark to the end of the value and of `comment`.
  size_t begin;
  size_t end;
  std::string comment;
};

/// The marks by which a draft says what is to be encrypted: `!encrypt:1 hunter2` for a YAML scalar, and
/// `!encrypt:1[hunter2]!encrypt` amid other text. A new value has no number.
class DraftMarks {
 public:
  /// Lengthens the mark until `text` does not hold it.
  void avoid(std::string_view text);

  std::string tag(size_t index) const;
  std::string span(size_t index, std::string_view plaintext) const;

  std::vector<MarkedValue> find(const SourcePtr& draft) const;

 private:
  std::string mark_ = "!encrypt";
};

/// Throws an UnencryptedSecret if the draft `after` has in the clear what was marked in `before`: a secret's own text,
/// or a new line in the place of one whose mark is gone. It needs no syntax, so it serves for files with Jinja too.
void refuse_unmarked_secrets(const DraftMarks& marks, const SourcePtr& before, const SourcePtr& after);

/// Tells which unmarked values of a draft are secrets all the same, by what the file held before.
class LostMarks {
 public:
  explicit LostMarks(const DraftMarks& marks) : marks_(marks) {}

  void add_plain(const TextNode& node) { plain_.insert(node.scalar.text); }
  void add_encrypted(size_t index, const std::string& path, const std::string& plaintext);

  /// Gives the draft with a mark on each value that has an encrypted one's place or its text.
  std::string restored(const TextDocument& draft) const;

 private:
  std::optional<size_t> original_of(const std::string& path, const std::string& text,
                                    const std::set<size_t>& marked) const;

  const DraftMarks& marks_;
  std::set<std::string> plain_;
  std::map<std::string, size_t> by_path_;
  std::map<std::string, size_t> by_plaintext_;
};

}  // namespace inlay::secrets
