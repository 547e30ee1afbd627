#include "hcl/operators.h"

#include "base/suggest.h"
#include "typing/number.h"
#include "typing/typing.h"
#include "value/guard.h"
#include "value/unknown.h"

namespace inlay::hcl {
namespace {

Value apply_to_numbers(Operator op, const Value& a, const Value& b) {
  switch (op) {
    case Operator::kLess: return Value::boolean(std::is_lt(typing::compare_numbers(a, b)));
    case Operator::kLessOrEqual: return Value::boolean(std::is_lteq(typing::compare_numbers(a, b)));
    case Operator::kGreater: return Value::boolean(std::is_gt(typing::compare_numbers(a, b)));
    case Operator::kGreaterOrEqual: return Value::boolean(std::is_gteq(typing::compare_numbers(a, b)));
    case Operator::kAdd: return typing::add(a, b);
    case Operator::kSubtract: return typing::subtract(a, b);
    case Operator::kMultiply: return typing::multiply(a, b);
    case Operator::kDivide: return typing::divide(a, b);
    default: return typing::modulo(a, b);
  }
}

Value member(const Value& map, const std::string& key) {
  if (const Value* found = map.find(key)) return *found;
  Suggester suggester(key);
  for (const Entry& entry : map.entries()) suggester.consider(entry.key);
  throw Error({.summary = "no such key",
               .detail = fmt::format("there is nothing named \"{:.200}\" here", key),
               .suggestion = suggester.best(),
               .hint = "check the name, or give a fallback with try() or lookup()"});
}

Value element(const Value& sequence, const Value& index) {
  if (sequence.seq_kind() == SeqKind::kSet) {
    throw Error({.summary = "a set has no indexes", .hint = "go through it with for, or make it a list with sort()"});
  }
  const std::optional<int64_t> position = typing::to_int64(index);
  if (!position || *position < 0 || static_cast<size_t>(*position) >= sequence.items().size()) {
    throw Error({.summary = "no such index",
                 .detail = fmt::format("the index is {:.80} and the length {}", typing::number_text(index),
                                       sequence.items().size()),
                 .hint = "count from 0, or give a fallback with try()"});
  }
  return sequence.items()[static_cast<size_t>(*position)];
}

}  // namespace

Value apply(Operator op, const Value& operand, const Range& where) {
  return guard({&operand, 1}, Reach::kDeep, where, [&] {
    if (op == Operator::kNot) return Value::boolean(!require(operand, Type::boolean(), where).as_bool());
    return typing::negate(require(operand, Type::number(), where));
  });
}

Value apply(Operator op, const Value& left, const Value& right, const Range& where) {
  const Value operands[] = {left, right};
  return guard(operands, Reach::kDeep, where, [&] {
    if (op == Operator::kEqual || op == Operator::kNotEqual) {
      return Value::boolean(typing::equal(left, right) == (op == Operator::kEqual));
    }
    const bool logical = op == Operator::kAnd || op == Operator::kOr;
    if (!logical && left.is_number() && right.is_number()) return apply_to_numbers(op, left, right);
    const Value a = require(left, logical ? Type::boolean() : Type::number(), where);
    const Value b = require(right, logical ? Type::boolean() : Type::number(), where);
    if (!logical) return apply_to_numbers(op, a, b);
    return Value::boolean(op == Operator::kAnd ? a.as_bool() && b.as_bool() : a.as_bool() || b.as_bool());
  });
}

Value look_up(const Value& collection, const Value& key, const TraversalStep& step) {
  // Most lookups are of a written name, and have no mark to pass on.
  if (key.is_text() && !key.has_secret() && !collection.mark().secret()) {
    if (const Value* found = collection.find(key.as_text())) return *found;
  }
  if (collection.is_unknown() && (key.is_text() || key.is_integer()) && !key.has_secret()) {
    return unknown_member(collection, typing::convert(key, Type::string()).as_text(), step.where);
  }
  const auto find = [&] {
    if (collection.is_map()) return member(collection, require(key, Type::string(), step.where).as_text());
    if (collection.is_seq() && step.kind == TraversalStep::Kind::kIndex) {
      return element(collection, require(key, Type::number(), step.where));
    }
    throw Error({.summary = step.kind == TraversalStep::Kind::kIndex ? Literal("this value has no elements")
                                                                     : "this value has no attributes",
                 .where = step.where,
                 .detail = fmt::format("it is {}", describe(collection.kind())),
                 .hint = collection.is_seq() ? Literal("pick one element with [0], or all with [*]")
                                             : "check the value before it, or give a fallback with try()"});
  };
  // Only keys can show in an error, so a map's secret values are no reason to withhold it.
  const Value inputs[] = {key, collection.is_map() ? Value().marked(collection.mark()) : collection};
  return guard(inputs, Reach::kShallow, step.where, find);
}

Value convert_at(const Value& value, const Type& type, const Range& where) {
  try {
    return typing::convert(value, type);
  } catch (Error& error) {
    withhold(error, value.deep_mark(), where);
    throw;
  }
}

Value require(const Value& value, const Type& type, const Range& where) {
  if (!value.is_null()) return convert_at(value, type, where);
  throw Error({.summary = "the value is null",
               .where = where,
               .detail = fmt::format("a {} is needed here", type.describe()),
               .hint = "give it a value, or a fallback with coalesce()"});
}

}  // namespace inlay::hcl
