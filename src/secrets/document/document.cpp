#include "secrets/document/document.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "formats/json.h"
#include "secrets/cipher/cipher.h"

namespace inlay::secrets {
namespace {

constexpr std::array<std::string_view, 5> kSyntaxNames = {"yaml", "json", "dotenv", "ini", "binary"};

Value scalar_value(const Scalar& scalar) {
  switch (scalar.type) {
    case ScalarType::kNull: return {};
    case ScalarType::kBool: return Value::boolean(scalar.text == "True");
    case ScalarType::kInt: return Value::integer(std::stoll(scalar.text));
    case ScalarType::kFloat: {
      if (!is_digit(scalar.text.back()) && scalar.text.back() != '.') return Value::text(scalar.text);
      const bool is_whole = scalar.text.find_first_of("+.eE") == std::string::npos && scalar.text[0] != '0';
      return formats::parse_json(is_whole ? scalar.text : canonical_text(scalar).value_or(scalar.text));
    }
    default: return Value::text(scalar.text);
  }
}

Value map_value(const TextNode& map) {
  std::vector<Entry> entries;
  std::vector<Value> merged;
  std::set<std::string> keys;
  for (const TextNode& child : map.children) {
    if (child.is_comment()) continue;
    const Value value = value_of(child);
    if (child.key != "<<" || child.is_scalar()) {
      keys.insert(child.key);
      entries.push_back({child.key, value});
    } else if (value.is_map()) {
      merged.push_back(value);
    } else {
      merged.insert(merged.end(), value.items().begin(), value.items().end());
    }
  }
  for (const Value& other : merged) {
    for (const Entry& entry : other.entries()) {
      if (keys.insert(entry.key).second) entries.push_back(entry);
    }
  }
  return Value::map(std::move(entries));
}

/// Gives the last of the children before `index` that is no comment.
const TextNode* entry_before(const TextNode& parent, size_t index) {
  while (index > 0 && parent.children[index - 1].is_comment()) --index;
  return index > 0 ? &parent.children[index - 1] : nullptr;
}

/// Gives the line end and indent before an entry in brackets, or else a space.
std::string_view space_before(std::string_view text, const TextNode& entry) {
  const std::string_view before = text.substr(0, entry.start);
  const std::string_view space = before.substr(trim_end(before).size());
  return space.find('\n') == std::string_view::npos ? " " : space;
}

}  // namespace

std::string apply_edits(std::string_view text, std::vector<TextEdit> edits) {
  std::ranges::stable_sort(edits, {}, [](const TextEdit& edit) { return std::pair(edit.begin, edit.end); });
  std::string result;
  size_t copied = 0;
  for (const TextEdit& edit : edits) {
    result.append(text.substr(copied, std::max(edit.begin, copied) - copied)).append(edit.text);
    copied = std::max(edit.end, copied);
  }
  result.append(text.substr(copied));
  return result;
}

std::string EditableText::bytes(std::vector<TextEdit> edits) const {
  return std::move(apply_edits(text(), std::move(edits)).insert(0, source_->byte_order_mark()));
}

size_t line_start(std::string_view text, size_t offset) { return text.substr(0, offset).rfind('\n') + 1; }

size_t line_end(std::string_view text, size_t offset) {
  const size_t end = std::min(text.find('\n', offset), text.size());
  return end > offset && text[end - 1] == '\r' ? end - 1 : end;
}

size_t next_line_start(std::string_view text, size_t offset) {
  const size_t end = text.find('\n', offset);
  return end == std::string_view::npos ? text.size() : end + 1;
}

size_t column_of(std::string_view text, size_t offset) { return offset - line_start(text, offset); }

std::string_view line_before(std::string_view text, size_t offset) {
  return text.substr(0, offset).substr(line_start(text, offset));
}

std::string_view line_after(std::string_view text, size_t offset) {
  return text.substr(offset, line_end(text, offset) - offset);
}

std::string_view newline_of(std::string_view text) {
  return text.substr(line_end(text, 0)).starts_with("\r\n") ? "\r\n" : "\n";
}

std::string indent_lines(std::string_view text, size_t indent, std::string_view newline) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string lines;
  std::string_view before;
  for (const std::string_view line : split(text, "\n")) {
    lines.append(before).append(line.empty() ? 0 : indent, ' ').append(line);
    before = newline;
  }
  return lines;
}

std::string_view name_of(FileSyntax syntax) { return kSyntaxNames.at(static_cast<size_t>(syntax)); }

std::optional<FileSyntax> syntax_named(std::string_view name) {
  const auto* found = std::ranges::find(kSyntaxNames, name);
  if (found == kSyntaxNames.end()) return std::nullopt;
  return static_cast<FileSyntax>(found - kSyntaxNames.begin());
}

FileSyntax syntax_by_ending(std::string_view name) {
  const std::string lower = ascii_lower(name);
  if (lower.ends_with(".yaml") || lower.ends_with(".yml")) return FileSyntax::kYaml;
  if (lower.ends_with(".json")) return FileSyntax::kJson;
  if (lower.ends_with(".env")) return FileSyntax::kDotenv;
  return lower.ends_with(".ini") ? FileSyntax::kIni : FileSyntax::kBinary;
}

