#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "secrets/document/document.h"
#include "secrets/document/yaml.h"

namespace inlay::secrets {
namespace {

std::string tag_before(const TextNode& node) { return node.tag.empty() ? "" : std::string(node.tag) + " "; }

std::string key_text(const TextNode& entry) {
  if (entry.key == "<<" || entry.typed_key) return entry.key;
  const bool has_bracket = entry.key.find_first_of(",[]{}") != std::string::npos;
  return one_line_scalar({ScalarType::kString, entry.key}, has_bracket ? Quoting::kDouble : Quoting::kAsNeeded);
}

/// Writes a node so that it can stand inside brackets.
std::string flow_text(const TextNode& node) {
  if (node.is_scalar()) {
    const bool is_word = node.scalar.text.find_first_of(",[]{}:?") == std::string::npos;
    return tag_before(node) + one_line_scalar(node.scalar, is_word ? Quoting::kAsNeeded : Quoting::kDouble);
  }
  const bool is_map = node.kind == TextNode::Kind::kMap;
  std::vector<std::string> parts;
  for (const TextNode& child : node.children) {
    if (!child.is_comment()) parts.push_back((is_map ? key_text(child) + ": " : "") + flow_text(child));
  }
  return is_map ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]";
}

bool is_block_scalar(std::string_view content) { return content.starts_with('|') || content.starts_with('>'); }

class YamlDocument final : public TextDocument {
 public:
  explicit YamlDocument(EditableText parsed) : TextDocument(std::move(parsed), FileSyntax::kYaml), layout_(text()) {
    mutable_roots() = read_yaml_tree(source());
  }

  TextEdit replace(const TextNode& node, const TextNode& value, Quotes quotes) const override {
    if (value.is_comment()) return {node.is_comment() ? node.begin : node.start, node.end, "#" + value.scalar.text};
    const std::string_view written = where(node).text();
    const std::string_view content = without_properties(written);
    const std::string_view comment = is_block_scalar(content) ? header_comment(line_after(content, 0)) : "";
    // An omitted value has no space before it.
    std::string result = written.empty() ? " " : "";
    if (const size_t anchor = written.substr(0, written.size() - content.size()).find('&');
        anchor != std::string::npos) {
      result.append(written.substr(anchor, written.find_first_of(kWhitespace, anchor) - anchor)).append(" ");
    }

    if (quotes == Quotes::kKept && value.is_scalar() && (content.starts_with('"') || content.starts_with('\''))) {
      result +=
          tag_before(value) + one_line_scalar(value.scalar, content[0] == '"' ? Quoting::kDouble : Quoting::kSingle);
    } else if (node.flow || !value.is_scalar()) {
      result.append(flow_text(value)).append(comment);
    } else {
      result += tag_before(value) + layout_.scalar_for(node.begin, node.end, value.scalar, comment);
    }
    return {node.begin, node.end, std::move(result)};
  }

  std::string entry_text(const TextNode& parent, const TextNode& entry) const override {
    if (parent.flow) return (parent.kind == TextNode::Kind::kMap ? key_text(entry) + ": " : "") + flow_text(entry);
    const auto sibling = std::ranges::find(parent.children, false, &TextNode::is_comment);
    std::string_view before = sibling == parent.children.end() ? "" : line_before(text(), sibling->start);
    // A long key is written after a question mark.
    if (trim_end(before).ends_with('?')) before = before.substr(0, before.rfind('?'));
    const size_t indent = before.size();
    return std::string(indent, ' ') + block_entry(parent.kind, entry, indent);
  }

  TextEdit remove(const TextNode& parent, size_t index) const override {
    const TextNode& entry = parent.children[index];
    if (parent.flow) return TextDocument::remove(parent, index);
    const bool is_root = std::ranges::any_of(roots(), [&](const TextNode& root) { return &root == &parent; });
    if (parent.entry_count() == 1 && !is_root) {
      return bracketed(entry.start, line_end(text(), entry.end), parent.kind == TextNode::Kind::kMap ? "{}" : "[]");
    }
    if (trim(line_before(text(), entry.start)).empty()) return TextDocument::remove(parent, index);
    // The next entry takes its place after the dash.
    return {entry.start, text().find_first_not_of(kWhitespace, next_line_start(text(), entry.end))};
  }

  TextEdit emptied(const TextNode& list, const std::vector<std::string>& comments) const override {
    const std::string next_line = line_at(column_of(text(), list.begin)) + "#";
    return bracketed(list.begin, list.end, "[] #" + join(comments, next_line));
  }

  std::vector<TextEdit> expansions(FunctionRef<bool(const TextNode&)> is_mark) const override {
    std::vector<TextEdit> edits = comment_moves(*this, is_mark);
    for (const TextNode& root : roots()) write_out_aliases(root, edits);
    return edits;
  }

  std::string print(const TextNode& node) const override {
    return (node.entry_count() == 0 ? flow_text(node) : block_entries(node, 0)).append(layout_.newline());
  }

 private:
  std::string line_at(size_t indent) const { return std::string(layout_.newline()).append(indent, ' '); }

  /// Writes the children of `parent`, and leaves the first line without its indent.
  std::string block_entries(const TextNode& parent, size_t indent) const {
    std::vector<std::string> entries;
    entries.reserve(parent.children.size());
    for (const TextNode& child : parent.children) entries.push_back(block_entry(parent.kind, child, indent));
    return join(entries, line_at(indent));
  }

  std::string block_entry(TextNode::Kind parent, const TextNode& entry, size_t indent) const {
    if (entry.is_comment()) return "#" + entry.scalar.text;
    const bool is_item = parent == TextNode::Kind::kList;
    const std::string head = is_item ? "-" : key_text(entry) + ":";
    const size_t inner = is_item ? indent + 2 : layout_.inside(indent);
    if (entry.is_scalar()) return head + " " + tag_before(entry) + block_scalar(entry.scalar, inner, layout_.newline());
    if (entry.entry_count() == 0) return head + " " + flow_text(entry);
    return head + (is_item ? " " : line_at(inner)) + block_entries(entry, inner);
  }

  /// Puts `brackets` in place of a block, on the line of its key if only white space comes between.
  TextEdit bracketed(size_t begin, size_t end, const std::string& brackets) const {
    const std::string_view before = trim_end(std::string_view(text()).substr(0, begin));
    const bool has_comment = line_before(text(), before.size()).find('#') != std::string::npos;
    return has_comment ? TextEdit{begin, end, "  " + brackets} : TextEdit{before.size(), end, " " + brackets};
  }

  void write_out_aliases(const TextNode& node, std::vector<TextEdit>& edits) const {
    if (node.alias) return edits.push_back({node.begin, node.end, flow_text(node)});
    for (const TextNode& child : node.children) write_out_aliases(child, edits);
  }

  YamlLayout layout_;
};

}  // namespace

std::unique_ptr<TextDocument> parse_yaml_document(EditableText file) {
  return std::make_unique<YamlDocument>(std::move(file));
}

}  // namespace inlay::secrets
