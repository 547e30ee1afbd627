#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "secrets/document.h"
#include "secrets/yaml_comments.h"
#include "secrets/yaml_text.h"
#include "secrets/yaml_tree.h"

namespace inlay::secrets {
namespace {

std::string tag_before(const Node& node) { return node.tag.empty() ? "" : std::string(node.tag) + " "; }

std::string key_text(const Node& entry) {
  if (entry.key == "<<" || entry.typed_key) return entry.key;
  const bool has_bracket = entry.key.find_first_of(",[]{}") != std::string::npos;
  return one_line_scalar({Scalar::Type::kString, entry.key}, has_bracket ? Quoting::kDouble : Quoting::kAsNeeded);
}

/// Fit to stand inside brackets.
std::string flow_text(const Node& node) {
  if (node.is_scalar()) {
    const bool is_word = node.scalar.text.find_first_of(",[]{}:?") == std::string::npos;
    return tag_before(node) + one_line_scalar(node.scalar, is_word ? Quoting::kAsNeeded : Quoting::kDouble);
  }
  const bool is_map = node.kind == Node::Kind::kMap;
  std::vector<std::string> parts;
  for (const Node& child : node.children) {
    if (!child.is_comment()) parts.push_back((is_map ? key_text(child) + ": " : "") + flow_text(child));
  }
  return is_map ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]";
}

bool is_block_scalar(std::string_view content) { return content.starts_with('|') || content.starts_with('>'); }

class YamlDocument final : public Document {
 public:
  explicit YamlDocument(SourcePtr parsed) : Document(std::move(parsed)), layout_(text()) {
    mutable_roots() = read_yaml_tree(source());
  }

  std::unique_ptr<Document> reparse(std::string changed) const override {
    return parse_yaml_document(changed_source(std::move(changed)));
  }

  Edit replace(const Node& node, const Node& value, Quotes quotes) const override {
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

  std::string entry_text(const Node& parent, const Node& entry) const override {
    if (parent.flow) return (parent.kind == Node::Kind::kMap ? key_text(entry) + ": " : "") + flow_text(entry);
    const auto sibling = std::ranges::find(parent.children, false, &Node::is_comment);
    std::string_view before = sibling == parent.children.end() ? "" : line_before(text(), sibling->start);
    // A long key is written after a question mark.
    if (trim_end(before).ends_with('?')) before = before.substr(0, before.rfind('?'));
    const size_t indent = before.size();
    return std::string(indent, ' ') + block_entry(parent.kind, entry, indent);
  }

  Edit remove(const Node& parent, size_t index) const override {
    const Node& entry = parent.children[index];
    if (parent.flow) return Document::remove(parent, index);
    const bool is_root = std::ranges::any_of(roots(), [&](const Node& root) { return &root == &parent; });
    if (parent.entry_count() == 1 && !is_root) {
      return bracketed(entry.start, line_end(text(), entry.end), parent.kind == Node::Kind::kMap ? "{}" : "[]");
    }
    if (trim(line_before(text(), entry.start)).empty()) return Document::remove(parent, index);
    // The next entry takes its place after the dash.
    return {entry.start, text().find_first_not_of(kWhitespace, next_line_start(text(), entry.end))};
  }

  Edit emptied(const Node& list, const std::vector<std::string>& comments) const override {
    const std::string next_line = line_at(column_of(text(), list.begin)) + "#";
    return bracketed(list.begin, list.end, "[] #" + join(comments, next_line));
  }

  std::vector<Edit> expansions(FunctionRef<bool(const Node&)> is_mark) const override {
    std::vector<Edit> edits = comment_moves(*this, is_mark);
    for (const Node& root : roots()) write_out_aliases(root, edits);
    return edits;
  }

  std::string print(const Node& node) const override {
    return (node.entry_count() == 0 ? flow_text(node) : block_entries(node, 0)).append(layout_.newline());
  }

 private:
  std::string line_at(size_t indent) const { return std::string(layout_.newline()).append(indent, ' '); }

  /// The first line is not indented.
  std::string block_entries(const Node& parent, size_t indent) const {
    std::vector<std::string> entries;
    entries.reserve(parent.children.size());
    for (const Node& child : parent.children) entries.push_back(block_entry(parent.kind, child, indent));
    return join(entries, line_at(indent));
  }

  std::string block_entry(Node::Kind parent, const Node& entry, size_t indent) const {
    if (entry.is_comment()) return "#" + entry.scalar.text;
    const bool is_item = parent == Node::Kind::kList;
    const std::string head = is_item ? "-" : key_text(entry) + ":";
    const size_t inner = is_item ? indent + 2 : layout_.inside(indent);
    if (entry.is_scalar()) return head + " " + tag_before(entry) + block_scalar(entry.scalar, inner, layout_.newline());
    if (entry.entry_count() == 0) return head + " " + flow_text(entry);
    return head + (is_item ? " " : line_at(inner)) + block_entries(entry, inner);
  }

  /// `brackets` in place of a block, on the line of its key if only white space comes between.
  Edit bracketed(size_t begin, size_t end, const std::string& brackets) const {
    const std::string_view before = trim_end(std::string_view(text()).substr(0, begin));
    const bool has_comment = line_before(text(), before.size()).find('#') != std::string::npos;
    return has_comment ? Edit{begin, end, "  " + brackets} : Edit{before.size(), end, " " + brackets};
  }

  void write_out_aliases(const Node& node, std::vector<Edit>& edits) const {
    if (node.alias) return edits.push_back({node.begin, node.end, flow_text(node)});
    for (const Node& child : node.children) write_out_aliases(child, edits);
  }

  YamlLayout layout_;
};

}  // namespace

std::unique_ptr<Document> parse_yaml_document(SourcePtr source) {
  return std::make_unique<YamlDocument>(std::move(source));
}

}  // namespace inlay::secrets
