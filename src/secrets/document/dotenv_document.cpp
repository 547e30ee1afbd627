#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "formats/dotenv.h"
#include "secrets/document/document.h"

namespace inlay::secrets {
namespace {

/// dotenv as `-env-from` and `-data` read a file that is not SOPS's. It leaves comments out.
class PlainDotenvDocument final : public TextDocument {
 public:
  explicit PlainDotenvDocument(EditableText parsed) : TextDocument(std::move(parsed), FileSyntax::kDotenv) {
    TextNode root{.kind = TextNode::Kind::kMap, .end = text().size()};
    for (formats::WrittenVariable& each : formats::parse_dotenv_as_written(source(), formats::DotenvDialect::kCommon)) {
      root.children.push_back({.key = std::move(each.name),
                               .scalar = Scalar{.text = std::move(each.value)},
                               .start = each.where.begin,
                               .begin = each.begin,
                               .end = each.end});
    }
    mutable_roots().push_back(std::move(root));
  }

  TextEdit replace(const TextNode& node, const TextNode& value, Quotes /*quotes*/) const override {
    const bool touches_comment = line_after(text(), node.end).starts_with('#');
    return {node.begin, node.end, formats::quote_dotenv(flat_text(value)) + (touches_comment ? " " : "")};
  }

  std::string entry_text(const TextNode& /*parent*/, const TextNode& entry) const override {
    return entry.key + "=" + formats::quote_dotenv(flat_text(entry));
  }
};

/// Bytes that SOPS took for part of a name or value, whereas they mean nothing if an editor added them later.
struct SopsQuirks {
  /// Whether a CR at a line's end is text, from a plaintext with CRLF. SOPS ends its own lines with LF alone.
  bool returns_are_text;
  /// Whether the first line is an entry although it looks like a comment, since a byte-order mark came before its `#`.
  bool mark_starts_entry;
};

/// dotenv as SOPS reads it. A draft has one form more, for the values that SOPS cannot print.
class SopsDotenvDocument final : public TextDocument {
 public:
  SopsDotenvDocument(EditableText parsed, DocumentDialect dialect, SopsQuirks quirks)
      : TextDocument(std::move(parsed), FileSyntax::kDotenv, dialect), quirks_(quirks) {
    TextNode root{.kind = TextNode::Kind::kMap, .end = text().size()};
    ItemCount count;
    for (std::string_view rest = text(); !rest.empty();) {
      count.add(source(), text().size() - rest.size());
      std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      if (!quirks.returns_are_text && line.ends_with('\r')) line.remove_suffix(1);
      if (!trim(line).empty()) root.children.push_back(read_line(line));
    }
    mutable_roots().push_back(std::move(root));
  }

  TextEdit replace(const TextNode& node, const TextNode& value, Quotes /*quotes*/) const override {
    return {node.begin, node.end, value.is_comment() ? value.scalar.text : written(value)};
  }

  std::string entry_text(const TextNode& /*parent*/, const TextNode& entry) const override {
    return entry.key + "=" + written(entry);
  }

  TextEdit insert(const TextNode& parent, size_t index, std::string_view entry) const override {
    TextEdit edit = TextDocument::insert(parent, index, entry);
    if (quirks_.returns_are_text && edit.text.ends_with("\r\n")) edit.text.erase(edit.text.size() - 2, 1);
    return edit;
  }

 private:
  std::unique_ptr<TextDocument> read_alike(EditableText changed, DocumentDialect other) const override {
    return std::make_unique<SopsDotenvDocument>(std::move(changed), other, quirks_);
  }

  static std::string written(const TextNode& value) {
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

  TextNode read_line(std::string_view line) const {
    const auto start = static_cast<size_t>(line.data() - text().data());
    const bool follows_mark = start == 0 && has_byte_order_mark();
    const bool is_comment = is_comment_line(line) && !(quirks_.mark_starts_entry && follows_mark);
    const size_t sign = line.find(is_comment ? '#' : '=');
    if (sign == std::string_view::npos) {
      throw Error({.summary = "this line of a dotenv file has no =",
                   .where = Range::of(source(), start, start + line.size()),
                   .hint = "write NAME=value on one line, with \\n for a line break"});
    }
    TextNode node{.start = start, .begin = start + sign + 1, .end = start + line.size()};
    const std::string_view rest = line.substr(sign + 1);
    if (is_comment) {
      node.scalar = {ScalarType::kComment, std::string(rest)};
      return node;
    }
    node.key = line.substr(0, sign);
    const auto literal = dialect() == DocumentDialect::kDraft ? formats::literal_dotenv_value(rest) : std::nullopt;
    node.scalar.text = literal ? *literal : replace_all(rest, "\\n", "\n");
    return node;
  }

  SopsQuirks quirks_;
};

}  // namespace

std::unique_ptr<TextDocument> parse_dotenv_document(EditableText file, DocumentDialect dialect) {
  refuse_cr_line_ends(*file.source());
  if (dialect == DocumentDialect::kPlain) return std::make_unique<PlainDotenvDocument>(std::move(file));
  const std::string_view text = file.text();
  const bool has_crlf = text.substr(0, text.rfind('\n') + 1).ends_with("\r\n");
  const std::string_view first = line_after(text, 0);
  const bool may_be_entry = file.has_byte_order_mark() && first.find('=') != std::string::npos;
  const SopsQuirks quirks{!has_crlf, may_be_entry && !first.starts_with("#ENC[")};
  return std::make_unique<SopsDotenvDocument>(std::move(file), dialect, quirks);
}

}  // namespace inlay::secrets
