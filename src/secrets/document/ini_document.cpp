#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "formats/ini.h"
#include "secrets/document/document.h"

namespace inlay::secrets {
namespace {

using formats::IniDialect;
using formats::IniItem;

/// The root holds sections. As in SOPS, the comments above a section or an entry are one, which comes first in that
/// section or follows that entry. Those at the end belong to the root.
class IniDocument final : public TextDocument {
 public:
  IniDocument(EditableText parsed, DocumentDialect dialect)
      : TextDocument(std::move(parsed), FileSyntax::kIni, dialect) {
    TextNode root{.kind = TextNode::Kind::kMap, .end = text().size()};
    std::vector<TextNode> comments;
    for (const IniItem& item :
         formats::parse_ini(source(), dialect == DocumentDialect::kSops ? IniDialect::kGo : IniDialect::kCommon)) {
      TextNode node{.key = item.name, .start = item.start, .begin = item.begin, .end = item.end};
      node.scalar.text = item.value;
      if (item.kind == IniItem::Kind::kComment) {
        node.scalar.type = ScalarType::kComment;
        if (!joins_section_name(node, root)) add_comment(std::move(node), root, comments);
        continue;
      }
      const bool is_section = item.kind == IniItem::Kind::kSection;
      if (is_section || root.children.empty()) {
        root.children.push_back({.kind = TextNode::Kind::kMap,
                                 .key = is_section ? item.name : "DEFAULT",
                                 .start = item.start,
                                 .begin = item.start,
                                 .section = true});
      }
      TextNode& section = root.children.back();
      section.end = item.end;
      if (!is_section) section.children.push_back(std::move(node));
      std::ranges::move(std::exchange(comments, {}), std::back_inserter(section.children));
    }
    std::ranges::move(comments, std::back_inserter(root.children));
    mutable_roots().push_back(std::move(root));
  }

  std::optional<std::string> respelled(const TextNode& node, const Scalar& value) const override {
    if (dialect() != DocumentDialect::kSops) return formats::quote_ini(value.text, IniDialect::kGo);
    const std::string_view after = line_after(text(), node.end);
    // Without a fence, a comment that touches the value would be read as part of it.
    const bool touches_comment = after.starts_with('#') || after.starts_with(';');
    return touches_comment ? formats::fence_ini(value.text) : formats::quote_ini(value.text, IniDialect::kCommon);
  }

  TextEdit replace(const TextNode& node, const TextNode& value, Quotes /*quotes*/) const override {
    if (value.is_comment()) return {node.begin, node.end, comment_lines(value.scalar.text)};
    const std::string_view after = line_after(text(), node.end);
    const bool needs_space = dialect() != DocumentDialect::kSops && node.begin == node.end && !trim(after).empty();
    return {node.begin, node.end, written(value) + (needs_space ? " " : "")};
  }

  std::string entry_text(const TextNode& parent, const TextNode& entry) const override {
    if (&parent != roots().data()) return entry_line(entry);
    if (entry.kind != TextNode::Kind::kMap) refuse_flat_depth();
    std::string lines = "[" + entry.key + "]";
    for (const TextNode& child : entry.children) lines.append(newline_of(text())).append(entry_line(child));
    return lines;
  }

  /// A section goes after a blank line, and before the last comments, which would otherwise become its own.
  TextEdit insert(const TextNode& parent, size_t index, std::string_view entry) const override {
    if (&parent != roots().data()) return insert_line(next_line_start(text(), parent.end), entry);
    while (index > 0 && parent.children[index - 1].is_comment()) --index;
    return TextDocument::insert(parent, index, std::string(index > 0 ? newline_of(text()) : "").append(entry));
  }

  TextEdit remove(const TextNode& parent, size_t index) const override {
    TextEdit edit = TextDocument::remove(parent, index);
    const size_t before = line_start(text(), std::max<size_t>(edit.begin, 1) - 1);
    if (&parent == roots().data() && line_after(text(), before).empty()) edit.begin = before;
    return edit;
  }

  /// SOPS keeps one comment for each entry, and would take a section's name to end at the `]` of an encrypted one.
  std::vector<TextEdit> expansions(FunctionRef<bool(const TextNode&)> /*is_mark*/) const override {
    std::vector<TextEdit> edits;
    for (const TextNode& section : roots().front().children) {
      const TextNode* owner = &section;
      bool has_comment = false;
      for (const TextNode& child : section.children) {
        if (!child.is_comment()) owner = &child;
        if (child.is_comment() && child.start > owner->start && (has_comment || owner == &section)) {
          const size_t line = line_start(text(), owner->start);
          edits.push_back(insert_line(line, std::string(line_before(text(), owner->start))
                                                .append(text().substr(child.start, child.end - child.start))));
          edits.push_back({trim_end(std::string_view(text()).substr(0, child.start), " \t").size(), child.end});
        }
        has_comment = child.is_comment();
      }
    }
    return edits;
  }

 private:
  /// Few programs know go-ini's backticks and triple quotes, so a plain file has them only where it must.
  std::string written(const TextNode& value) const {
    std::string bytes = flat_text(value);
    if (dialect() == DocumentDialect::kPlain && formats::is_bare_ini(bytes)) return bytes;
    return formats::quote_ini(bytes, IniDialect::kCommon);
  }

  std::string entry_line(const TextNode& entry) const { return entry.key + " = " + written(entry); }

  /// Undoes `join_comments`.
  std::string comment_lines(std::string_view comment) const {
    std::vector<std::string_view> lines = split(comment, "\n");
    for (std::string_view& line : lines) line = trim_end(line);
    return join(lines, newline_of(text()));
  }

  /// An empty line between two comments gets a space, since SOPS fails on a comment with an empty line in it.
  void join_comments(TextNode& first, const TextNode& next) const {
    std::string& joined = first.scalar.text;
    if (joined.empty()) joined = " ";
    const size_t begin = next_line_start(text(), first.end);
    for (const std::string_view line : split(std::string_view(text()).substr(begin, next.end - begin), "\n")) {
      joined.append("\n").append(trim(line).empty() ? " " : trim_end(line));
    }
    first.end = next.end;
  }

  /// SOPS takes all up to the last `]` for a section's name, so its files have names such as `db] ; see [x`.
  bool joins_section_name(const TextNode& comment, TextNode& root) const {
    if (dialect() != DocumentDialect::kDraft || root.children.empty() || !comment.scalar.text.ends_with(']'))
      return false;
    TextNode& section = root.children.back();
    if (text()[section.start] != '[' || line_start(text(), comment.start) > section.start) return false;
    section.key = text().substr(section.start + 1, comment.end - section.start - 2);
    section.end = comment.end;
    return true;
  }

  void add_comment(TextNode comment, TextNode& root, std::vector<TextNode>& waiting) const {
    const auto is_encrypted = [](const TextNode& node) { return node.scalar.text.starts_with("ENC["); };
    if (!trim(line_before(text(), comment.start)).empty()) {
      root.children.back().children.push_back(std::move(comment));
    } else if (!waiting.empty() && !is_encrypted(waiting.back()) && !is_encrypted(comment)) {
      join_comments(waiting.back(), comment);
    } else {
      waiting.push_back(std::move(comment));
    }
  }
};

}  // namespace

std::unique_ptr<TextDocument> parse_ini_document(EditableText file, DocumentDialect dialect) {
  return std::make_unique<IniDocument>(std::move(file), dialect);
}

}  // namespace inlay::secrets
