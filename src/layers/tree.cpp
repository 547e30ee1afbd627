#include "layers/tree.h"

#include <algorithm>
#include <stdexcept>

#include "base/strings.h"
#include "layers/masking.h"

namespace inlay::layers {
namespace {

bool has_presets(const Key& key) {
  return key.shape() == Shape::kBlock ? std::ranges::any_of(key.children, has_presets) : !key.row->preset.empty();
}

std::string_view take_word(std::string_view& dotted, size_t length) {
  const std::string_view word = take_front(dotted, length);
  take_front(dotted, 1);
  return word;
}

std::string_view take_label(const Key& key, const Node* blocks, std::string_view& dotted) {
  size_t longest = 0;
  for (size_t end = 0; blocks != nullptr && end != std::string_view::npos;) {
    end = dotted.find('.', end + 1);
    if (blocks->find(dotted.substr(0, end)) != nullptr) longest = std::min(end, dotted.size());
  }
  if (longest > 0) return take_word(dotted, longest);
  const size_t dot = dotted.find('.');
  const std::string_view word = dotted.substr(0, dot);
  const bool is_key = key.find(word) != nullptr || (dot == std::string_view::npos && !key.suggest(word).empty());
  return key.shape() == Shape::kNamedBlock && is_key ? kDefaultCluster : take_word(dotted, dot);
}

}  // namespace

std::string Origin::describe() const {
  if (layer == LayerKind::kFile) return where.file_and_line();
  return layer == LayerKind::kDefault ? "default" : name;
}

Node::Node(const Key& key, Kind kind, std::string name, const Node* parent)
    : key_(&key), kind_(kind), name_(std::move(name)), parent_(parent) {
  if (kind == Kind::kAttribute && !key.row->preset.empty()) add({.value = parse_setting(key.shape(), key.row->preset)});
  if (kind == Kind::kInstances && key.shape() == Shape::kNamedBlock) instance(kDefaultCluster);
  if (kind != Kind::kBlock) return;
  if (key.shape() == Shape::kNamedBlock) child("name").add({.value = Value::text(name_)});
  for (const Key& inner : key.children) {
    if (has_presets(inner) || inner.shape() == Shape::kNamedBlock) child(inner);
  }
}

std::string Node::path() const {
  return parent_ == nullptr || parent_->parent_ == nullptr ? name_ : parent_->path() + "." + name_;
}

Node* Node::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

Node* Node::descend(std::string_view path) const {
  Node* next = find(take_word(path, path.find('.')));
  return next == nullptr || path.empty() ? next : next->descend(path);
}

const Node* Node::follow(std::span<const std::string> names) const {
  if (names.empty()) return this;
  const Node* next = find(names.front());
  return next == nullptr ? nullptr : next->follow(names.subspan(1));
}

Node& Node::child(const Key& key, std::string_view name) {
  const Kind block = key.has_instances() ? Kind::kInstances : Kind::kBlock;
  return adopt(key, key.is_block() ? block : Kind::kAttribute, key.name == "*" ? name : key.name);
}

Node& Node::child(std::string_view name) {
  const Key* key = key_->find(name);
  if (key == nullptr) throw std::logic_error("the schema lacks " + std::string(name));
  return child(*key, name);
}

Node& Node::instance(std::string_view label) { return adopt(*key_, Kind::kBlock, label); }

Node& Node::adopt(const Key& key, Kind kind, std::string_view name) {
  if (Node* known = find(name)) return *known;
  Node& made = *children_.emplace_back(std::make_unique<Node>(key, kind, std::string(name), this));
  by_name_.emplace(made.name_, &made);
  return made;
}

const Step& Node::add(Step step) {
  const auto mark = [&] { return Mark(Secrecy::kSecret, "the setting " + path(), step.origin.where); };
  if (step.value.is_known() && !step.value.is_null()) {
    step.value = key_->secret() ? step.value.marked(mark()) : protect_credentials(step.value, mark);
  }
  const auto rank = [](const Step& s) { return std::pair(s.origin.turn, s.role != Step::Role::kForces); };
  const auto place = std::ranges::upper_bound(steps_, rank(step), {}, rank);
  return *steps_.insert(place, std::move(step));
}

void Node::drop(size_t step, const Fault& fault) {
  steps_[step].role = Step::Role::kDropped;
  steps_[step].fault = &fault;
}

void Node::walk(FunctionRef<void(Node&)> visit) {
  visit(*this);
  for (const auto& inner : children_) inner->walk(visit);
}

Address parse_address(const Node& root, std::string_view dotted) {
  Address address = {.key = &root.key()};
  const Node* node = &root;
  const auto enter = [&](std::string_view name) {
    address.names.emplace_back(name);
    node = node == nullptr ? nullptr : node->find(name);
  };
  for (std::string_view rest = dotted; !rest.empty();) {
    if (address.key->is_keyed()) {
      address.inside = rest;
      break;
    }
    const std::string_view word = take_word(rest, rest.find('.'));
    const Key* key = address.key->find(word);
    if (key == nullptr) {
      throw Error({.summary = "unknown key",
                   .detail = std::string(dotted),
                   .suggestion = address.key->suggest(word),
                   .hint = "'inlay config keys' lists the keys of a schema"});
    }
    address.key = key;
    enter(word);
    if (key->has_instances() && !rest.empty()) enter(take_label(*key, node, rest));
  }
  return address;
}

Value nested(std::span<const std::string> keys, Value value) {
  for (size_t i = keys.size(); i-- > 0;) value = Value::map({{keys[i], std::move(value)}});
  return value;
}

}  // namespace inlay::layers
