#include "secrets/document/key_path.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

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

const TextNode* own_child(const TextNode& node, const KeyPath::Step& step) {
  if (const auto* key = std::get_if<std::string>(&step)) {
    const TextNode* found = node.find(*key);
    return found != nullptr ? found : node.find("export " + *key);
  }
  size_t left = std::get<size_t>(step);
  for (const TextNode& item : node.children) {
    if (node.kind == TextNode::Kind::kList && !item.is_comment() && left-- == 0) return &item;
  }
  return nullptr;
}

const TextNode* any_child(const TextNode& node, const KeyPath::Step& step) {
  const TextNode* found = own_child(node, step);
  const TextNode* merged = node.find("<<");
  if (found != nullptr || merged == nullptr || !std::holds_alternative<std::string>(step)) return found;
  if (merged->kind == TextNode::Kind::kMap) return any_child(*merged, step);
  for (const TextNode& other : merged->children) {
    if (const TextNode* inherited = any_child(other, step)) return inherited;
  }
  return nullptr;
}

/// How far a path leads.
struct PathMatch {
  const TextNode* node;
  Steps rest;
  /// Whether the path went through an alias or a merge, so that the node is another value's too.
  bool shared = false;
  const TextNode* parent = nullptr;
};

/// The type of `own_child` and `any_child`.
using ChildOf = const TextNode* (*)(const TextNode&, const KeyPath::Step&);

/// Finds how far a path leads, trying each way in which its dots may be parts of keys.
class PathFollower {
 public:
  PathFollower(const KeyPath& path, ChildOf child_of) : path_(path), child_of_(child_of) {}

  PathMatch from(const TextNode& root) const {
    // A flat file may have any sign in its keys.
    if (const TextNode* whole = root.find(path_.written); whole != nullptr && !whole->section) {
      return {.node = whole, .parent = &root};
    }
    return onward({&root, path_.steps});
  }

 private:
  PathMatch onward(const PathMatch& from) const {
    if (from.rest.empty()) return from;
    PathMatch best = from;
    KeyPath::Step step = from.rest.front();
    for (size_t taken = 1; !best.rest.empty(); ++taken) {
      if (const TextNode* child = child_of_(*from.node, step)) {
        const PathMatch next{child, from.rest.subspan(taken), from.shared || from.node->alias, from.node};
        const PathMatch reached = child->section ? through_sections(next) : onward(next);
        if (reached.rest.size() < best.rest.size()) best = reached;
      }
      if (taken == from.rest.size() || !path_.after_dot[path_.steps.size() - from.rest.size() + taken]) break;
      std::get<std::string>(step).append(".").append(std::get<std::string>(from.rest[taken]));
    }
    return best;
  }

  /// Sections of one name are told apart by a number, or else by which has the key.
  PathMatch through_sections(const PathMatch& named) const {
    const size_t* number = named.rest.empty() ? nullptr : std::get_if<size_t>(&named.rest.front());
    std::vector<PathMatch> ways;
    for (const TextNode& section : named.parent->children) {
      if (!section.section || section.key != named.node->key) continue;
      ways.push_back(onward({&section, named.rest.subspan(number != nullptr ? 1 : 0), false, named.parent}));
    }
    if (number != nullptr) return *number < ways.size() ? ways[*number] : named;
    const auto left = [](const PathMatch& way) { return way.rest.size(); };
    const PathMatch best = std::ranges::min(ways, {}, left);
    if (std::ranges::count(ways, left(best), left) == 1) return best;
    throw Error({.summary = "several sections have this name",
                 .detail = named.node->key,
                 .hint = "choose one by its number from 0, as in Peer[1].PublicKey"});
  }

  const KeyPath& path_;
  ChildOf child_of_;
};

std::string text_at(const TextNode& root, std::initializer_list<std::string_view> keys) {
  const TextNode* node = &root;
  for (const std::string_view key : keys) node = node != nullptr ? node->find(key) : nullptr;
  return node != nullptr ? node->scalar.text : "";
}

/// Gives the roots that the path's `document` allows.
std::vector<const TextNode*> roots_for(const TextDocument& document, const KeyPath& path) {
  std::vector<const TextNode*> chosen;
  size_t number = 0;
  for (const TextNode& root : document.roots()) {
    const std::string object = text_at(root, {"kind"}) + "/" + text_at(root, {"metadata", "name"});
    const bool is_named =
        path.document == std::to_string(++number) || ascii_lower(path.document) == ascii_lower(object);
    if (path.document.empty() || is_named) chosen.push_back(&root);
  }
  if (chosen.size() == 1 || path.document.empty()) return chosen;
  throw Error(
      {.summary = chosen.empty() ? Literal("the file has no such document") : "several documents have this name",
       .detail = fmt::format("{} is asked for, of {}", path.document, counted(number, "document")),
       .hint = "give -document a number from 1, or a kind and a name such as Secret/db"});
}

