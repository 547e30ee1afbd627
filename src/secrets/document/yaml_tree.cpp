#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/yaml.h"
#include "secrets/document/yaml.h"

namespace inlay::secrets {
namespace {

using formats::YamlNode;

Scalar scalar_of(const YamlNode& node) {
  if (node.tag.empty() && node.style == YamlNode::Style::kPlain) return resolve_plain(node.text);
  if (!node.tag.starts_with(formats::kYamlTagPrefix)) return {ScalarType::kString, node.text};
  const std::string type = node.tag.substr(formats::kYamlTagPrefix.size());
  if (type == "str") return {ScalarType::kString, node.text};
  if (type != "binary") {
    Scalar scalar = resolve_plain(node.text);
    if (type == "float" && scalar.type == ScalarType::kInt) scalar.type = ScalarType::kFloat;
    return scalar;
  }
  std::optional<std::string> bytes = crypto::from_base64(node.text);
  if (!bytes)
    throw Error({.summary = "a !!binary value is not base64",
                 .where = node.where,
                 .hint = "correct the value, or take the tag out"});
  return {ScalarType::kString, *std::move(bytes)};
}

TextNode::Kind kind_of(const YamlNode& node) {
  if (node.is_scalar()) return TextNode::Kind::kScalar;
  return node.is_mapping() ? TextNode::Kind::kMap : TextNode::Kind::kList;
}

void set_key(TextNode& entry, const YamlNode& key) {
  const YamlNode& named = key.resolved();
  entry.key = named.text;
  entry.typed_key = !named.is_scalar() || scalar_of(named).type != ScalarType::kString;
}

/// Copies the values of a node without their places, for an alias that stands for it.
TextNode copy_of(const YamlNode& written) {
  const YamlNode& node = written.resolved();
  TextNode copy{.kind = kind_of(node)};
  if (node.is_scalar()) copy.scalar = scalar_of(node);
  if (node.is_sequence()) std::ranges::transform(node.children, std::back_inserter(copy.children), copy_of);
  for (size_t pair = 0; node.is_mapping() && pair < node.pair_count(); ++pair) {
    set_key(copy.children.emplace_back(copy_of(node.value(pair))), node.key(pair));
  }
  return copy;
}

/// libyaml drops comments, so they are found in the gaps between its nodes.
class TreeReader {
 public:
  explicit TreeReader(std::string_view text) : text_(text) {}

  TextNode root(const YamlNode* document) {
    TextNode root{.kind = TextNode::Kind::kMap};
    std::vector<TextNode> comments;
    if (document != nullptr) {
      take_comments_before(document->where.begin, comments);
      root = read(*document, false);
      if (root.scalar.type == ScalarType::kNull && root.begin == root.end) root = empty_root();
    }
    take_comments_before(next_token(cursor_), root.children);
    root.children.insert(root.children.begin(), comments.begin(), comments.end());
    return root;
  }

 private:
  /// libyaml places an empty document at the next one's start.
  TextNode empty_root() const { return {.kind = TextNode::Kind::kMap, .begin = cursor_, .end = cursor_}; }

  size_t next_token(size_t offset) const {
    while ((offset = text_.find_first_not_of(kWhitespace, offset)) != std::string::npos && text_[offset] == '#') {
      offset = next_line_start(text_, offset);
    }
    return std::min(offset, text_.size());
  }

  void take_comment(size_t mark, std::vector<TextNode>& into) {
    cursor_ = line_end(text_, mark);
    into.push_back({.scalar = {ScalarType::kComment, std::string(text_.substr(mark + 1, cursor_ - mark - 1))},
                    .start = mark,
                    .begin = mark,
                    .end = cursor_});
  }

  void take_comments_before(size_t limit, std::vector<TextNode>& into) {
    const std::string_view gap = text_.substr(0, limit);
    for (size_t mark = gap.find('#', cursor_); mark != std::string::npos; mark = gap.find('#', cursor_))
      take_comment(mark, into);
    cursor_ = std::max(cursor_, limit);
  }

  /// Takes the comment that ends the line, if only `skipped` characters come before it and it starts before `limit`.
  void take_line_comment(std::string_view skipped, size_t limit, std::vector<TextNode>& into) {
    const size_t mark = text_.find_first_not_of(skipped, cursor_);
    if (mark < limit && text_[mark] == '#') take_comment(mark, into);
  }

  /// Comments after the last entry stay with a collection while they are as deep as it is, and what follows is not.
  void take_foot_comments(size_t column, std::vector<TextNode>& into) {
    const size_t next = next_token(cursor_);
    if (column == 0 || (next < text_.size() && column_of(text_, next) >= column)) return;
    const std::string_view gap = text_.substr(0, next);
    for (size_t mark = gap.find('#', cursor_); mark != std::string::npos && column_of(text_, mark) >= column;) {
      take_comment(mark, into);
      mark = gap.find('#', cursor_);
    }
  }

