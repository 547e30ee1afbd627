#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "formats/toml.h"
#include "formats/yaml.h"
#include "vars/document.h"
#include "vars/scalars.h"

namespace inlay::vars {
namespace {

using formats::YamlNode;

enum class Strings { kTemplates, kLiteral };

Datum::Kind kind_of_string(std::string_view text, Strings strings) {
  return strings == Strings::kTemplates && has_template_marks(text) ? Datum::Kind::kTemplate : Datum::Kind::kText;
}

/// A document that is being read from one file.
class DocumentReader {
 protected:
  explicit DocumentReader(const SourcePtr& source)
      : document_(std::make_shared<Document>()),
        structure_(document_->at({source}).origin),
        content_(document_->at({source}, mark_of(source)).origin) {}

  /// `structure` gives the place of keys and collections, which are public even in a decrypted file.
  Datum structure(uint32_t begin, uint32_t end) const { return {.begin = begin, .end = end, .origin = structure_}; }
  Datum content(uint32_t begin, uint32_t end) const { return {.begin = begin, .end = end, .origin = content_}; }

  std::shared_ptr<Document> document_;

 private:
  const DatumSource* structure_;
  const DatumSource* content_;
};

class YamlReader : DocumentReader {
 public:
  YamlReader(const SourcePtr& source, Dialect dialect) : DocumentReader(source), dialect_(dialect) {}

  Data read(const YamlNode& root, Strings strings) { return finish(document_, value(root, strings)); }

 private:
  [[noreturn]] static void fail(Literal summary, const YamlNode& node, Literal hint) {
    throw Error({.summary = summary, .where = node.where, .hint = hint});
  }

  [[noreturn]] static void fail_on_tag(const YamlNode& node) {
    fail("this YAML tag is unknown, or does not fit its value", node, "put a string that starts with ! in quotes");
  }

  /// `core_tag` gives the tag without its `!!`. It is empty for no tag, and for one that only says whether strings are
  /// templates.
  std::string_view core_tag(const YamlNode& node) const {
    if (node.tag.empty() || node.tag == "!" || is_unsafe(node)) return {};
    if (!node.tag.starts_with(formats::kYamlTagPrefix)) fail_on_tag(node);
    return std::string_view(node.tag).substr(formats::kYamlTagPrefix.size());
  }

  bool is_unsafe(const YamlNode& node) const { return dialect_ == Dialect::kAnsible && node.tag == "!unsafe"; }

  YamlType type_of(const YamlNode& node) const {
    const std::string_view tag = core_tag(node);
    if (tag.empty()) {
      if (node.style != YamlNode::Style::kPlain && !is_unsafe(node)) return YamlType::kText;
      const YamlType type = plain_type(node.text);
      return type == YamlType::kDate && dialect_ == Dialect::kSalt ? YamlType::kText : type;
    }
    constexpr std::pair<std::string_view, YamlType> kTypes[] = {
        {"str", YamlType::kText},      {"python/unicode", YamlType::kText}, {"null", YamlType::kNull},
        {"bool", YamlType::kBool},     {"int", YamlType::kInteger},         {"float", YamlType::kFloat},
        {"timestamp", YamlType::kDate}};
    for (const auto& [name, type] : kTypes) {
      if (name == tag) return type;
    }
    fail_on_tag(node);
  }

  Datum scalar(const YamlNode& node, const Datum& place, Strings strings) {
    if (node.tag == "!vault" || node.tag == "!vault-encrypted")
      return document_->text(place, Datum::Kind::kEncrypted, node.text);
    if (core_tag(node) == "binary") {
      const std::optional<std::string> bytes = crypto::from_base64(node.text);
      if (!bytes) fail_on_tag(node);
      return document_->text(place, Datum::Kind::kText, *bytes);
    }
    const YamlType type = type_of(node);
    if (type == YamlType::kNull) return place;
    if (type == YamlType::kText) return document_->text(place, kind_of_string(node.text, strings), node.text);
    if (type == YamlType::kDate) {
      if (!parse_yaml_moment(node.text)) fail("there is no such date", node, "put it in quotes if it is a string");
      return document_->text(place, Datum::Kind::kDate, node.text);
    }
    const std::optional<Value> number = yaml_number(node.text, type, dialect_);
    if (!number) fail("this is no valid number or bool", node, "put it in quotes if it is a string");
    return document_->number(place, *number);
  }

