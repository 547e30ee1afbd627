#include "base/limits.h"
#include "call/call.h"
#include "hcl/operators.h"
#include "hcl/schema.h"
#include "hcl/walker.h"
#include "value/guard.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::hcl {
namespace {

/// What the turns of a `for` gave.
struct LoopResults {
  std::vector<Value> keys;
  std::vector<Value> values;
  TextBuilder text;
};

Value collect_map(const For& loop, const LoopResults& results) {
  std::map<std::string, std::vector<Value>> groups;
  for (size_t i = 0; i < results.keys.size(); ++i) {
    std::vector<Value>& group = groups[results.keys[i].as_text()];
    if (!group.empty() && loop.yield == For::Yield::kObject) {
      throw Error({.summary = "two turns of the loop give the same key",
                   .where = loop.key->where,
                   .detail = fmt::format("the key is \"{:.200}\"", results.keys[i].as_text()),
                   .hint = "write ... after the value to gather a list for each key"});
    }
    group.push_back(results.values[i]);
  }
  std::vector<Entry> entries;
  entries.reserve(groups.size());
  for (auto& [key, group] : groups) {
    entries.push_back({key, loop.yield == For::Yield::kObject ? group.front() : Value::seq(std::move(group))});
  }
  return Value::map(std::move(entries));
}

Value collect(const For& loop, LoopResults results, const Range& where) {
  if (loop.yield == For::Yield::kTuple) return Value::seq(std::move(results.values));
  if (loop.yield == For::Yield::kText) return call::normalized(std::move(results.text).finish());
  return guard(results.keys, Reach::kCopying, where, [&] { return collect_map(loop, results); });
}

const Block& content_of(const Block& dynamic) {
  expect_labels(dynamic, 1);
  allow_attributes(dynamic, {"for_each", "iterator", "labels"});
  allow_blocks(dynamic, {"content"});
  if (dynamic.body.blocks.size() != 1) {
    throw Error({.summary = "a dynamic block needs exactly one content block",
                 .where = dynamic.where,
                 .hint = "put what each block holds in content { ... }"});
  }
  expect_labels(dynamic.body.blocks.front(), 0);
  return dynamic.body.blocks.front();
}

std::string_view iterator_of(const Block& dynamic) {
  const Attribute* iterator = dynamic.body.attribute("iterator");
  if (iterator == nullptr) return dynamic.labels.front();
  if (const auto* name = iterator->value->as<Name>()) return name->name;
  throw Error(
      {.summary = "an iterator must be one name", .where = iterator->value->where, .hint = "write it without quotes"});
}

std::span<const ExprPtr> labels_of(const Block& dynamic) {
  const Attribute* labels = dynamic.body.attribute("labels");
  if (labels == nullptr) return {};
  if (const auto* list = labels->value->as<Tuple>()) return list->items;
  throw Error(
      {.summary = "labels must be written as a list", .where = labels->value->where, .hint = "write labels = [name]"});
}

}  // namespace

void Walker::iterate(const Value& collection, const Range& where, FunctionRef<void(const Value&, const Value&)> turn) {
  if (!collection.is_seq() && !collection.is_map()) {
    throw Error({.summary = "a loop needs a list, a set or a map",
                 .where = where,
                 .detail = fmt::format("this is {}", describe(collection.kind())),
                 .hint = "put one value in brackets, or use split() or range()"});
  }
  const size_t count = collection.is_seq() ? collection.items().size() : collection.entries().size();
  seen_ |= collection.mark();
  turns_.spend(count, where);

  const Override<std::vector<size_t>> outer_path(context_.loop_path, context_.loop_path);
  context_.loop_path.push_back(0);
  for (size_t i = 0; i < count; ++i) {
    context_.loop_path.back() = i;
    if (collection.is_map()) {
      const Entry& entry = *collection.sorted_entries()[i];
      turn(Value::text(entry.key).marked(collection.mark()), entry.value);
    } else if (const Value& item = collection.items()[i]; collection.seq_kind() == SeqKind::kSet) {
      turn(item, item);
    } else {
      turn(Value::integer(static_cast<int64_t>(i)).marked(collection.mark()), item);
    }
  }
}

Value Walker::walk(const For& node, const Range& where, const Scope* scope) {
  Value collection = evaluate(*node.collection, scope);
  if (collection.is_pending()) return collection;

  LoopResults results;
  const auto add_results = [&](const Scope* inner) {
    if (node.key) results.keys.push_back(evaluate_required(Type::string(), *node.key, inner));
    if (node.yield == For::Yield::kText) {
      results.text.append(evaluate_required(Type::string(), *node.value, inner));
    } else {
      results.values.push_back(evaluate(*node.value, inner));
    }
  };
  // What decides which elements the result has.
  std::vector<Value> deciders = {Value().marked(collection.mark().if_secret())};
  const auto turn = [&](const Value& key, const Value& value) {
    const Scope key_scope{node.key_name, key, scope};
    const Scope inner{node.value_name, value, &key_scope};
    const Value wanted = node.filter ? evaluate_required(Type::boolean(), *node.filter, &inner) : Value::boolean(true);
    if (!wanted.is_known() || wanted.has_secret()) deciders.push_back(wanted);
    if (wanted.is_unknown()) explore([&] { add_results(&inner); });
    if (wanted.is_bool() && wanted.as_bool()) add_results(&inner);
  };

  if (collection.is_unknown()) {
    Value opaque = opaque_from(collection, node.collection->where);
    explore([&] { turn(opaque, opaque); });
    return opaque;
  }
  iterate(collection, node.collection->where, turn);
  Value result = guard(deciders, Reach::kDeep, where, [] { return Value(); });
  return result.is_known() ? chosen_by(collect(node, std::move(results), where), result.mark()) : result;
}

Value Walker::expand(const Block& block, const Scope* scope, FunctionRef<void(const BlockInstance&)> visit) {
  std::vector<Value> labels;
  if (block.type != "dynamic") {
    for (const std::string& label : block.labels) labels.push_back(Value::text(label));
    visit({block.type, labels, block.body, scope, block.where});
    return {};
  }

  const Block& content = content_of(block);
  const Expr& for_each = required_attribute(block, "for_each");
  const auto turn = [&](const Value& key, const Value& value) {
    const Scope inner{iterator_of(block), Value::map({{"key", key}, {"value", value}}), scope};
    labels.clear();
    for (const ExprPtr& label : labels_of(block)) labels.push_back(evaluate_required(Type::string(), *label, &inner));
    visit({block.labels.front(), labels, content.body, &inner, block.where});
  };
  Value collection = evaluate(for_each, scope);
  if (collection.is_unknown()) {
    collection = opaque_from(collection, for_each.where);
    explore([&] { turn(collection, collection); });
  } else if (!collection.is_pending()) {
    iterate(collection, for_each.where, turn);
  }
  return collection;
}

}  // namespace inlay::hcl
