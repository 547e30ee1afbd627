#include "layers/explain.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/hcl1/hcl1.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "value/text.h"

namespace inlay::layers {
namespace {

using Status = StepEffect::Status;
using Path = std::vector<std::string>;

constexpr Fault kRepeatAppends = {"Nomad joins the lists of a key that one file gives twice", "give it once"};

Value displayed(const Node& attribute, const Step& step) {
  if (!step.deferred) return step.value;
  const Key& key = attribute.key();
  Value text = Value::text(fmt::format("${{{}}}", step.deferred->where.text()));
  if (key.secret()) text = text.marked(Mark(Secrecy::kSecret, "the setting " + attribute.path()));
  if (key.is_keyed()) return Value::map({{step.deferred->entry.value_or("..."), text}});
  return key.is_list() ? Value::seq({text}) : text;
}

Value displayed(const Node& attribute, View view) {
  std::vector<Value> values;
  for (const Step* step : steps_used(attribute, view)) values.push_back(displayed(attribute, *step));
  return combine(attribute.key(), values);
}

void each_leaf(const Value& value, Path& path, FunctionRef<void(const Value&)> visit) {
  if (!value.is_map() || value.entries().empty()) return visit(value);
  for (const Entry& entry : value.entries()) {
    path.push_back(entry.key);
    each_leaf(entry.value, path, visit);
    path.pop_back();
  }
}

Value at(Value value, const Path& path) {
  for (const std::string& key : path) value = Value(value[key]);
  return value;
}

/// The entries of a map merge one by one, so each has a history of its own.
void add_entries(const Node& attribute, View view, std::vector<Explanation>& all) {
  std::map<Path, std::vector<Explanation::Line>> lines;
  for (const StepEffect& effect : effects_of(attribute, view)) {
    Path path;
    each_leaf(displayed(attribute, *effect.step), path,
              [&](const Value& leaf) { lines[path].push_back({effect, leaf}); });
  }
  const Value value = displayed(attribute, view);
  const Value intended = displayed(attribute, View::kIntended);
  for (auto& [path, history] : lines) {
    const Step* later = nullptr;
    for (size_t i = history.size(); i-- > 0;) {
      StepEffect& effect = history[i].effect;
      if (effect.status != Status::kUsed) continue;
      if (later != nullptr) effect = {effect.step, Status::kReplaced, later};
      later = effect.step;
    }
    if (path.empty()) continue;
    all.push_back({&attribute, attribute.path() + "." + join(path, "."), at(value, path), at(intended, path),
                   std::move(history)});
  }
}

void add_explanations(const Node& node, View view, std::vector<Explanation>& all) {
  for (const Node* child : in_schema_order(node)) add_explanations(*child, view, all);
  if (node.steps().empty()) return;
  if (node.key().is_keyed()) return add_entries(node, view, all);
  Explanation explanation = {&node, node.path(), displayed(node, view), displayed(node, View::kIntended)};
  for (const StepEffect& effect : effects_of(node, view))
    explanation.lines.push_back({effect, displayed(node, *effect.step)});
  all.push_back(std::move(explanation));
}

}  // namespace

bool Explanation::differs() const {
  const Key& row = attribute->key();
  // Under the other rules Nomad has no way to hold "not set" but zero.
  const bool zero_is_unset = !row.is_keyed() && row.merge() != Merge::kReplace;
  if (zero_is_unset && is_zero(row.shape(), value) && is_zero(row.shape(), intended)) return false;
  return !same_value(value, intended);
}

StepEffect Explanation::cause() const {
  for (size_t i = lines.size(); i-- > 0;) {
    const StepEffect& effect = lines[i].effect;
    if (effect.fault != nullptr && effect.step->role != Step::Role::kForces) return effect;
  }
  return {.step = lines.back().effect.step, .fault = &kRepeatAppends};
}

std::string Explanation::origins() const {
  std::vector<std::string> used;
  for (const Line& line : lines) {
    if (line.effect.status == Status::kUsed) used.push_back(line.effect.step->origin.describe());
  }
  return join(used, ", ");
}

std::vector<Explanation> explanations(const Node& node, View view) {
  std::vector<Explanation> all;
  add_explanations(node, view, all);
  return all;
}

std::vector<Explanation> explanations(const Node& root, std::string_view dotted, View view) {
  const Address address = parse_address(root, dotted);
  const Node* node = root.follow(address.names);
  if (node == nullptr) return {};
  std::vector<Explanation> all = explanations(*node, view);
  if (address.inside.empty()) return all;
  const std::string key = node->path() + "." + address.inside;
  std::erase_if(all, [&](const Explanation& explanation) {
    return explanation.key != key && !explanation.key.starts_with(key + ".");
  });
  return all;
}

Value nested_value(const Node& node, View view) {
  if (node.kind() == Node::Kind::kAttribute) return displayed(node, view);
  std::vector<Entry> entries;
  for (const Node* child : in_schema_order(node)) {
    Value value = nested_value(*child, view);
    if (!value.is_null()) entries.push_back({child->name(), std::move(value)});
  }
  if (entries.empty() && node.openings().empty()) return {};
  if (node.kind() != Node::Kind::kInstances || node.key().shape() != Shape::kRepeatedBlock) {
    return Value::map(std::move(entries));
  }
  std::vector<Value> blocks;
  std::ranges::transform(entries, std::back_inserter(blocks), &Entry::value);
  return Value::seq(std::move(blocks));
}

std::vector<const Node*> in_schema_order(const Node& node) {
  auto children = vector_of<const Node*>(node.children(), [&](const auto& child) { return child.get(); });
  std::ranges::stable_sort(children, {}, [](const Node* child) { return &child->key(); });
  return children;
}

std::string one_line(const Value& value) {
  if (value.is_null()) return "(not set)";
  if (value.is_text() && !formats::is_utf8(value.as_text())) return formats::hcl1::quote(value.as_text());
  if (!value.is_seq()) return formats::to_json(value);
  std::vector<std::string> items;
  std::ranges::transform(value.items(), std::back_inserter(items), one_line);
  return "[" + join(items, ", ") + "]";
}

std::string safe_line(const Value& value) {
  return value.mark().secret() ? std::string(kHidden) : one_line(redacted(value));
}

}  // namespace inlay::layers
