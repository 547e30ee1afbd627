#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "secrets/document/yaml.h"

namespace inlay::secrets {
namespace {

bool is_block(const TextNode& node) { return !node.is_scalar() && !node.flow && !node.alias; }

class CommentMover {
 public:
  CommentMover(std::string_view text, FunctionRef<bool(const TextNode&)> is_mark) : text_(text), is_mark_(is_mark) {}

  void add_root(const TextNode& root, bool is_first) {
    if (!is_block(root)) return;
    add_block(root);
    const auto first = std::ranges::find(root.children, false, &TextNode::is_comment);
    if (first == root.children.end()) return;
    end_gap(text_.size(), column_of(text_, first->start), nullptr);
    if (is_first || std::any_of(root.children.begin(), first, is_mark_)) part_from_dashes(first->start);
  }

  /// A comment after the last `...` is in no document, and would stay plain.
  void add_end(const TextNode& last_root) {
    const size_t marker = text_.find("\n...", std::max<size_t>(last_root.end, 1) - 1);
    const size_t comment = text_.find('#', marker);
    if (comment != std::string::npos) edits_.push_back({marker + 1, comment});
  }

  std::vector<TextEdit> take() { return std::move(edits_); }

 private:
  /// The last entry that is no block, after which a gap of comments and blank lines may start.
  struct Before {
    const TextNode* entry;
    const TextNode* parent;
  };

  /// A line of a gap. A blank one has no column.
  struct Line {
    size_t start;
    std::optional<size_t> column;

    bool has_comment() const { return column.has_value(); }
  };

  using LineIterator = std::vector<Line>::const_iterator;

  /// SOPS gives the comments right under a `---` to the document before, or to the first entry, if a blank line or a
  /// CRLF follows them. A blank line above them prevents that.
  void part_from_dashes(size_t first_entry) {
    const size_t dashes = text_.rfind("\n---", first_entry);
    const size_t below = dashes == std::string::npos ? first_entry : next_line_start(text_, dashes + 1);
    const std::string_view comments = text_.substr(0, first_entry).substr(std::min(below, first_entry));
    if (!trim(line_after(comments, 0)).starts_with('#')) return;
    const bool is_parted =
        newline_of(text_) != "\n" || replace_all(comments, " ", "").find("\n\n") != std::string::npos;
    if (is_parted) edits_.push_back({below, below, std::string(newline_of(text_))});
  }

  void add_block(const TextNode& block) {
    auto comment = block.children.begin();
    for (auto entry = block.children.begin(); entry != block.children.end(); ++entry) {
      if (entry->is_comment()) continue;
      const bool has_comments = comment != entry || has_comment_in_gap(entry->start);
      end_gap(entry->start, column_of(text_, entry->start), &block);
      // An item that is left empty would hand its comments on to the next key.
      if (has_comments && block.kind == TextNode::Kind::kList && entry->begin == entry->end) {
        edits_.push_back({entry->end, entry->end, " null"});
      }
      for (; comment != entry; ++comment) {
        if (must_be_lifted(*comment, *entry, block)) lift(*comment, *entry);
      }
      ++comment;
      if (is_block(*entry)) {
        add_block(*entry);
      } else {
        lift_inner_comments(*entry, *entry);
        before_ = {&*entry, &block};
      }
    }
  }

  /// `comment` comes before `entry` in the tree, wherever it is written.
  bool must_be_lifted(const TextNode& comment, const TextNode& entry, const TextNode& block) const {
    if (comment.begin < entry.start) return false;
    if (is_block(entry)) return is_mark_(comment) && text_[entry.begin] == '&';
    if (comment.begin < entry.end || entry.begin == entry.end) return true;
    if (entry.is_scalar() || entry.alias) return entry.alias && is_mark_(comment);
    if (is_mark_(comment) || line_end(text_, entry.begin) < entry.end || block.kind == TextNode::Kind::kList)
      return true;
    return entry.entry_count() == 0 && !is_followed_by_bare_entry(entry, block);
  }

  /// SOPS prints the comment after empty brackets with whatever follows them. That loses the comment or breaks the
  /// output, unless a key of the same map follows and has no comment of its own.
  bool is_followed_by_bare_entry(const TextNode& entry, const TextNode& block) const {
    if (&entry == &block.children.back()) return false;
    const TextNode& next = *(&entry + 1);
    return !next.is_comment() &&
           !(next.flow && text_.substr(next.begin, next.end - next.begin).find('#') != std::string::npos);
  }

  /// Moves `comment` to a line of its own above `entry`.
  void lift(const TextNode& comment, const TextNode& entry) {
    edits_.push_back(
        {entry.start, entry.start,
         fmt::format("#{}{}{:{}}", comment.scalar.text, newline_of(text_), "", column_of(text_, entry.start))});
    const std::string_view before = line_before(text_, comment.begin);
    const size_t line = comment.begin - before.size();
    edits_.push_back(trim(before).empty() ? TextEdit{line, next_line_start(text_, comment.begin)}
                                          : TextEdit{line + trim_end(before).size(), comment.end});
  }

