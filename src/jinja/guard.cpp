#include "jinja/guard.h"

#include <cmath>

#include "base/limits.h"
#include "jinja/python.h"
#include "value/guard.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::jinja {
namespace {

/// Collects the marks that one body looks at.
class Observation {
 public:
  Observation() : outer_(std::exchange(meter.observed, {})) {}
  Observation(const Observation&) = delete;
  Observation& operator=(const Observation&) = delete;
  ~Observation() { meter.observed = outer_; }

 private:
  Mark outer_;
};

void force_deeply(const Slot& slot) {
  const Descent descent;
  spend(1);
  const Object object = force(slot);
  if (object.is_sequence()) {
    for (const Slot& item : object.items()) force_deeply(item);
  } else if (object.is_dict()) {
    for (const Pair& pair : object.table()) force_deeply(pair.value);
  }
}

Object placed(Object result, const Place& place) {
  result.add_mark(meter.observed);
  if (result.is_undefined() && !as_undefined(result).diagnostic.where) {
    as_undefined(result).diagnostic.where = place.range();
  }
  return result;
}

Object unmarked_object(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kBool: return Object::boolean(value.as_bool());
    case Value::Kind::kInteger: return Object::integer(value.as_integer());
    case Value::Kind::kReal: return Object::real(value.as_real());
    case Value::Kind::kDecimal: {
      const std::string& digits = value.as_decimal();
      const bool whole = digits.find_first_of(".eE") == std::string::npos;
      return whole ? Object::whole(digits) : Object::real(std::strtod(digits.c_str(), nullptr));
    }
    case Value::Kind::kText: return Object::text(value.as_text(), value.runs());
    case Value::Kind::kSeq: {
      return Object::list(vector_of<Slot>(value.items(), [&](const Value& item) { return from_value(item); }));
    }
    case Value::Kind::kMap: {
      Table table;
      for (const Entry& entry : value.entries()) table.add(Object::text(entry.key), from_value(entry.value));
      return Object::dict(std::move(table));
    }
    case Value::Kind::kPending: return Object::pending();
    case Value::Kind::kUnknown: return unknown_object(value);
    default: return {};
  }
}

Value text_value(const Object& text) {
  return Value::text(std::string(text.as_text()), {text.runs().begin(), text.runs().end()});
}

Object printed(const Object& object) {
  return guard({}, OnUndefined::kThrow, [&] { return Object::text(str(look(object))); });
}

/// Turns objects into values, and counts them: a few shared lists can stand for any number.
class ValueMaker {
 public:
  Value make(const Object& object, Mark outer) {
    const Descent descent;
    check_item_count(static_cast<double>(++count_));
    if (object.is_undefined()) return make(usable(object.marked(outer)), outer);
    return unmarked(object, outer | object.mark()).marked(object.is_text() ? object.overall_mark() : object.mark());
  }

 private:
  Value unmarked(const Object& object, Mark mark) {
    switch (object.kind()) {
      case Object::Kind::kBool: return Value::boolean(object.as_integer() != 0);
      case Object::Kind::kInteger: return Value::integer(object.as_integer());
      case Object::Kind::kBigInteger: return Value::decimal(object.as_digits());
      case Object::Kind::kFloat: return Value::real(object.as_real());
      case Object::Kind::kText: return text_value(object);
      case Object::Kind::kList:
      case Object::Kind::kTuple: return sequence(object, mark);
      case Object::Kind::kDict: return map(object, mark);
      case Object::Kind::kSpecial: return make(printed(object), mark);
      case Object::Kind::kPending: return Value::pending();
      case Object::Kind::kUnknown: return unknown_value(object);
      default: return {};
    }
  }

  Value sequence(const Object& object, Mark mark) {
    std::vector<Value> items;
    for (const Slot& slot : object.items()) {
      if (const Object item = force(slot); !item.is_omit()) items.push_back(make(item, mark));
    }
    return Value::seq(std::move(items));
  }

  Value map(const Object& object, Mark mark) {
    std::vector<Entry> entries;
    for (const Pair& pair : object.table()) {
      const Object value = force(pair.value);
      if (!value.is_omit()) entries.push_back({std::string(printed(pair.key).as_text()), make(value, mark)});
    }
    return Value::map(std::move(entries));
  }

  size_t count_ = 0;
};

struct UnknownCell final : Cell {
  explicit UnknownCell(Value value) : unknown(std::move(value)) {}

  Value unknown;
};

const UnknownCell* find_recipe(const Object& object) {
  return object.kind() == Object::Kind::kUnknown ? dynamic_cast<const UnknownCell*>(object.cell()) : nullptr;
}

}  // namespace

Object undefined(Undefined::Reason reason, Object key, Object owner) {
  Object object = Object::holding(Object::Kind::kUndefined, new Undefined);
  Undefined& cell = as_undefined(object);
  cell.reason = reason;
  cell.key = std::move(key);
  cell.owner = std::move(owner);
  return object;
}

Object undefined(Diagnostic diagnostic) {
  Object object = undefined(Undefined::Reason::kGiven);
  as_undefined(object).diagnostic = std::move(diagnostic);
  return object;
}