  Datum key(const YamlNode& written) {
    const YamlNode& node = written.resolved();
    if (node.is_mapping())
      fail("a key is a mapping", written, "a value that starts with {{ needs quotes around all of it");
    if (!node.is_scalar()) fail("a key is a list", written, "put it in quotes if it is a string");
    Datum datum = scalar(node, structure(written.where.begin, written.where.end), Strings::kLiteral);
    if (datum.is_deferred()) fail("a key cannot be encrypted", written, "encrypt its value instead");
    return datum;
  }

  static bool is_merge_key(const YamlNode& node) {
    return node.is_scalar() && node.text == "<<" &&
           (node.style == YamlNode::Style::kPlain || node.tag.ends_with(":merge"));
  }

  /// The earlier of several merged mappings wins, and so comes last.
  void merge(std::vector<Datum>& parts, const YamlNode& node, Strings strings) {
    const Datum merged = value(node, strings);
    const std::span<const Datum> maps = merged.kind == Datum::Kind::kList ? merged.parts() : std::span(&merged, 1);
    for (const Datum& map : std::views::reverse(maps)) {
      if (map.kind != Datum::Kind::kMap)
        fail("`<<` merges only mappings", node, "write it like <<: *name or <<: [*a, *b]");
      parts.insert(parts.end(), map.parts().begin(), map.parts().end());
    }
  }

  Datum mapping(const YamlNode& node, const Datum& place, Strings strings) {
    std::vector<Datum> parts;
    for (size_t i = 0; i < node.pair_count(); ++i) {
      if (is_merge_key(node.key(i))) merge(parts, node.value(i), strings);
    }
    std::set<std::pair<Datum::Kind, std::string_view>> written;
    for (size_t i = 0; i < node.pair_count(); ++i) {
      if (is_merge_key(node.key(i))) continue;
      parts.push_back(key(node.key(i)));
      if (dialect_ == Dialect::kSalt && !written.emplace(parts.back().kind, node.key(i).resolved().text).second) {
        fail("this key is there twice", node.key(i), "Salt refuses that too: merge the two");
      }
      parts.push_back(value(node.value(i), strings));
    }
    return document_->map(place, parts);
  }

  Datum collection(const YamlNode& node, const Datum& place, Strings strings) {
    const std::string_view tag = core_tag(node);
    if (node.is_mapping() && (tag.empty() || tag == "map")) return mapping(node, place, strings);
    std::vector<Datum> items;
    if (node.is_mapping() && tag == "set") {
      for (size_t i = 0; i < node.pair_count(); ++i) items.push_back(value(node.key(i), Strings::kLiteral));
      return document_->list(place, items);
    }
    const bool of_pairs = tag == "omap" || tag == "pairs";
    if (node.is_mapping() || !(tag.empty() || tag == "seq" || of_pairs)) fail_on_tag(node);
    for (const YamlNode& child : node.children) {
      const Datum item = value(child, strings);
      items.push_back(of_pairs ? document_->list(item, item.parts()) : item);
    }
    return document_->list(place, items);
  }

  Datum value(const YamlNode& written, Strings strings) {
    const YamlNode& node = written.resolved();
    if (is_unsafe(node)) strings = Strings::kLiteral;
    const Range& where = node.where;
    return node.is_scalar() ? scalar(node, content(where.begin, where.end), strings)
                            : collection(node, structure(where.begin, where.end), strings);
  }

  Dialect dialect_;
};

class JsonReader final : DocumentReader {
 public:
  JsonReader(const SourcePtr& source, Strings strings) : DocumentReader(source), cursor_(source), strings_(strings) {}

  Data read() { return finish(document_, value()); }

 private:
  uint32_t offset() const { return static_cast<uint32_t>(cursor_.offset()); }

