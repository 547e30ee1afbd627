#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/functional.h"
#include "base/source.h"
#include "value/value.h"

/// This folder holds variables as they were written, for any template language. Start with `Data`, whose storage is in
/// `document.h`. The readers type a file as Ansible's and Salt's loaders do, with the rules of `scalars.h`.
namespace inlay::vars {

/// Whose rules hold: for whitespace, tags, filters, undefined names and the types of YAML scalars.
enum class Dialect { kAnsible, kSalt };

struct Datum;
struct Document;
struct Member;

/// Variables as they were written: a tree in which each part knows its place, and whose templates and encrypted values
/// wait until they are used. Immutable and cheap to copy. `jinja::Engine::evaluate` gives the value.
class Data {
 public:
  /// The default is null.
  Data();
  Data(std::shared_ptr<const Document> owner, const Datum* datum) : owner_(std::move(owner)), datum_(datum) {}

  /// A known value, with its marks. No string in it is ever a template.
  static Data of(const Value& value, const Range& where = {});
  /// A string whose plaintext the library's `decrypt` gives, byte for byte, when it is used.
  static Data encrypted(std::string_view ciphertext, const Range& where = {});
  static Data list(const std::vector<Data>& items, const Range& where = {});
  /// A repeated key keeps its first place and its last value, so the members of several layers may be run together.
  static Data map(const std::vector<Member>& members, const Range& where = {});

  bool is_null() const;
  bool is_list() const;
  bool is_map() const;
  /// `is_deferred` says whether this is a template or an encrypted value.
  bool is_deferred() const;
  Range where() const;

  /// The result of `items` is empty unless this is a list.
  std::vector<Data> items() const;
  /// The result of `members` is empty unless this is a map.
  std::vector<Member> members() const;
  /// The value under a key that is a string.
  std::optional<Data> find(std::string_view key) const;
  /// A scalar as Python prints it; a template or an encrypted value as it was written. It carries no mark, and
  /// says nothing of what a collection holds.
  std::string text() const;
  /// `same_key` says whether both are the same key of a map: `1` and `"1"` are not.
  bool same_key(const Data& other) const;

  const Datum& datum() const { return *datum_; }
  const std::shared_ptr<const Document>& owner() const { return owner_; }

 private:
  std::shared_ptr<const Document> owner_;
  const Datum* datum_;
};

struct Member {
  Data key;
  Data value;
};

/// `read_yaml` reads one YAML document, typed as that tool's loader types it; an empty one is null. For Ansible, text
/// that is valid JSON is read as JSON, strings are templates, and `!vault` and `!unsafe` are known. The values of a
/// secret source are secret; its keys are not.
Data read_yaml(const SourcePtr& source, Dialect dialect);
Data read_json(const SourcePtr& source, Dialect dialect);
/// `read_toml` reads a TOML document for Ansible, so its strings are templates.
Data read_toml(const SourcePtr& source);
/// Each document of a YAML text. No string in it is a template.
std::vector<Data> read_plain_yaml(const SourcePtr& source, Dialect dialect);

/// Makes the armored strings of `data` (OpenPGP, age, ansible-vault) decrypt on use. For Ansible that is a string that
/// is one whole message. For Salt it is each message inside a string, and text then loses its last newlines.
Data with_armor_opened(const Data& data, Dialect dialect);

/// Makes a template of each string in `data` that Ansible would run as one.
Data with_templates(const Data& data);

/// Gives `data` as `ansible-inventory` prints it: a template or a date is text, and an ansible-vault value is a map
/// that holds its ciphertext.
Data as_written(const Data& data);

/// Gives each key in `data`, at any depth, the mark that `mark_at` has for its place. The keys of a data file are
/// public, but for those that were made of a secret.
Data with_keys_marked(const Data& data, FunctionRef<Mark(const Range&)> mark_at);

Mark mark_of_key(const Data& key);
/// `mark_of_keys` gives the strongest mark on a map's own keys, and none for other data.
Mark mark_of_keys(const Data& map);

}  // namespace inlay::vars