Object usable(const Object& object) {
  if (object.is_unresolved()) throw Unresolved{object};
  if (!object.is_undefined()) return object;
  if (as_undefined(object).reason != Undefined::Reason::kNoElse) throw UndefinedUse{object};
  return Object::view("").marked(object.mark());
}

Object look_if_defined(const Slot& slot) {
  Object object = force(slot);
  observe(object.mark());
  if (object.is_unresolved()) throw Unresolved{object};
  return object;
}

std::vector<Object> look_at_all(std::span<const Slot> slots) {
  auto objects = vector_of<Object>(slots, [&](const Slot& slot) { return force(slot); });
  for (Object& object : objects) object = look(object);
  return objects;
}

void reading_all_of(const Object& object, FunctionRef<void()> read) {
  try {
    read();
  } catch (const Unresolved&) {
    force_deeply(object);
    throw;
  }
}

Object guard(const Place& place, OnUndefined on_undefined, FunctionRef<Slot()> body) {
  const Observation observation;
  try {
    return placed(force(body()), place);
  } catch (const Unresolved& unresolved) {
    return made_opaque(unresolved.value).marked(meter.observed);
  } catch (UndefinedUse& use) {
    use.value = placed(use.value, place);
    if (on_undefined == OnUndefined::kThrow) throw;
    return use.value;
  } catch (Error& error) {
    withhold(error, meter.observed, place.range());
    throw;
  }
}

void Concatenation::append(std::string_view bytes, Mark mark) {
  const size_t begin = bytes_.size();
  if (begin + bytes.size() > limits::kTextBytes) check_text_size(static_cast<double>(begin + bytes.size()));
  bytes_.append(bytes);
  if (mark.empty()) return;
  if (!runs_.empty() && runs_.back().end == begin && runs_.back().mark == mark) {
    runs_.back().end = bytes_.size();
  } else {
    check_item_count(static_cast<double>(runs_.size() + 1));
    runs_.push_back({begin, bytes_.size(), mark});
  }
}

void Concatenation::append(const Object& text) {
  if (text.is_unresolved()) {
    if (!unresolved_ || text.kind() == Object::Kind::kPending) unresolved_ = made_opaque(text);
  } else if (text.runs().empty()) {
    append(text.as_text(), text.overall_mark());
  } else {
    append_marked(text);
  }
}

void Concatenation::append_marked(const Object& text) {
  const std::string_view bytes = text.as_text();
  size_t done = 0;
  for (const Run& run : text.runs()) {
    if (run.begin > done) append(bytes.substr(done, run.begin - done), text.overall_mark());
    append(bytes.substr(run.begin, run.end - run.begin), run.mark | text.overall_mark());
    done = run.end;
  }
  if (done < bytes.size()) append(bytes.substr(done), text.overall_mark());
}

void Concatenation::append_printed(const Slot& slot) {
  spend(1);
  const Object object = force(slot);
  if (object.kind() == Object::Kind::kInteger) {
    append(object.as_digits(), object.mark());
  } else {
    append(object.is_text() || object.is_unresolved() ? object : printed(object));
  }
}

Object Concatenation::finish() && {
  if (!unresolved_) return Object::text(std::move(bytes_), std::move(runs_));
  for (const Run& run : runs_) unresolved_->add_mark(run.mark);
  return *unresolved_;
}

Object from_value(const Value& value) {
  return unmarked_object(value).marked(value.is_unknown() ? value.deep_mark() : value.mark());
}

Value to_value(const Slot& slot) { return ValueMaker().make(force(slot), {}); }

Object unknown_object(const Value& unknown) {
  return Object::holding(Object::Kind::kUnknown, new UnknownCell(unknown)).marked(unknown.deep_mark());
}

Value unknown_value(const Object& unknown) {
  const UnknownCell* recipe = find_recipe(unknown);
  return recipe != nullptr ? recipe->unknown : Value::unknown({});
}

Object made_opaque(const Object& unresolved) {
  return find_recipe(unresolved) != nullptr ? Object::unknown().marked(unresolved.mark()) : unresolved;
}

std::optional<Object> member_of_unknown(const Object& subject, const Object& key) {
  const UnknownCell* recipe = find_recipe(subject);
  if (recipe == nullptr || !key.is_text() || key.mark().secret()) return std::nullopt;
  return unknown_object(unknown_member(recipe->unknown, std::string(key.as_text()), {})).marked(subject.mark());
}

Object concatenated(std::span<const Object> parts) {
  Concatenation printed_parts;
  for (const Object& part : parts) printed_parts.append_printed(part);
  Object joined = std::move(printed_parts).finish();
  if (joined.kind() != Object::Kind::kUnknown) return joined;
  TextBuilder text;
  for (const Object& part : parts) {
    if (!part.is_text() && part.kind() != Object::Kind::kUnknown) return joined;
    text.append(to_value(part));
  }
  return unknown_object(std::move(text).finish());
}

}  // namespace inlay::jinja
