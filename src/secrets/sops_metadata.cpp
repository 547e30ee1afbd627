#include "secrets/sops_metadata.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/limits.h"
#include "base/strings.h"
#include "secrets/cipher.h"

namespace inlay::secrets::sops {
namespace {

constexpr std::string_view kDotenvPrefix = "sops_";
constexpr std::string_view kMapStep = "__map_";
constexpr std::string_view kListStep = "__list_";

bool is_flat(Syntax syntax) { return syntax == Syntax::kDotenv || syntax == Syntax::kIni; }

void flatten(const Node& node, const std::string& name, std::vector<Node>& into) {
  if (node.is_scalar()) return into.push_back({.key = name, .scalar = node.scalar});
  for (size_t i = 0; i < node.children.size(); ++i) {
    const Node& child = node.children[i];
    flatten(child,
            node.kind == Node::Kind::kMap ? fmt::format("{}{}{}", name, kMapStep, child.key)
                                          : fmt::format("{}{}{}", name, kListStep, i),
            into);
  }
}

/// What follows the name so far, and the value.
using FlatEntries = std::vector<std::pair<std::string_view, std::string>>;

Value unflatten(const FlatEntries& entries, size_t depth) {
  if (entries.size() == 1 && entries[0].first.empty()) return Value::text(entries[0].second);
  if (depth > limits::kNesting) throw_damaged("its SOPS metadata is nested too deeply");
  const bool is_list = !entries.empty() && entries[0].first.starts_with(kListStep);
  const std::string_view step = is_list ? kListStep : kMapStep;
  // Shorter names first puts the numbers of a list in order.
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

/// The entries of the metadata's top level, as written.
std::vector<const Node*> fields_of(const Node& root, Syntax syntax) {
  std::vector<const Node*> fields;
  for (const Node& entry : root.children) {
    if (!is_metadata(entry, syntax)) continue;
    if (syntax == Syntax::kDotenv) fields.push_back(&entry);
    for (const Node& field : entry.children) {
      if (!field.is_comment()) fields.push_back(&field);
    }
  }
  return fields;
}

std::string field_name(const Node& field, Syntax syntax) {
  return field.key.substr(syntax == Syntax::kDotenv ? kDotenvPrefix.size() : 0);
}

/// The new children of a root.
std::vector<Node> entries_for(const Value& metadata, Syntax syntax) {
  Node whole = node_of(metadata);
  whole.key = "sops";
  if (!is_flat(syntax)) return {whole};
  std::vector<Node> flat;
  for (const Node& field : whole.children)
    flatten(field, std::string(syntax == Syntax::kDotenv ? kDotenvPrefix : "") + field.key, flat);
  if (syntax == Syntax::kDotenv) return flat;
  whole.children = std::move(flat);
  return {whole};
}

}  // namespace

bool is_metadata(const Node& entry, Syntax syntax) {
  return syntax == Syntax::kDotenv ? entry.key.starts_with(kDotenvPrefix) : entry.key == "sops";
}

Value read_metadata(const Document& document, Syntax syntax) {
  const Node& root = document.roots().front();
  if (!is_flat(syntax)) return root.find("sops") != nullptr ? value_of(*root.find("sops")) : Value();
  std::deque<std::string> names;
  FlatEntries entries;
  for (const Node* field : fields_of(root, syntax)) {
    // Older versions of SOPS write \n for a line end in INI too.
    const std::string& text = field->scalar.text;
    entries.emplace_back(names.emplace_back(std::string(kMapStep) + field_name(*field, syntax)),
                         field->key.ends_with("_enc") ? replace_all(text, "\\n", "\n") : text);
  }
  return unflatten(entries, 0);
}

std::vector<Edit> metadata_removals(const Document& document, Syntax syntax) {
  std::vector<Edit> edits;
  for (const Node& root : document.roots()) {
    for (size_t i = 0; i < root.children.size(); ++i) {
      if (is_metadata(root.children[i], syntax)) edits.push_back(document.remove(root, i));
    }
  }
  return edits;
}

std::vector<Edit> metadata_insertions(const Document& document, Syntax syntax, const Value& metadata) {
  std::vector<Edit> edits;
  for (const Node& root : document.roots()) {
    std::vector<std::string> lines;
    for (const Node& entry : entries_for(metadata, syntax)) lines.push_back(document.entry_text(root, entry));
    edits.push_back(document.insert(root, root.children.size(), join(lines, "\n")));
  }
  return edits;
}

std::vector<Edit> metadata_transfers(const Document& old, const Document& document, Syntax syntax,
                                     const std::vector<Entry>& changed) {
  const Node& old_root = old.roots().front();
  const auto is_ours = [&](const Node& entry) { return is_metadata(entry, syntax); };
  std::vector<std::string> lines;
  size_t followers = 0;
  for (const Node& entry : old_root.children) {
    followers = is_ours(entry) ? 0 : followers + 1;
    if (!is_ours(entry)) continue;
    const size_t start = old_root.flow ? entry.start : line_start(old.text(), entry.start);
    std::vector<Edit> edits;
    for (const Node* field : fields_of(old_root, syntax)) {
      const auto found = std::ranges::find(changed, field_name(*field, syntax), &Entry::key);
      if (found == changed.end() || field->begin < start || field->end > entry.end) continue;
      edits.push_back(old.replace(*field, node_of(found->value), Quotes::kKept).shifted_back(start));
    }
    lines.push_back(apply_edits(std::string_view(old.text()).substr(start, entry.end - start), std::move(edits)));
  }
  const std::string text = join(
      lines, newline_of(std::string_view(old.text()).substr(std::ranges::find_if(old_root.children, is_ours)->start)));

  std::vector<Edit> edits;
  edits.reserve(document.roots().size());
  for (const Node& root : document.roots()) {
    edits.push_back(document.insert(root, root.children.size() - std::min(followers, root.children.size()), text));
  }
  return edits;
}

}  // namespace inlay::secrets::sops