std::string_view without_cipher_ending(std::string_view name) {
  for (const std::string_view ending : {".age", ".asc", ".enc", ".gpg", ".pgp", ".sops", ".vault"}) {
    if (ascii_lower(name).ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

size_t TextNode::entry_count() const {
  return static_cast<size_t>(std::ranges::count(children, false, &TextNode::is_comment));
}

const TextNode* TextNode::find(std::string_view name) const {
  if (kind != Kind::kMap) return nullptr;
  const auto found = std::find_if(children.rbegin(), children.rend(),
                                  [&](const TextNode& child) { return child.key == name && !child.is_comment(); });
  return found == children.rend() ? nullptr : &*found;
}

TextNode node_of(const Value& value) {
  if (value.is_text()) return {.scalar = {ScalarType::kString, value.as_text()}};
  if (!value.is_map() && !value.is_seq()) return {.scalar = resolve_plain(formats::to_json(value))};
  TextNode node{.kind = value.is_map() ? TextNode::Kind::kMap : TextNode::Kind::kList};
  if (value.is_map()) {
    for (const Entry& entry : value.entries()) node.children.emplace_back(node_of(entry.value)).key = entry.key;
  } else {
    for (const Value& item : value.items()) node.children.push_back(node_of(item));
  }
  return node;
}

Value value_of(const TextNode& node) {
  if (node.is_scalar()) return scalar_value(node.scalar);
  if (node.kind == TextNode::Kind::kMap) return map_value(node);
  std::vector<Value> items;
  for (const TextNode& child : node.children) {
    if (!child.is_comment()) items.push_back(value_of(child));
  }
  return Value::seq(std::move(items));
}

std::unique_ptr<TextDocument> TextDocument::reparse(std::string changed, std::optional<DocumentDialect> other) const {
  require_readable_size(changed.size(), limits::kFileBytes);
  return read_alike({source()->name(), std::move(changed)}, other.value_or(dialect_));
}

std::unique_ptr<TextDocument> TextDocument::read_alike(EditableText changed, DocumentDialect other) const {
  return parse_document(std::move(changed), syntax_, other);
}

TextEdit TextDocument::insert_line(size_t after, std::string_view lines) const {
  const std::string_view newline = newline_of(text());
  const bool lacks_end = !line_before(text(), after).empty();
  return {after, after, fmt::format("{}{}{}", lacks_end ? newline : "", lines, newline)};
}

TextEdit TextDocument::insert(const TextNode& parent, size_t index, std::string_view entry) const {
  if (parent.flow) {
    if (const TextNode* before = entry_before(parent, index)) {
      return {before->end, before->end, fmt::format(",{}{}", space_before(text(), *before), entry)};
    }
    const auto first = std::ranges::find(parent.children, false, &TextNode::is_comment);
    if (first == parent.children.end()) return {parent.end - 1, parent.end - 1, std::string(entry)};
    return {first->start, first->start, fmt::format("{},{}", entry, space_before(text(), *first))};
  }
  if (parent.children.empty()) {
    return insert_line(line_before(text(), parent.end).empty() ? parent.end : next_line_start(text(), parent.end),
                       entry);
  }
  if (index == 0) return insert_line(line_start(text(), parent.children[0].start), entry);
  return insert_line(next_line_start(text(), parent.children[index - 1].end), entry);
}

TextEdit TextDocument::remove(const TextNode& parent, size_t index) const {
  const TextNode& entry = parent.children[index];
  if (!parent.flow) return {line_start(text(), entry.start), next_line_start(text(), entry.end)};
  if (const TextNode* before = entry_before(parent, index)) return {before->end, entry.end};
  return {entry.start, index + 1 < parent.children.size() ? parent.children[index + 1].start : entry.end};
}

TextEdit TextDocument::emptied(const TextNode& list, const std::vector<std::string>& /*comments*/) const {
  return {list.begin, list.end, "[]"};
}

std::string TextDocument::print(const TextNode& node) const {
  return formats::to_json(value_of(node), {.indent = 2}) + "\n";
}

std::unique_ptr<TextDocument> parse_document(EditableText file, FileSyntax syntax, DocumentDialect dialect) {
  switch (syntax) {
    case FileSyntax::kJson: return parse_json_document(std::move(file));
    case FileSyntax::kDotenv: return parse_dotenv_document(std::move(file), dialect);
    case FileSyntax::kIni: return parse_ini_document(std::move(file), dialect);
    default: return parse_yaml_document(std::move(file));
  }
}

std::string flat_text(const TextNode& value) {
  if (!value.is_scalar()) refuse_flat_depth();
  return value.scalar.type == ScalarType::kBool ? ascii_lower(value.scalar.text) : value.scalar.text;
}

void refuse_flat_depth() {
  throw Error({.summary = "this kind of file cannot hold a value at that depth",
               .hint = "a key is NAME in a dotenv file, and SECTION.NAME in an INI file"});
}

}  // namespace inlay::secrets
