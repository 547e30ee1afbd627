#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "secrets/document.h"
#include "secrets/yaml_text.h"

namespace inlay::secrets {
namespace {

/// Finds where each value of a valid JSON text is written.
class PlaceFinder {
 public:
  explicit PlaceFinder(std::string_view text) : text_(text), at_(text.size() - without_byte_order_mark(text).size()) {}

  Node read() {
    skip_separators();
    Node node{.start = at_, .begin = at_, .flow = true};
    if (text_[at_] == '{' || text_[at_] == '[') {
      read_members(node);
    } else if (text_[at_] == '"') {
      node.scalar.text = read_string();
    } else {
      at_ = std::min(text_.find_first_of(",]} \t\r\n", at_), text_.size());
      const std::string word(text_.substr(node.begin, at_ - node.begin));
      // To SOPS every number in JSON is a float.
      node.scalar = is_letter(word[0]) ? resolve_plain(word) : Scalar{Scalar::Type::kFloat, word};
    }
    node.end = at_;
    return node;
  }

 private:
  void skip_separators() { at_ = text_.find_first_not_of(",: \t\r\n", at_); }

  std::string read_string() {
    const size_t begin = at_;
    at_ = closing_quote(text_, begin) + 1;
    const std::string_view quoted = text_.substr(begin, at_ - begin);
    if (quoted.find('\\') != std::string_view::npos) return formats::parse_json(quoted).as_text();
    return std::string(quoted.substr(1, quoted.size() - 2));
  }

  void read_members(Node& node) {
    node.kind = text_[at_++] == '{' ? Node::Kind::kMap : Node::Kind::kList;
    for (skip_separators(); text_[at_] != '}' && text_[at_] != ']'; skip_separators()) {
      const size_t start = at_;
      std::string key = node.kind == Node::Kind::kMap ? read_string() : "";
      Node& member = node.children.emplace_back(read());
      member.key = std::move(key);
      member.start = start;
    }
    ++at_;
  }

  std::string_view text_;
  size_t at_;
};

std::string scalar_text(const Scalar& scalar) {
  if (scalar.type == Scalar::Type::kString || scalar.type == Scalar::Type::kTime) {
    if (formats::is_utf8(scalar.text)) return double_quoted(scalar.text);
    throw Error({.summary = "JSON cannot hold bytes that are not UTF-8",
                 .hint = "encode them as base64; for a binary file with a name in .json, give -input-type binary"});
  }
  return scalar.type == Scalar::Type::kFloat ? scalar.text : one_line_scalar(scalar);
}

class JsonDocument final : public Document {
 public:
  explicit JsonDocument(SourcePtr parsed) : Document(std::move(parsed)) {
    formats::parse_json(source());
    mutable_roots().push_back(PlaceFinder(text()).read());
  }

  std::unique_ptr<Document> reparse(std::string changed) const override {
    return parse_json_document(make_source(source()->name(), std::move(changed), Secrecy::kSecret));
  }

  Edit replace(const Node& node, const Node& value, Quotes /*quotes*/) const override {
    return {node.begin, node.end, value_text(value, "", "")};
  }

  std::string entry_text(const Node& parent, const Node& entry) const override {
    const bool has_lines = !parent.children.empty() && is_first_on_line(parent.children[0]);
    if (!has_lines) return member_text(parent.kind, entry, "", "");
    const std::string_view indent = line_before(text(), parent.children[0].start);
    const std::string_view step = line_before(text(), roots()[0].children[0].start);
    return member_text(parent.kind, entry, std::string(newline_of(text())).append(indent),
                       trim(step).empty() ? step : "  ");
  }

 private:
  bool is_first_on_line(const Node& node) const { return trim(line_before(text(), node.start)).empty(); }

  static std::string member_text(Node::Kind parent, const Node& member, const std::string& line,
                                 std::string_view step) {
    return (parent == Node::Kind::kMap ? double_quoted(member.key) + ": " : "") + value_text(member, line, step);
  }

  /// `line` starts a new line at the value's own depth. When it is empty, all goes on one line.
  static std::string value_text(const Node& value, const std::string& line, std::string_view step) {
    if (value.is_scalar()) return scalar_text(value.scalar);
    const std::string inner = line + std::string(step);
    std::vector<std::string> members;
    members.reserve(value.children.size());
    for (const Node& member : value.children) members.push_back(member_text(value.kind, member, inner, step));
    const std::string body = members.empty() ? "" : inner + join(members, line.empty() ? ", " : "," + inner) + line;
    return value.kind == Node::Kind::kMap ? "{" + body + "}" : "[" + body + "]";
  }
};

}  // namespace

std::unique_ptr<Document> parse_json_document(SourcePtr source) {
  return std::make_unique<JsonDocument>(std::move(source));
}

}  // namespace inlay::secrets