  void lift_inner_comments(const TextNode& node, const TextNode& entry) {
    for (const TextNode& child : node.children)
      child.is_comment() ? lift(child, entry) : lift_inner_comments(child, entry);
  }

  std::vector<Line> gap_after(const TextNode& entry, size_t limit) const {
    std::vector<Line> lines;
    for (size_t at = next_line_start(text_, entry.end); at < limit; at = next_line_start(text_, at)) {
      const std::string_view line = line_after(text_, at);
      const std::string_view content = trim_start(line);
      if (!content.empty() && content[0] != '#') break;
      lines.push_back({at, content.empty() ? std::nullopt : std::optional(line.size() - content.size())});
    }
    return lines;
  }

  bool has_comment_in_gap(size_t limit) const {
    return before_ && std::ranges::any_of(gap_after(*before_->entry, limit), &Line::has_comment);
  }

  /// A mark that ends a block must not come to stand above the next entry, at `column`. So the lines up to the last
  /// such mark become one run at `inner`. Gives the line after them.
  LineIterator keep_marks_inside(LineIterator first, LineIterator end, size_t inner, size_t column) {
    const auto is_inner_mark = [&](const Line& line) {
      if (line.column.value_or(0) <= column) return false;
      return is_mark_({.scalar = Scalar{.text = std::string(line_after(text_, line.start + *line.column + 1))}});
    };
    const auto last = std::find_if(std::reverse_iterator(end), std::reverse_iterator(first), is_inner_mark).base();
    for (; first != last; ++first) {
      edits_.push_back(first->column ? TextEdit{first->start, first->start + *first->column, std::string(inner, ' ')}
                                     : TextEdit{first->start, next_line_start(text_, first->start)});
    }
    return last;
  }

  /// A gap is safe with one run of comments as deep as the entry above it, and then only some at the `column` of the
  /// entry below, which is in `parent`. Inside one block, comments that are all at one column are safe too.
  void end_gap(size_t limit, size_t column, const TextNode* parent) {
    const std::optional<Before> before = std::exchange(before_, std::nullopt);
    if (!before) return;
    const std::vector<Line> lines = gap_after(*before->entry, limit);
    auto rest = std::ranges::find_if(lines, &Line::has_comment);
    if (rest == lines.end()) return;
    const size_t inner = column_of(text_, before->entry->start);
    const bool is_list = before->parent->kind == TextNode::Kind::kList;
    const bool ends_block = before->parent != parent && (is_list || inner > column);
    const auto is_like_first = [&](const Line& line) { return !line.column || line.column == rest->column; };
    if (!ends_block && std::ranges::all_of(lines, is_like_first)) return;

    // After a list that is not indented, a comment with a blank line below it would count as the list's own.
    if (ends_block && inner == column && rest == lines.begin() && !std::ranges::all_of(lines, &Line::has_comment)) {
      edits_.push_back({rest->start, rest->start, std::string(newline_of(text_))});
    }
    // SOPS misplaces the comments that end a list whose last item is empty or in brackets.
    const bool keeps_comments = !is_list || (before->entry->is_scalar() && before->entry->begin < before->entry->end);
    if (ends_block) rest = keep_marks_inside(rest, lines.end(), inner, column);
    while (rest != lines.end() && rest->column == inner && keeps_comments) ++rest;
    for (; rest != lines.end(); ++rest) {
      if (rest->column.value_or(column) != column)
        edits_.push_back({rest->start, rest->start + *rest->column, std::string(column, ' ')});
    }
  }

  std::string_view text_;
  FunctionRef<bool(const TextNode&)> is_mark_;
  std::optional<Before> before_;
  std::vector<TextEdit> edits_;
};

}  // namespace

std::vector<TextEdit> comment_moves(const TextDocument& yaml, FunctionRef<bool(const TextNode&)> is_mark) {
  if (yaml.text().find('#') == std::string::npos) return {};
  CommentMover mover(yaml.text(), is_mark);
  for (const TextNode& root : yaml.roots()) mover.add_root(root, &root == yaml.roots().data());
  mover.add_end(yaml.roots().back());
  return mover.take();
}

bool has_comments_that_need_lf(std::string_view yaml) {
  if (newline_of(yaml) == "\n") return false;
  bool is_in_block = false;
  for (const std::string_view line : split(yaml, "\n")) {
    const std::string_view content = trim(line);
    if (content.starts_with('#') && (is_in_block || line[0] != '#')) return true;
    if (!content.empty() && content[0] != '#')
      is_in_block = line[0] == ' ' || line.starts_with("- ") || content.ends_with(':');
  }
  return false;
}

}  // namespace inlay::secrets