  Datum value() {
    const char first = cursor_.next();
    const uint32_t begin = offset();
    if (first == '"') return string(content(begin, begin), strings_);
    if (first == '[' || first == '{') return collection(first == '{');
    const std::string word = cursor_.take_word();
    const Datum place = content(begin, offset());
    if (first == 'n') return place;
    if (is_letter(first)) return document_->number(place, Value::boolean(first == 't'));
    const std::optional<int64_t> small = number_from<int64_t>(word);
    return document_->number(place, small ? Value::integer(*small) : Value::decimal(word));
  }

  /// A string without escapes is not copied: the document keeps the file.
  Datum string(Datum place, Strings strings) {
    const std::string_view quoted = cursor_.take_quoted();
    place.end = offset();
    if (quoted.find('\\') != std::string_view::npos) {
      const std::string text = formats::JsonCursor::unquoted(quoted);
      return document_->text(place, kind_of_string(text, strings), text);
    }
    place.first_byte = quoted.data() + 1;
    place.size = static_cast<uint32_t>(quoted.size() - 2);
    place.kind = kind_of_string({place.first_byte, place.size}, strings);
    return place;
  }

  Datum collection(bool is_object) {
    const uint32_t begin = offset();
    const size_t first_part = parts_.size();
    for (cursor_.take_bracket(); !cursor_.take_end();) {
      if (is_object) parts_.push_back(string(structure(offset(), offset()), Strings::kLiteral));
      parts_.push_back(value());
    }
    const Datum place = structure(begin, offset());
    const auto parts = std::span(parts_).subspan(first_part);
    Datum made = is_object ? document_->map(place, parts) : document_->list(place, parts);
    parts_.resize(first_part);
    if (is_object && strings_ == Strings::kTemplates) unwrap(made);
    return made;
  }

  /// JSON has no tags, so Ansible writes `!unsafe` and `!vault` as objects of one key.
  static void unwrap(Datum& map) {
    if (map.size != 2 || map.parts()[1].kind < Datum::Kind::kText) return;
    const std::string_view name = map.parts()[0].bytes();
    if (name != "__ansible_unsafe" && name != "__ansible_vault") return;
    map = Datum(map.parts()[1]);
    map.kind = name == "__ansible_vault" ? Datum::Kind::kEncrypted : Datum::Kind::kText;
  }

  formats::JsonCursor cursor_;
  Strings strings_;
  /// `parts_` holds the parts of the collections that are open.
  std::vector<Datum> parts_;
};

Strings strings_of(Dialect dialect) { return dialect == Dialect::kAnsible ? Strings::kTemplates : Strings::kLiteral; }

std::optional<Data> read_if_json(const SourcePtr& source) {
  const std::string_view text = trim_start(source->text());
  if (!text.starts_with('{') && !text.starts_with('[')) return std::nullopt;
  try {
    return read_json(source, Dialect::kAnsible);
  } catch (const Error& error) {
    if (!error.catchable()) throw;
    return std::nullopt;
  }
}

}  // namespace

Data read_json(const SourcePtr& source, Dialect dialect) { return JsonReader(source, strings_of(dialect)).read(); }

Data read_yaml(const SourcePtr& source, Dialect dialect) {
  if (dialect == Dialect::kAnsible) {
    if (std::optional<Data> json = read_if_json(source)) return *std::move(json);
  }
  const std::vector<YamlNode> roots = formats::parse_yaml(source);
  if (roots.size() > 1) {
    throw Error({.summary = "a data file holds more than one YAML document",
                 .where = roots[1].where,
                 .hint = "remove the `---` line above this, or split the file"});
  }
  return roots.empty() ? Data() : YamlReader(source, dialect).read(roots.front(), strings_of(dialect));
}

Data read_toml(const SourcePtr& source) {
  return YamlReader(source, Dialect::kAnsible).read(formats::parse_toml(source), Strings::kTemplates);
}

std::vector<Data> read_plain_yaml(const SourcePtr& source, Dialect dialect) {
  YamlReader reader(source, dialect);
  const std::vector<YamlNode> roots = formats::parse_yaml(source);
  return vector_of<Data>(roots, [&](const YamlNode& root) { return reader.read(root, Strings::kLiteral); });
}

}  // namespace inlay::vars
