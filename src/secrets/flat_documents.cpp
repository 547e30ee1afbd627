#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/item_count.h"
#include "base/strings.h"
#include "formats/ini.h"
#include "secrets/document.h"

// dotenv and INI, as SOPS reads them. Both hold only strings, at one depth.
namespace inlay::secrets {
namespace {

using Type = Scalar::Type;

[[noreturn]] void refuse_depth() {
  throw Error({.summary = "this kind of file cannot hold a value at that depth",
               .hint = "a key is NAME in a dotenv file, and SECTION.NAME in an INI file"});
}

std::string text_of(const Node& value) {
  if (!value.is_scalar()) refuse_depth();
  return value.scalar.type == Type::kBool ? ascii_lower(value.scalar.text) : value.scalar.text;
}

/// What a carriage return before a line feed is. SOPS takes it into the value, and ends its own lines with LF alone.
enum class Returns { kLineEnd, kText };

class DotenvDocument final : public Document {
 public:
  DotenvDocument(SourcePtr parsed, Returns returns) : Document(std::move(parsed)), returns_(returns) {
    Node root{.kind = Node::Kind::kMap, .end = text().size()};
    ItemCount count;
    for (std::string_view rest = without_byte_order_mark(text()); !rest.empty();) {
      count.add(source(), text().size() - rest.size());
      std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      if (returns == Returns::kLineEnd && line.ends_with('\r')) line.remove_suffix(1);
      if (!trim(line).empty()) root.children.push_back(read_line(line));
    }
    mutable_roots().push_back(std::move(root));
  }

  std::unique_ptr<Document> reparse(std::string changed) const override {
    return std::make_unique<DotenvDocument>(changed_source(std::move(changed)), returns_);
  }

  Edit replace(const Node& node, const Node& value, Quotes /*quotes*/) const override {
    return {node.begin, node.end, value.is_comment() ? value.scalar.text : replace_all(text_of(value), "\n", "\\n")};
  }

  std::string entry_text(const Node& /*parent*/, const Node& entry) const override {
    return entry.key + "=" + replace_all(text_of(entry), "\n", "\\n");
  }

  Edit insert(const Node& parent, size_t index, std::string_view entry) const override {
    Edit edit = Document::insert(parent, index, entry);
    if (returns_ == Returns::kText && edit.text.ends_with("\r\n")) edit.text.erase(edit.text.size() - 2, 1);
    return edit;
  }

 private:
  Node read_line(std::string_view line) const {
    const auto start = static_cast<size_t>(line.data() - text().data());
    const bool is_comment = trim_start(line).starts_with('#');
    const size_t sign = line.find(is_comment ? '#' : '=');
    if (sign == std::string_view::npos) {
      throw Error({.summary = "this line of a dotenv file has no =",
                   .where = Range::of(source(), start, start + line.size()),
                   .hint = "write NAME=value on one line, with \\n for a line break"});
    }
    const std::string_view rest = line.substr(sign + 1);
    return {.key = std::string(is_comment ? "" : line.substr(0, sign)),
            .scalar = is_comment ? Scalar{Type::kComment, std::string(rest)}
                                 : Scalar{Type::kString, replace_all(rest, "\\n", "\n")},
            .start = start,
            .begin = start + sign + 1,
            .end = start + line.size()};
  }

  Returns returns_;
};

/// The root holds sections. A comment belongs to the section or the entry after it, and those at the end to the root.
class IniDocument final : public Document {
 public:
  explicit IniDocument(SourcePtr parsed) : Document(std::move(parsed)) {
    Node root{.kind = Node::Kind::kMap, .end = text().size()};
    std::vector<Node> comments;
    for (const formats::IniItem& item : formats::parse_ini(source(), formats::IniDialect::kGo)) {
      Node node{
          .key = item.name, .scalar = {.text = item.value}, .start = item.start, .begin = item.begin, .end = item.end};
      if (item.kind == formats::IniItem::Kind::kComment) {
        node.scalar.type = Type::kComment;
        add_comment(std::move(node), root, comments);
        continue;
      }
      const bool is_section = item.kind == formats::IniItem::Kind::kSection;
      if (is_section || root.children.empty()) {
        root.children.push_back(
            {.kind = Node::Kind::kMap, .key = is_section ? item.name : "DEFAULT", .start = item.start});
      }
      Node& section = root.children.back();
      std::ranges::move(std::exchange(comments, {}), std::back_inserter(section.children));
      section.end = item.end;
      if (!is_section) section.children.push_back(std::move(node));
    }
    std::ranges::move(comments, std::back_inserter(root.children));
    mutable_roots().push_back(std::move(root));
  }

  std::unique_ptr<Document> reparse(std::string changed) const override {
    return parse_ini_document(changed_source(std::move(changed)));
  }

  Edit replace(const Node& node, const Node& value, Quotes /*quotes*/) const override {
    return {node.begin, node.end, value.is_comment() ? value.scalar.text : formats::quote_ini(text_of(value))};
  }

  std::string entry_text(const Node& parent, const Node& entry) const override {
    if (&parent != roots().data()) return entry_line(entry);
    if (entry.kind != Node::Kind::kMap) refuse_depth();
    std::string lines = "[" + entry.key + "]";
    for (const Node& child : entry.children) lines.append(newline_of(text())).append(entry_line(child));
    return lines;
  }

  /// A section goes after a blank line, and before the last comments, which would otherwise become its own.
  Edit insert(const Node& parent, size_t index, std::string_view entry) const override {
    if (&parent != roots().data()) return insert_line(next_line_start(text(), parent.end), entry);
    while (index > 0 && parent.children[index - 1].is_comment()) --index;
    return Document::insert(parent, index, std::string(index > 0 ? newline_of(text()) : "").append(entry));
  }

  Edit remove(const Node& parent, size_t index) const override {
    Edit edit = Document::remove(parent, index);
    const size_t before = line_start(text(), std::max<size_t>(edit.begin, 1) - 1);
    if (line_after(text(), before).empty()) edit.begin = before;
    return edit;
  }

 private:
  static std::string entry_line(const Node& entry) { return entry.key + " = " + formats::quote_ini(text_of(entry)); }

  /// SOPS encrypts comment lines that follow one another as one.
  void add_comment(Node comment, Node& root, std::vector<Node>& waiting) const {
    if (!trim(line_before(text(), comment.start)).empty()) {
      root.children.back().children.push_back(std::move(comment));
    } else if (!waiting.empty() && !waiting.back().scalar.text.starts_with("ENC[") &&
               next_line_start(text(), waiting.back().end) == line_start(text(), comment.start)) {
      Node& first = waiting.back();
      first.scalar.text += text().substr(first.end, comment.end - first.end);
      first.end = comment.end;
    } else {
      waiting.push_back(std::move(comment));
    }
  }
};

}  // namespace

std::unique_ptr<Document> parse_dotenv_document(SourcePtr source) {
  refuse_cr_line_ends(*source);
  const std::string_view text = source->text();
  const bool has_crlf = text.substr(0, text.rfind('\n') + 1).ends_with("\r\n");
  return std::make_unique<DotenvDocument>(std::move(source), has_crlf ? Returns::kLineEnd : Returns::kText);
}

std::unique_ptr<Document> parse_ini_document(SourcePtr source) {
  return std::make_unique<IniDocument>(std::move(source));
}

}  // namespace inlay::secrets
