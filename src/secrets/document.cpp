#include "secrets/document.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "formats/json.h"
#include "secrets/size_limit.h"

namespace inlay::secrets {
namespace {

using Type = Scalar::Type;

constexpr std::array<std::string_view, 5> kSyntaxNames = {"yaml", "json", "dotenv", "ini", "binary"};

Value scalar_value(const Scalar& scalar) {
  switch (scalar.type) {
    case Type::kNull: return {};
    case Type::kBool: return Value::boolean(scalar.text == "True");
    case Type::kInt: return Value::integer(std::stoll(scalar.text));
    case Type::kFloat: {
      if (!is_digit(scalar.text.back()) && scalar.text.back() != '.') return Value::text(scalar.text);
      const bool is_whole = scalar.text.find_first_of("+.eE") == std::string::npos && scalar.text[0] != '0';
      return formats::parse_json(is_whole ? scalar.text : canonical_text(scalar).value_or(scalar.text));
    }
    default: return Value::text(scalar.text);
  }
}

Value map_value(const Node& map) {
  std::vector<Entry> entries;
  std::vector<Value> merged;
  std::set<std::string> keys;
  for (const Node& child : map.children) {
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

/// The last of the children before `index` that is no comment.
const Node* entry_before(const Node& parent, size_t index) {
  while (index > 0 && parent.children[index - 1].is_comment()) --index;
  return index > 0 ? &parent.children[index - 1] : nullptr;
}

/// The line end and indent before an entry in brackets, or else a space.
std::string_view space_before(std::string_view text, const Node& entry) {
  const std::string_view before = text.substr(0, entry.start);
  const std::string_view space = before.substr(trim_end(before).size());
  return space.find('\n') == std::string_view::npos ? " " : space;
}

}  // namespace

std::string_view name_of(Syntax syntax) { return kSyntaxNames.at(static_cast<size_t>(syntax)); }

std::optional<Syntax> syntax_named(std::string_view name) {
  const auto* found = std::ranges::find(kSyntaxNames, name);
  if (found == kSyntaxNames.end()) return std::nullopt;
  return static_cast<Syntax>(found - kSyntaxNames.begin());
}

Syntax syntax_by_ending(std::string_view name) {
  const std::string lower = ascii_lower(name);
  if (lower.ends_with(".yaml") || lower.ends_with(".yml")) return Syntax::kYaml;
  if (lower.ends_with(".json")) return Syntax::kJson;
  if (lower.ends_with(".env")) return Syntax::kDotenv;
  return lower.ends_with(".ini") ? Syntax::kIni : Syntax::kBinary;
}

std::string_view without_cipher_ending(std::string_view name) {
  for (const std::string_view ending : {".age", ".asc", ".enc", ".gpg", ".pgp", ".sops", ".vault"}) {
    if (ascii_lower(name).ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

size_t Node::entry_count() const { return static_cast<size_t>(std::ranges::count(children, false, &Node::is_comment)); }

const Node* Node::find(std::string_view name) const {
  if (kind != Kind::kMap) return nullptr;
  const auto found = std::find_if(children.rbegin(), children.rend(),
                                  [&](const Node& child) { return child.key == name && !child.is_comment(); });
  return found == children.rend() ? nullptr : &*found;
}

Node node_of(const Value& value) {
  if (value.is_text()) return {.scalar = {Type::kString, value.as_text()}};
  if (!value.is_map() && !value.is_seq()) return {.scalar = resolve_plain(formats::to_json(value))};
  Node node{.kind = value.is_map() ? Node::Kind::kMap : Node::Kind::kList};
  if (value.is_map()) {
    for (const Entry& entry : value.entries()) node.children.emplace_back(node_of(entry.value)).key = entry.key;
  } else {
    for (const Value& item : value.items()) node.children.push_back(node_of(item));
  }
  return node;
}

Value value_of(const Node& node) {
  if (node.is_scalar()) return scalar_value(node.scalar);
  if (node.kind == Node::Kind::kMap) return map_value(node);
  std::vector<Value> items;
  for (const Node& child : node.children) {
    if (!child.is_comment()) items.push_back(value_of(child));
  }
  return Value::seq(std::move(items));
}

SourcePtr Document::changed_source(std::string text) const {
  require_readable_size(text.size(), limits::kFileBytes);
  return make_source(source_->name(), std::move(text), Secrecy::kSecret);
}

Edit Document::insert_line(size_t after, std::string_view lines) const {
  const std::string_view newline = newline_of(text());
  const bool lacks_end = !line_before(text(), after).empty();
  return {after, after, fmt::format("{}{}{}", lacks_end ? newline : "", lines, newline)};
}

Edit Document::insert(const Node& parent, size_t index, std::string_view entry) const {
  if (parent.flow) {
    if (const Node* before = entry_before(parent, index)) {
      return {before->end, before->end, fmt::format(",{}{}", space_before(text(), *before), entry)};
    }
    const auto first = std::ranges::find(parent.children, false, &Node::is_comment);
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

Edit Document::remove(const Node& parent, size_t index) const {
  const Node& entry = parent.children[index];
  if (!parent.flow) return {line_start(text(), entry.start), next_line_start(text(), entry.end)};
  if (const Node* before = entry_before(parent, index)) return {before->end, entry.end};
  return {entry.start, index + 1 < parent.children.size() ? parent.children[index + 1].start : entry.end};
}

Edit Document::emptied(const Node& list, const std::vector<std::string>& /*comments*/) const {
  return {list.begin, list.end, "[]"};
}

std::string Document::print(const Node& node) const { return formats::to_json(value_of(node), {.indent = 2}) + "\n"; }

std::unique_ptr<Document> parse_document(SourcePtr source, Syntax syntax, Dialect dialect) {
  switch (syntax) {
    case Syntax::kJson: return parse_json_document(std::move(source));
    case Syntax::kDotenv: return parse_dotenv_document(std::move(source), dialect);
    case Syntax::kIni: return parse_ini_document(std::move(source), dialect);
    default: return parse_yaml_document(std::move(source));
  }
}

std::string flat_text(const Node& value) {
  if (!value.is_scalar()) refuse_flat_depth();
  return value.scalar.type == Type::kBool ? ascii_lower(value.scalar.text) : value.scalar.text;
}

void refuse_flat_depth() {
  throw Error({.summary = "this kind of file cannot hold a value at that depth",
               .hint = "a key is NAME in a dotenv file, and SECTION.NAME in an INI file"});
}

}  // namespace inlay::secrets
