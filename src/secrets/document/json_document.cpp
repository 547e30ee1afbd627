#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "secrets/document/document.h"
#include "secrets/document/yaml.h"

namespace inlay::secrets {
namespace {

TextNode read_node(formats::JsonCursor& cursor) {
  const char first = cursor.next();
  TextNode node{.start = cursor.offset(), .begin = cursor.offset(), .flow = true};
  if (first == '{' || first == '[') {
    node.kind = first == '{' ? TextNode::Kind::kMap : TextNode::Kind::kList;
    for (cursor.take_bracket(); !cursor.take_end();) {
      const size_t start = cursor.offset();
      std::string key = first == '{' ? cursor.take_string() : "";
      TextNode& member = node.children.emplace_back(read_node(cursor));
      member.key = std::move(key);
      member.start = start;
    }
  } else if (first == '"') {
    node.scalar.text = cursor.take_string();
  } else {
    // To SOPS every number in JSON is a float.
    node.scalar = is_letter(first) ? resolve_plain(cursor.take_word()) : Scalar{ScalarType::kFloat, cursor.take_word()};
  }
  node.end = cursor.offset();
  return node;
}

std::string scalar_text(const Scalar& scalar) {
  if (scalar.type == ScalarType::kString || scalar.type == ScalarType::kTime) {
    if (formats::is_utf8(scalar.text)) return double_quoted(scalar.text);
    throw Error({.summary = "JSON cannot hold bytes that are not UTF-8",
                 .hint = "encode them as base64; for a binary file with a name in .json, give -input-type binary"});
  }
  return scalar.type == ScalarType::kFloat ? scalar.text : one_line_scalar(scalar);
}

class JsonDocument final : public TextDocument {
 public:
  explicit JsonDocument(EditableText parsed) : TextDocument(std::move(parsed), FileSyntax::kJson) {
    formats::JsonCursor cursor(source());
    mutable_roots().push_back(read_node(cursor));
  }

  /// The one value of the text stands for `data`, which need not be UTF-8.
  JsonDocument(EditableText parsed, std::string data) : JsonDocument(std::move(parsed)) {
    mutable_roots()[0].children[0].scalar.text = std::move(data);
  }

  TextEdit replace(const TextNode& node, const TextNode& value, Quotes /*quotes*/) const override {
    return {node.begin, node.end, value_text(value, "", "")};
  }

  std::string entry_text(const TextNode& parent, const TextNode& entry) const override {
    const bool has_lines = !parent.children.empty() && is_first_on_line(parent.children[0]);
    if (!has_lines) return member_text(parent.kind, entry, "", "");
    const std::string_view indent = line_before(text(), parent.children[0].start);
    const std::string_view step = line_before(text(), roots()[0].children[0].start);
    return member_text(parent.kind, entry, std::string(newline_of(text())).append(indent),
                       trim(step).empty() ? step : "  ");
  }

 private:
  bool is_first_on_line(const TextNode& node) const { return trim(line_before(text(), node.start)).empty(); }

  static std::string member_text(TextNode::Kind parent, const TextNode& member, const std::string& line,
                                 std::string_view step) {
    return (parent == TextNode::Kind::kMap ? double_quoted(member.key) + ": " : "") + value_text(member, line, step);
  }

  /// `line` starts a new line at the value's own depth. When it is empty, all goes on one line.
  static std::string value_text(const TextNode& value, const std::string& line, std::string_view step) {
    if (value.is_scalar()) return scalar_text(value.scalar);
    const std::string inner = line + std::string(step);
    std::vector<std::string> members;
    members.reserve(value.children.size());
    for (const TextNode& member : value.children) members.push_back(member_text(value.kind, member, inner, step));
    const std::string body = members.empty() ? "" : inner + join(members, line.empty() ? ", " : "," + inner) + line;
    return value.kind == TextNode::Kind::kMap ? "{" + body + "}" : "[" + body + "]";
  }
};

}  // namespace

std::unique_ptr<TextDocument> parse_json_document(EditableText file) {
  return std::make_unique<JsonDocument>(std::move(file));
}

std::unique_ptr<TextDocument> binary_document(const std::string& name, std::string bytes) {
  return std::make_unique<JsonDocument>(EditableText(name, "{\n\t\"data\": \"\"\n}\n", Secrecy::kPublic),
                                        std::move(bytes));
}

}  // namespace inlay::secrets
