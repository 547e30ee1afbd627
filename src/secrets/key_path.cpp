#include "secrets/key_path.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"

namespace inlay::secrets {
namespace {

using Steps = std::span<const KeyPath::Step>;

[[noreturn]] void refuse_path(std::string_view written) {
  throw Error({.summary = "not a path to a value",
               .detail = std::string(written),
               .hint = R"(write it like db.users[0].password, and a key with a dot in it like data["tls.key"])"});
}

/// Takes `[0]` or `["key"]` off the front of `rest`.
std::optional<KeyPath::Step> take_bracket(std::string_view& rest) {
  const bool quoted = rest.starts_with("[\"") || rest.starts_with("['");
  const size_t close = quoted ? rest.find(std::string{rest[1], ']'}, 2) : rest.find(']');
  if (close == std::string::npos) return std::nullopt;
  std::string inside(rest.substr(0, close).substr(quoted ? 2 : 1));
  rest.remove_prefix(close + (quoted ? 2 : 1));
  if (quoted) return inside;
  if (inside.empty() || inside.size() > 9 || !std::ranges::all_of(inside, is_digit)) return std::nullopt;
  return std::stoul(inside);
}

size_t entry_count(const Node& node) {
  return static_cast<size_t>(std::ranges::count(node.children, false, &Node::is_comment));
}

const Node* own_child(const Node& node, const KeyPath::Step& step) {
  if (const auto* key = std::get_if<std::string>(&step)) {
    const Node* found = node.find(*key);
    return found != nullptr ? found : node.find("export " + *key);
  }
  size_t left = std::get<size_t>(step);
  for (const Node& item : node.children) {
    if (node.kind == Node::Kind::kList && !item.is_comment() && left-- == 0) return &item;
  }
  return nullptr;
}

const Node* any_child(const Node& node, const KeyPath::Step& step) {
  const Node* found = own_child(node, step);
  const Node* merged = node.find("<<");
  if (found != nullptr || merged == nullptr || !std::holds_alternative<std::string>(step)) return found;
  if (merged->kind == Node::Kind::kMap) return any_child(*merged, step);
  for (const Node& other : merged->children) {
    if (const Node* inherited = any_child(other, step)) return inherited;
  }
  return nullptr;
}

/// How far a path leads.
struct Reached {
  const Node* node;
  Steps rest;
  /// The way there went through an alias or a merge, so the node is another value's too.
  bool shared = false;
};

Reached follow(const Node& root, const KeyPath& path, decltype(any_child)* child_of) {
  // A flat file may have dots in its keys.
  if (const Node* whole = root.find(path.written)) return {whole};
  Reached reached{&root, path.steps};
  while (!reached.rest.empty()) {
    const Node* next = child_of(*reached.node, reached.rest.front());
    if (next == nullptr) break;
    reached = {next, reached.rest.subspan(1), reached.shared || reached.node->alias};
  }
  return reached;
}

Reached furthest(const Document& document, const KeyPath& path, decltype(any_child)* child_of) {
  Reached best = follow(document.roots().front(), path, child_of);
  for (const Node& root : document.roots()) {
    const Reached reached = follow(root, path, child_of);
    if (reached.rest.size() < best.rest.size()) best = reached;
  }
  return best;
}

[[noreturn]] void refuse_assignment(const KeyPath& path, std::string_view reason) {
  throw Error({.summary = "cannot set this value",
               .detail = fmt::format("{}: {}", path.written, reason),
               .hint = "choose another path, or use 'inlay secret edit'"});
}

Node nested(const KeyPath& path, Steps steps, Node value) {
  if (steps.empty()) return value;
  const auto* key = std::get_if<std::string>(&steps.front());
  if (key == nullptr && std::get<size_t>(steps.front()) != 0) refuse_assignment(path, "a new list starts at [0]");
  Node parent{.kind = key != nullptr ? Node::Kind::kMap : Node::Kind::kList};
  parent.children.push_back(nested(path, steps.subspan(1), std::move(value)));
  if (key != nullptr) parent.children[0].key = *key;
  return parent;
}

Edit assignment(const Document& document, const KeyPath& path, const Node& value) {
  const auto [node, rest, shared] = furthest(document, path, own_child);
  if (shared || (!rest.empty() && node->alias) || (rest.size() > 1 && any_child(*node, rest.front()) != nullptr)) {
    refuse_assignment(path, "the path leads through a YAML alias, whose value others share");
  }
  if (rest.empty() && !node->is_scalar() && !node->alias && !node->flow)
    refuse_assignment(path, "it is a map or a list");
  if (rest.empty() && !node->is_scalar() && value.is_scalar()) refuse_assignment(path, "it is a map or a list");
  if (rest.empty() || node->scalar.type == Scalar::Type::kNull) {
    return document.replace(*node, nested(path, rest, value), Quotes::kKept);
  }

  const auto* key = std::get_if<std::string>(&rest.front());
  if (node->kind != (key != nullptr ? Node::Kind::kMap : Node::Kind::kList)) {
    refuse_assignment(path,
                      key != nullptr ? fmt::format("what should hold \"{}\" is no map", *key) : "that is no list");
  }
  if (key == nullptr && std::get<size_t>(rest.front()) != entry_count(*node)) {
    refuse_assignment(path, fmt::format("the list's next item is [{}]", entry_count(*node)));
  }
  Node entry = nested(path, rest.subspan(1), value);
  if (key != nullptr) entry.key = *key;
  return document.insert(*node, node->children.size(), document.entry_text(*node, entry));
}

void visit_values(const Node& node, const std::string& path,
                  const std::function<void(const std::string&, const Node&)>& visit) {
  if (node.children.empty() && !path.empty()) return visit(path, node);
  size_t index = 0;
  for (const Node& child : node.children) {
    if (child.is_comment()) continue;
    std::string step = path.empty() ? child.key : "." + child.key;
    if (child.key.find_first_of(".[") != std::string::npos) step = "[\"" + child.key + "\"]";
    if (node.kind == Node::Kind::kList) step = fmt::format("[{}]", index++);
    visit_values(child, path + step, visit);
  }
}

}  // namespace

KeyPath KeyPath::parse(std::string_view written) {
  KeyPath path{std::string(written)};
  std::string_view rest = written;
  do {
    if (rest.starts_with('[')) {
      std::optional<Step> step = take_bracket(rest);
      if (!step) refuse_path(written);
      path.steps.push_back(*std::move(step));
      continue;
    }
    if (rest.starts_with('.')) rest.remove_prefix(1);
    const std::string_view key = rest.substr(0, rest.find_first_of(".["));
    if (key.empty()) refuse_path(written);
    path.steps.emplace_back(std::string(key));
    rest.remove_prefix(key.size());
  } while (!rest.empty());
  if (path.steps.size() > limits::kNesting) refuse_past_limit("the path is too long", limits::kNesting, "steps");
  return path;
}

const Node* find_value(const Document& document, const KeyPath& path) {
  const Reached reached = furthest(document, path, any_child);
  return reached.rest.empty() ? reached.node : nullptr;
}

const Node& require_value(const Document& document, const KeyPath& path) {
  const Reached reached = furthest(document, path, any_child);
  if (reached.rest.empty()) return *reached.node;
  throw Error({.summary = "the file has no such value",
               .detail = path.written,
               .hint = "'inlay secret decrypt' shows what it holds",
               .cause = Cause::kAbsent});
}

std::string assign_value(const Document& document, const KeyPath& path, const Node& value) {
  const auto changed = document.reparse(apply_edits(document.text(), {assignment(document, path, value)}));
  const Node* written = find_value(*changed, path);
  const bool is_string = value.is_scalar() && value.scalar.type == Scalar::Type::kString;
  if (written == nullptr || (is_string && written->scalar != value.scalar)) {
    refuse_assignment(path, "this kind of file would not give the same bytes back");
  }
  return changed->text();
}

void for_each_value(const Document& document, const std::function<void(const std::string& path, const Node&)>& visit) {
  for (const Node& root : document.roots()) {
    const auto number = &root - document.roots().data() + 1;
    visit_values(root, number > 1 ? fmt::format("(document {})", number) : "", visit);
  }
}

}  // namespace inlay::secrets