  size_t dash_from(size_t offset) const {
    while ((offset = next_token(offset)) < text_.size() && text_[offset] != '-') {
      offset = std::min(text_.find_first_of(kWhitespace, offset), text_.size());
    }
    return offset;
  }

  /// A block scalar ends with its last line of content, unless a `+` makes the blank lines after it content too.
  size_t end_of_scalar(const YamlNode& node) const {
    if (node.style != YamlNode::Style::kLiteral && node.style != YamlNode::Style::kFolded) return node.where.end;
    const std::string_view written = text_.substr(0, node.where.end);
    const size_t last = node.text.ends_with("\n\n") ? written.rfind('\n') : trim_end(written).size();
    return line_end(text_, line_start(text_, last));
  }

  void read_entry(const YamlNode* key, const YamlNode& value, TextNode& parent) {
    size_t start = key != nullptr ? key->where.begin : value.where.begin;
    if (key == nullptr && !parent.flow) start = dash_from(std::max(cursor_, parent.begin));
    take_comments_before(start, parent.children);
    if (key != nullptr || !parent.flow) cursor_ = key != nullptr ? key->where.end : start + 1;
    const bool is_collection = !value.is_scalar() && !value.is_alias();
    const bool is_block = is_collection && value.style != YamlNode::Style::kFlow;
    // After a dash, a comment goes with the first entry of the block that follows.
    if (key != nullptr || !is_block) take_line_comment(": \t", value.where.begin, parent.children);
    if (!is_block) take_comments_before(value.where.begin, parent.children);

    if (value.style == YamlNode::Style::kLiteral || value.style == YamlNode::Style::kFolded) {
      const std::string_view comment =
          trim_start(header_comment(line_after(without_properties(value.where.text()), 0)));
      if (!comment.empty()) take_comment(static_cast<size_t>(comment.data() - text_.data()), parent.children);
    }

    TextNode entry = read(value, parent.flow);
    entry.start = start;
    if (key != nullptr) set_key(entry, *key);
    const size_t before = parent.children.size();
    if (!is_block) take_line_comment(", \t", text_.size(), parent.children);
    if (parent.children.size() > before) parent.children.back().after_brackets = is_collection && key != nullptr;
    parent.children.push_back(std::move(entry));
  }

  void finish_block(TextNode& block) {
    const size_t column = column_of(text_, block.children.back().start);
    take_foot_comments(column, block.children);
    block.end = block.children.back().end;
    for (TextNode& child : block.children) {
      child.among_items = block.kind == TextNode::Kind::kList && child.is_comment() &&
                          line_before(text_, child.begin) == std::string(column, ' ');
    }
  }

  TextNode read(const YamlNode& node, bool in_flow) {
    TextNode result = node.is_alias() || node.is_scalar() ? copy_of(node) : TextNode{.kind = kind_of(node)};
    result.start = result.begin = node.where.begin;
    result.end = node.is_scalar() ? end_of_scalar(node) : node.where.end;
    result.flow = in_flow || node.style == YamlNode::Style::kFlow;
    result.alias = node.is_alias();
    if (node.is_alias() || node.is_scalar()) {
      cursor_ = std::max(cursor_, result.end);
      return result;
    }

    result.children.reserve(node.is_mapping() ? node.pair_count() : node.children.size());
    for (size_t i = 0; i < node.children.size(); i += node.is_mapping() ? 2 : 1) {
      read_entry(node.is_mapping() ? &node.children[i] : nullptr, node.children[node.is_mapping() ? i + 1 : i], result);
    }
    result.flow ? take_comments_before(result.end, result.children) : finish_block(result);
    return result;
  }

  std::string_view text_;
  /// Every comment before this offset has its place in the tree.
  size_t cursor_ = 0;
};

}  // namespace

std::vector<TextNode> read_yaml_tree(const SourcePtr& source) {
  TreeReader reader(source->text());
  std::vector<TextNode> roots;
  for (const YamlNode& document : formats::parse_yaml(source)) roots.push_back(reader.root(&document));
  if (roots.empty()) roots.push_back(reader.root(nullptr));
  return roots;
}

std::string_view without_properties(std::string_view written) {
  while (written.starts_with('&') || written.starts_with('!')) {
    written = trim_start(written.substr(std::min(written.find_first_of(kWhitespace), written.size())));
  }
  return written;
}

}  // namespace inlay::secrets