PathMatch furthest(const TextDocument& document, const KeyPath& path, ChildOf child_of) {
  std::optional<PathMatch> best;
  for (const TextNode* root : roots_for(document, path)) {
    const PathMatch reached = PathFollower(path, child_of).from(*root);
    if (!best || reached.rest.size() < best->rest.size()) best = reached;
  }
  return *best;
}

/// The keys under the `data` of a Kubernetes Secret or ConfigMap are file names, and hold no maps.
KeyPath with_file_name_joined(const TextNode& root, KeyPath path) {
  const std::string kind = text_at(root, {"kind"});
  const auto* first = std::get_if<std::string>(&path.steps.front());
  const bool holds_files = (kind == "Secret" || kind == "ConfigMap") && first != nullptr &&
                           (*first == "data" || *first == "stringData" || *first == "binaryData");
  while (holds_files && path.steps.size() > 2 && path.after_dot[2]) {
    std::get<std::string>(path.steps[1]).append(".").append(std::get<std::string>(path.steps[2]));
    path.steps.erase(path.steps.begin() + 2);
    path.after_dot.erase(path.after_dot.begin() + 2);
  }
  return path;
}

[[noreturn]] void refuse_assignment(const KeyPath& path, std::string_view reason) {
  throw Error({.summary = "cannot set this value",
               .detail = fmt::format("{}: {}", path.written, reason),
               .hint = "choose another path, or use 'inlay secret edit'"});
}

TextNode nested(const KeyPath& path, Steps steps, TextNode value) {
  if (steps.empty()) return value;
  const auto* key = std::get_if<std::string>(&steps.front());
  if (key == nullptr && std::get<size_t>(steps.front()) != 0) refuse_assignment(path, "a new list starts at [0]");
  TextNode parent{.kind = key != nullptr ? TextNode::Kind::kMap : TextNode::Kind::kList};
  parent.children.push_back(nested(path, steps.subspan(1), std::move(value)));
  if (key != nullptr) parent.children[0].key = *key;
  return parent;
}

TextEdit assignment(const TextDocument& document, const KeyPath& path, const TextNode& value) {
  const auto [node, rest, shared, parent] = furthest(document, path, own_child);
  if (shared || (!rest.empty() && node->alias) || (rest.size() > 1 && any_child(*node, rest.front()) != nullptr)) {
    refuse_assignment(path, "the path leads through a YAML alias, whose value others share");
  }
  if (rest.empty() && !node->is_scalar() && !node->alias && !node->flow)
    refuse_assignment(path, "it is a map or a list");
  if (rest.empty() && !node->is_scalar() && value.is_scalar()) refuse_assignment(path, "it is a map or a list");
  if (rest.empty() || node->scalar.type == ScalarType::kNull) {
    return document.replace(*node, nested(path, rest, value), Quotes::kKept);
  }

  const auto* key = std::get_if<std::string>(&rest.front());
  if (node->kind != (key != nullptr ? TextNode::Kind::kMap : TextNode::Kind::kList)) {
    refuse_assignment(path,
                      key != nullptr ? fmt::format("what should hold \"{}\" is no map", *key) : "that is no list");
  }
  if (key == nullptr && std::get<size_t>(rest.front()) != node->entry_count()) {
    refuse_assignment(path, fmt::format("the list's next item is [{}]", node->entry_count()));
  }
  TextNode entry = nested(path, rest.subspan(1), value);
  if (key != nullptr) entry.key = *key;
  return document.insert(*node, node->children.size(), document.entry_text(*node, entry));
}

/// A scalar, an alias or an empty collection, and how deep it lies.
using PlacedValue = std::pair<const TextNode*, size_t>;

void gather_values(const TextNode& node, size_t depth, const TextNode* left_out, std::vector<PlacedValue>& values) {
  if (&node == left_out || node.is_comment()) return;
  if (node.alias || node.entry_count() == 0) return values.push_back({&node, depth});
  for (const TextNode& child : node.children) gather_values(child, depth + 1, left_out, values);
}

std::vector<PlacedValue> values_but(const TextDocument& document, const TextNode* left_out) {
  std::vector<PlacedValue> values;
  for (const TextNode& root : document.roots()) {
    for (const TextNode& child : root.children) gather_values(child, 0, left_out, values);
  }
  return values;
}

/// `filled` is a collection or a null that a change may fill or leave empty.
void require_same_values(const TextDocument& document, std::vector<PlacedValue> before,
                         const std::vector<PlacedValue>& after, const TextNode* filled) {
  std::erase_if(before, [&](const PlacedValue& value) { return value.first == filled; });
  const auto [changed, other] = std::ranges::mismatch(before, after, [](const PlacedValue& a, const PlacedValue& b) {
    return a.second == b.second && a.first->key == b.first->key &&
           (a.first->alias || (a.first->kind == b.first->kind && a.first->scalar == b.first->scalar));
  });
  if (changed == before.end() && other == after.end()) return;
  throw Error({.summary = "this would change another value too, so nothing is written",
               .where = changed != before.end() ? document.where(*changed->first) : Range(),
               .hint = "make the change with 'inlay secret edit'"});
}

