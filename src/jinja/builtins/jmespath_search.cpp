#include "jinja/builtins/builtins.h"
#include "jinja/builtins/jmespath.h"

namespace inlay::jinja {
namespace {

/// Unlike in Python, every number is true.
bool is_jmes_true(const Slot& slot) {
  const Object value = look(slot);
  return (value.is_number() && !value.is_bool()) || truth(value);
}

Object jmes_comparison(std::string_view sign, const Object& a, const Object& b) {
  if (sign == "==" || sign == "!=")
    return Object::boolean((a.is_bool() == b.is_bool() && equal(a, b)) == (sign == "=="));
  const auto has_order = [](const Object& value) { return value.is_text() || (value.is_number() && !value.is_bool()); };
  if (!has_order(a) || !has_order(b)) return {};
  const std::partial_ordering result = order(a, b);
  return Object::boolean((sign.front() == '<' ? result < 0 : result > 0) || (sign.ends_with('=') && result == 0));
}

Object jmes_projection(const JmesNode& node, const Items& items) {
  Items taken;
  for (const Slot& item : items) {
    if (node.children.size() < 3 || is_jmes_true(search_jmespath(node.children[2], item)))
      taken.push_back(search_jmespath(node.children[1], item));
  }
  Items kept;
  for (const Object& value : look_at_all(taken)) {
    if (!value.is_none()) kept.emplace_back(value);
  }
  return Object::list(std::move(kept));
}

Object jmes_flattened(const Items& items) {
  Items flat;
  for (const Object& item : look_at_all(items)) {
    const Items inner = item.is_sequence() ? iterate(item) : Items{item};
    flat.insert(flat.end(), inner.begin(), inner.end());
    check_item_count(static_cast<double>(flat.size()));
  }
  return Object::list(std::move(flat));
}

/// Applies one of the operators that give null for anything but a list.
Slot search_jmes_list(const JmesNode& node, const Object& list) {
  if (!list.is_sequence()) return {};
  if (node.kind == JmesNode::Kind::kProject) return jmes_projection(node, iterate(list));
  if (node.kind == JmesNode::Kind::kFlatten) return jmes_flattened(list.items());
  if (node.kind == JmesNode::Kind::kSlice) {
    const std::vector<Object> bounds = look_at_all(node.value.items());
    return slice(list, bounds[0], bounds[1], bounds[2]);
  }
  const int64_t size = std::ssize(list.items());
  const int64_t index = node.value.as_integer();
  return index >= -size && index < size ? get_item(list, node.value) : Slot();
}

Object jmes_selection(const JmesNode& node, const Slot& subject) {
  if (look(subject).is_none()) return {};
  Items parts = vector_of<Slot>(node.children, [&](const JmesNode& child) { return search_jmespath(child, subject); });
  if (node.kind == JmesNode::Kind::kList) return Object::list(std::move(parts));
  Table table;
  for (size_t i = 0; i < parts.size(); i += 2) table.set(look(parts[i]), parts[i + 1]);
  return Object::dict(std::move(table));
}

constexpr Builtin kQueryFilters[] = {
    {"json_query(data, expr)", "Picks values from the data with a JMESPath expression. All of JMESPath works.",
     [](const BuiltinCall& call) { return search_jmespath(parse_jmespath(call.text(1)), call.slot(0)); }},
};

}  // namespace

Slot search_jmespath(const JmesNode& node, const Slot& subject) {
  using enum JmesNode::Kind;
  const Descent descent;
  spend(1);
  const auto operand = [&](size_t index) { return search_jmespath(node.children[index], subject); };
  switch (node.kind) {
    case kCurrent: return subject;
    case kLiteral: return node.value;
    case kField: return look(subject).is_dict() ? find_key(look(subject), node.value).value_or(Slot()) : Slot();
    case kChain: return search_jmespath(node.children[1], operand(0));
    case kValues: {
      const Object object = look(operand(0));
      return object.is_dict() ? Object::list(values_of(object.table())) : Object();
    }
    case kList:
    case kObject: return jmes_selection(node, subject);
    case kNot: return Object::boolean(!is_jmes_true(operand(0)));
    case kAnd:
    case kOr: {
      const Slot first = operand(0);
      return is_jmes_true(first) == (node.kind == kOr) ? first : operand(1);
    }
    case kCompare: {
      const Object first = look(operand(0));
      return jmes_comparison(node.value.as_text(), first, look(operand(1)));
    }
    case kCall: return call_jmespath_function(node, subject);
    case kReference: refuse_jmespath("only map, sort_by, min_by and max_by take an expression with &");
    default: return search_jmes_list(node, look(operand(0)));
  }
}

Builtins query_filters() { return kQueryFilters; }

}  // namespace inlay::jinja
