#include "secrets/sops/metadata.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/limits.h"
#include "base/strings.h"
#include "secrets/cipher/cipher.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/sops/leaves.h"

namespace inlay::secrets::sops {
namespace {

constexpr std::string_view kDotenvPrefix = "sops_";
constexpr std::string_view kMapStep = "__map_";
constexpr std::string_view kListStep = "__list_";

bool is_flat(FileSyntax syntax) { return syntax == FileSyntax::kDotenv || syntax == FileSyntax::kIni; }

void flatten(const TextNode& node, const std::string& name, std::vector<TextNode>& into) {
  if (node.is_scalar()) return into.push_back({.key = name, .scalar = node.scalar});
  for (size_t i = 0; i < node.children.size(); ++i) {
    const TextNode& child = node.children[i];
    flatten(child,
            node.kind == TextNode::Kind::kMap ? fmt::format("{}{}{}", name, kMapStep, child.key)
                                              : fmt::format("{}{}{}", name, kListStep, i),
            into);
  }
}

/// Each entry is the rest of a flattened name, and its value.
using FlatEntries = std::vector<std::pair<std::string_view, std::string>>;

Value unflatten(const FlatEntries& entries, size_t depth) {
  if (entries.size() == 1 && entries[0].first.empty()) return Value::text(entries[0].second);
  if (depth > limits::kNesting) throw_damaged("its SOPS metadata is nested too deeply");
  const bool is_list = !entries.empty() && entries[0].first.starts_with(kListStep);
  const std::string_view step = is_list ? kListStep : kMapStep;
  // Sorting shorter names first puts the numbers of a list in order.
  std::map<std::pair<size_t, std::string>, FlatEntries> children;
  for (const auto& [name, value] : entries) {
    if (!name.starts_with(step)) throw_damaged("its SOPS metadata has a name twice");
    const std::string_view rest = name.substr(step.size());
    const size_t size = std::min({rest.find(kMapStep), rest.find(kListStep), rest.size()});
    children[{size, std::string(rest.substr(0, size))}].emplace_back(rest.substr(size), value);
  }
  std::vector<Entry> members;
  std::vector<Value> items;
  for (const auto& [name, inner] : children) {
    items.push_back(unflatten(inner, depth + 1));
    members.push_back({name.second, items.back()});
  }
  return is_list ? Value::seq(std::move(items)) : Value::map(std::move(members));
}

/// Gives the entries of the metadata's top level, as written.
std::vector<const TextNode*> fields_of(const TextNode& root, FileSyntax syntax) {
  std::vector<const TextNode*> fields;
  for (const TextNode& entry : root.children) {
    if (!is_metadata(entry, syntax)) continue;
    if (syntax == FileSyntax::kDotenv) fields.push_back(&entry);
    for (const TextNode& field : entry.children) {
      if (!field.is_comment()) fields.push_back(&field);
    }
  }
  return fields;
}

std::string field_name(const TextNode& field, FileSyntax syntax) {
  return field.key.substr(syntax == FileSyntax::kDotenv ? kDotenvPrefix.size() : 0);
}

/// Gives the children that hold `metadata` in a root.
std::vector<TextNode> entries_for(const Value& metadata, FileSyntax syntax) {
  TextNode whole = node_of(metadata);
  whole.key = "sops";
  if (!is_flat(syntax)) return {whole};
  std::vector<TextNode> flat;
  for (const TextNode& field : whole.children)
    flatten(field, std::string(syntax == FileSyntax::kDotenv ? kDotenvPrefix : "") + field.key, flat);
  if (syntax == FileSyntax::kDotenv) return flat;
  whole.children = std::move(flat);
  return {whole};
}

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool has_line_starting(std::string_view text, const std::string& start) {
  return text.starts_with(start) || has(text, "\n" + start);
}

/// Gives the first line of a YAML text's top level, with its indent.
std::string_view root_line(std::string_view text) {
  for (size_t start = 0; start < text.size(); start = next_line_start(text, start)) {
    std::string_view line = line_after(text, start);
    const bool is_marker = line.starts_with("---");
    if (is_marker) line = trim_start(line.substr(3));
    const std::string_view content = trim_start(line);
    if (content.empty() || content[0] == '#' || content[0] == '%') continue;
    if (!is_marker || content[0] == '{') return line;
  }
  return "";
}

}  // namespace

bool is_metadata(const TextNode& entry, FileSyntax syntax) {
  return syntax == FileSyntax::kDotenv ? entry.key.starts_with(kDotenvPrefix) : entry.key == "sops";
}

Value read_metadata(const TextDocument& document) {
  const TextNode& root = document.roots().front();
  if (!is_flat(document.syntax())) return root.find("sops") != nullptr ? value_of(*root.find("sops")) : Value();
  std::deque<std::string> names;
  FlatEntries entries;
  for (const TextNode* field : fields_of(root, document.syntax())) {
    // Older versions of SOPS write \n for a line end in INI too.
    const std::string& text = field->scalar.text;
    entries.emplace_back(names.emplace_back(std::string(kMapStep) + field_name(*field, document.syntax())),
                         field->key.ends_with("_enc") ? replace_all(text, "\\n", "\n") : text);
  }
  return unflatten(entries, 0);
}

std::vector<TextEdit> metadata_removals(const TextDocument& document) {
  std::vector<TextEdit> edits;
  for (const TextNode& root : document.roots()) {
    for (size_t i = 0; i < root.children.size(); ++i) {
      if (is_metadata(root.children[i], document.syntax())) edits.push_back(document.remove(root, i));
    }
  }
  return edits;
}

std::vector<TextEdit> metadata_insertions(const TextDocument& document, const Value& metadata) {
  std::vector<TextEdit> edits;
  for (const TextNode& root : document.roots()) {
    std::vector<std::string> lines;
    for (const TextNode& entry : entries_for(metadata, document.syntax()))
      lines.push_back(document.entry_text(root, entry));
    edits.push_back(document.insert(root, root.children.size(), join(lines, "\n")));
  }
  return edits;
}

std::vector<TextEdit> metadata_transfers(const TextDocument& old, const TextDocument& document,
                                         const std::vector<Entry>& changed) {
  const TextNode& old_root = old.roots().front();
  const auto is_ours = [&](const TextNode& entry) { return is_metadata(entry, document.syntax()); };
  std::vector<std::string> lines;
  size_t followers = 0;
  for (const TextNode& entry : old_root.children) {
    followers = is_ours(entry) ? 0 : followers + 1;
    if (!is_ours(entry)) continue;
    const size_t start = old_root.flow ? entry.start : line_start(old.text(), entry.start);
    std::vector<TextEdit> edits;
    for (const TextNode* field : fields_of(old_root, document.syntax())) {
      const auto found = std::ranges::find(changed, field_name(*field, document.syntax()), &Entry::key);
      if (found == changed.end() || field->begin < start || field->end > entry.end) continue;
      edits.push_back(old.replace(*field, node_of(found->value), Quotes::kKept).shifted_back(start));
    }
    lines.push_back(apply_edits(std::string_view(old.text()).substr(start, entry.end - start), std::move(edits)));
  }
  const std::string text = join(
      lines, newline_of(std::string_view(old.text()).substr(std::ranges::find_if(old_root.children, is_ours)->start)));

  std::vector<TextEdit> edits;
  edits.reserve(document.roots().size());
  for (const TextNode& root : document.roots()) {
    edits.push_back(document.insert(root, root.children.size() - std::min(followers, root.children.size()), text));
  }
  return edits;
}

std::optional<FileSyntax> syntax_by_content(std::string_view text) {
  if (!has(text, kTokenStart)) return std::nullopt;
  text = without_byte_order_mark(text);
  // The order matters, since a file can have a key that looks like the metadata of a syntax further down.
  if (has_line_starting(text, "sops_mac=") && has_line_starting(text, "sops_lastmodified=")) return FileSyntax::kDotenv;
  if (has_line_starting(text, "[sops]")) return FileSyntax::kIni;
  const std::string_view root = root_line(text);
  const std::string indent(root.substr(0, root.size() - trim_start(root).size()));
  if (has_line_starting(text, indent + "sops:")) return FileSyntax::kYaml;
  const bool has_json_marks = has(text, "\"sops\"") && has(text, "\"lastmodified\"");
  if (text_start(text).starts_with('{') && has_json_marks) return FileSyntax::kJson;
  // YAML may have every key in quotes, or be in brackets as a whole.
  if (has_line_starting(text, "\"sops\":")) return FileSyntax::kYaml;
  if (trim_start(root).starts_with('{') && (has_json_marks || has(text, "sops: {"))) return FileSyntax::kYaml;
  return std::nullopt;
}

std::string recognisable(std::string file, FileSyntax syntax) {
  if (cipher_of(file) != nullptr) {
    throw Error({.summary = "the first line would be taken for the header of another encrypted format",
                 .hint = "rename the first key, or put another before it"});
  }
  const std::optional<FileSyntax> found = syntax_by_content(file);
  if (found == (syntax == FileSyntax::kBinary ? FileSyntax::kJson : syntax)) return readable(std::move(file));
  if (!found) {
    throw Error({.summary = "SOPS's metadata would not be found in this layout",
                 .hint = "write the top level as plain `key: value` lines"});
  }
  throw Error({.summary = "a line would be taken for SOPS's own metadata",
               .hint = "rename the key that starts with sops_mac= or [sops]"});
}

void refuse_if_cut_short(std::string_view bytes, std::string_view name) {
  const size_t token = bytes.find(kTokenStart);
  if (token == std::string_view::npos) return;
  const bool is_data = syntax_by_ending(name) != FileSyntax::kBinary || text_start(bytes).starts_with('{');
  // An indented `sops:` is a whole file that another holds as text.
  if (is_data && !has(bytes, " sops:"))
    throw_damaged_text(bytes, "it has values that SOPS encrypted, but not SOPS's metadata");
}

}  // namespace inlay::secrets::sops
