#include <algorithm>
#include <utility>

#include "base/budget.h"
#include "base/error.h"
#include "base/strings.h"
#include "formats/dotenv.h"
#include "secrets/document.h"

namespace inlay::secrets {
namespace {

using Type = Scalar::Type;

/// dotenv as `-env-from` and `-data` read a file that is not SOPS's. It leaves comments out.
class PlainDotenvDocument final : public Document {
 public:
  explicit PlainDotenvDocument(SourcePtr parsed) : Document(std::move(parsed)) {
    Node root{.kind = Node::Kind::kMap, .end = text().size()};
    for (formats::WrittenAssignment& each :
         formats::parse_dotenv_as_written(source(), formats::DotenvDialect::kCommon)) {
      Node& entry = root.children.emplace_back();
      entry.key = std::move(each.name);
      entry.scalar.text = std::move(each.value);
      entry.start = each.where.begin;
      entry.begin = each.begin;
      entry.end = each.end;
    }
    mutable_roots().push_back(std::move(root));
  }

  std::unique_ptr<Document> reparse(std::string changed) const override {
    return std::make_unique<PlainDotenvDocument>(changed_source(std::move(changed)));
  }

  Edit replace(const Node& node, const Node& value, Quotes /*quotes*/) const override {
    const bool touches_comment = line_after(text(), node.end).starts_with('#');
    return {node.begin, node.end, formats::quote_dotenv(flat_text(value)) + (touches_comment ? " " : "")};
  }

  std::string entry_text(const Node& /*parent*/, const Node& entry) const override {
    return entry.key + "=" + formats::quote_dotenv(flat_text(entry));
  }
};

/// What SOPS takes for text, whereas an editor that saved its file later meant otherwise.
struct Leftovers {
  /// Of a plaintext with CRLF. SOPS ends its own lines with LF alone.
  bool returns_are_text;
  /// Of one with a byte-order mark, before which a first comment with a `=` was none.
  bool mark_starts_entry;
};

/// dotenv as SOPS reads it. A draft has one form more, for the values that SOPS cannot print.
class SopsDotenvDocument final : public Document {
 public:
  SopsDotenvDocument(SourcePtr parsed, Dialect dialect, Leftovers leftovers)
      : Document(std::move(parsed)), dialect_(dialect), leftovers_(leftovers) {
    Node root{.kind = Node::Kind::kMap, .end = text().size()};
    ItemCount count;
    for (std::string_view rest = without_byte_order_mark(text()); !rest.empty();) {
      count.add(source(), text().size() - rest.size());
      std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      if (!leftovers.returns_are_text && line.ends_with('\r')) line.remove_suffix(1);
      if (!trim(line).empty()) root.children.push_back(read_line(line));
    }
    mutable_roots().push_back(std::move(root));
  }

  std::unique_ptr<Document> reparse(std::string changed) const override {
    return reparse_as(std::move(changed), dialect_);
  }

  std::unique_ptr<Document> reparse_as(std::string changed, Dialect dialect) const override {
    return std::make_unique<SopsDotenvDocument>(changed_source(std::move(changed)), dialect, leftovers_);
  }

  Edit replace(const Node& node, const Node& value, Quotes /*quotes*/) const override {
    return {node.begin, node.end, value.is_comment() ? value.scalar.text : written(value)};
  }

  std::string entry_text(const Node& /*parent*/, const Node& entry) const override {
    return entry.key + "=" + written(entry);
  }

  Edit insert(const Node& parent, size_t index, std::string_view entry) const override {
    Edit edit = Document::insert(parent, index, entry);
    if (leftovers_.returns_are_text && edit.text.ends_with("\r\n")) edit.text.erase(edit.text.size() - 2, 1);
    return edit;
  }

 private:
  static std::string written(const Node& value) {
    const std::string bytes = flat_text(value);
    if (bytes.find("\\n") == std::string::npos) return replace_all(bytes, "\n", "\\n");
    return formats::quote_dotenv(bytes).append(formats::kLiteralComment);
  }

  /// To SOPS, a line with anything before its `#` is an entry.
  static bool is_comment_line(std::string_view line) {
    const std::string_view content = trim_start(line);
    if (!content.starts_with('#')) return false;
    return content.size() == line.size() || content.starts_with("#ENC[") || content.find('=') == std::string::npos;
  }

  Node read_line(std::string_view line) const {
    const auto start = static_cast<size_t>(line.data() - text().data());
    const bool follows_mark = start == kByteOrderMark.size() && text().starts_with(kByteOrderMark);
    const bool is_comment = is_comment_line(line) && !(leftovers_.mark_starts_entry && follows_mark);
    const size_t sign = line.find(is_comment ? '#' : '=');
    if (sign == std::string_view::npos) {
      throw Error({.summary = "this line of a dotenv file has no =",
                   .where = Range::of(source(), start, start + line.size()),
                   .hint = "write NAME=value on one line, with \\n for a line break"});
    }
    Node node{.start = start, .begin = start + sign + 1, .end = start + line.size()};
    const std::string_view rest = line.substr(sign + 1);
    if (is_comment) {
      node.scalar = {Type::kComment, std::string(rest)};
      return node;
    }
    node.key = line.substr(0, sign);
    const auto literal = dialect_ == Dialect::kDraft ? formats::literal_dotenv_value(rest) : std::nullopt;
    node.scalar.text = literal ? *literal : replace_all(rest, "\\n", "\n");
    return node;
  }

  Dialect dialect_;
  Leftovers leftovers_;
};

}  // namespace

std::unique_ptr<Document> parse_dotenv_document(SourcePtr source, Dialect dialect) {
  refuse_cr_line_ends(*source);
  if (dialect == Dialect::kPlain) return std::make_unique<PlainDotenvDocument>(std::move(source));
  const std::string_view text = source->text();
  const bool has_crlf = text.substr(0, text.rfind('\n') + 1).ends_with("\r\n");
  const std::string_view first = without_byte_order_mark(line_after(text, 0));
  const bool may_be_entry = text.starts_with(kByteOrderMark) && first.find('=') != std::string::npos;
  const Leftovers leftovers{!has_crlf, may_be_entry && !first.starts_with("#ENC[")};
  return std::make_unique<SopsDotenvDocument>(std::move(source), dialect, leftovers);
}

}  // namespace inlay::secrets