std::string step_to(const TextNode& child, const std::string& path) {
  if (child.key.find_first_of(".[") != std::string::npos) return "[\"" + child.key + "\"]";
  return path.empty() ? child.key : "." + child.key;
}

void visit_values(const TextNode& node, const std::string& path,
                  const std::function<void(const std::string&, const TextNode&)>& visit) {
  if (node.entry_count() == 0 && !path.empty()) return visit(path, node);
  size_t index = 0;
  std::map<std::string_view, size_t> sections;
  for (const TextNode& child : node.children) {
    if (child.is_comment()) continue;
    std::string step = node.kind == TextNode::Kind::kList ? fmt::format("[{}]", index++) : step_to(child, path);
    if (const size_t before = child.section ? sections[child.key]++ : 0; before > 0)
      step += fmt::format("[{}]", before);
    visit_values(child, path + step, visit);
  }
}

}  // namespace

KeyPath KeyPath::parse(std::string_view written, std::string document) {
  KeyPath path{std::string(written), std::move(document)};
  std::string_view rest = written;
  bool follows_name = false;
  do {
    const bool is_name = !rest.starts_with('[');
    path.after_dot.push_back(std::exchange(follows_name, is_name) && is_name);
    if (!is_name) {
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

KeyPath pinned(const TextDocument& document, KeyPath path) {
  const std::vector<const TextNode*> roots = roots_for(document, path);
  const auto left = [&](const TextNode* root) { return PathFollower(path, any_child).from(*root).rest.size(); };
  const TextNode* best = std::ranges::min(roots, {}, left);
  const size_t least = left(best);
  if (least < path.steps.size() && std::ranges::count(roots, least, left) > 1) {
    throw Error({.summary = "several documents have this key",
                 .detail = path.written,
                 .hint = "choose one with -document: a number from 1, or a kind and a name such as Secret/db"});
  }
  path.document = std::to_string(best - document.roots().data() + 1);
  return least == 0 ? path : with_file_name_joined(*best, std::move(path));
}

const TextNode* find_value(const TextDocument& document, const KeyPath& path) {
  const PathMatch reached = furthest(document, path, any_child);
  return reached.rest.empty() ? reached.node : nullptr;
}

const TextNode& require_value(const TextDocument& document, const KeyPath& path) {
  const PathMatch reached = furthest(document, path, any_child);
  if (reached.rest.empty()) return *reached.node;
  throw Error({.summary = "the file has no such value",
               .detail = path.written,
               .hint = "'inlay secret decrypt' shows what it holds",
               .cause = Cause::kAbsent});
}

std::unique_ptr<TextDocument> assign_value(const TextDocument& document, const KeyPath& path, const TextNode& value) {
  const KeyPath exact = pinned(document, path);
  auto changed = document.with_edits({assignment(document, exact, value)});
  const TextNode* written = find_value(*changed, exact);
  const bool is_string = value.is_scalar() && value.scalar.type == ScalarType::kString;
  if (written == nullptr || (is_string && written->scalar != value.scalar)) {
    refuse_assignment(path, "this kind of file would not give the same bytes back");
  }
  const PathMatch old = furthest(document, exact, own_child);
  require_same_values(document, values_but(document, old.rest.empty() ? old.node : nullptr),
                      values_but(*changed, written), old.node);
  return changed;
}

std::unique_ptr<TextDocument> remove_value(const TextDocument& document, const KeyPath& path) {
  require_value(document, path);
  const KeyPath exact = pinned(document, path);
  const auto [node, rest, shared, parent] = furthest(document, exact, own_child);
  if (shared || !rest.empty()) {
    throw Error({.summary = "cannot remove this value",
                 .detail = path.written + ": the path leads through a YAML alias, whose value others share",
                 .hint = "use 'inlay secret edit'"});
  }
  const auto index = static_cast<size_t>(node - parent->children.data());
  auto changed = document.with_edits({document.remove(*parent, index)});
  const PathMatch now = furthest(*changed, exact, own_child);
  std::vector<PlacedValue> after = values_but(*changed, nullptr);
  const bool is_left_empty = parent->entry_count() == 1 && now.node->kind == parent->kind;
  if (is_left_empty) std::erase_if(after, [&](const PlacedValue& value) { return value.first == now.node; });
  require_same_values(document, values_but(document, node), after, nullptr);
  // A key that is there twice would come back with its older value.
  const bool is_repeated = now.rest.empty() && std::holds_alternative<std::string>(exact.steps.back());
  return is_repeated ? remove_value(*changed, exact) : std::move(changed);
}

void for_each_value(const TextDocument& document,
                    const std::function<void(const std::string& path, const TextNode&)>& visit) {
  for (const TextNode& root : document.roots()) {
    const auto number = &root - document.roots().data() + 1;
    visit_values(root, number > 1 ? fmt::format("(document {})", number) : "", visit);
  }
}

}  // namespace inlay::secrets
