#include "jinja/data_objects.h"

#include "jinja/dates.h"
#include "jinja/interpreter.h"

namespace inlay::jinja {
namespace {

class DeferredDatum final : public Lazy {
 public:
  DeferredDatum(const Datum& datum, Interpreter& interpreter, std::string_view name)
      : datum_(datum), interpreter_(interpreter), name_(name), scope_(interpreter.host_scope()) {}

  const Datum& datum() const { return datum_; }
  Slot fresh() const {
    const auto scope = interpreter_.enter(scope_);
    return deferred(datum_, interpreter_, name_);
  }

 private:
  Object compute() override {
    const auto scope = interpreter_.enter(scope_);
    return datum_.is_deferred() ? interpreter_.resolve(datum_, name_) : to_object(datum_, &interpreter_, name_);
  }

  const Datum& datum_;
  Interpreter& interpreter_;
  std::string_view name_;
  HostScope* scope_;
};

Object list_object(const Datum& list, Interpreter* interpreter, std::string_view name) {
  auto items = vector_of<Slot>(list.parts(), [&](const Datum& item) { return to_object(item, interpreter, name); });
  Object object = Object::list(std::move(items));
  object.as_list().provenance = Provenance::kVariable;
  return object;
}

Object dict_object(const Datum& map, Interpreter* interpreter) {
  const std::span<const Datum> parts = map.parts();
  Table table;
  table.reserve(parts.size() / 2);
  Mark keys;
  for (size_t i = 0; i < parts.size(); i += 2) {
    Object key = to_object(parts[i], interpreter);
    Object value = to_object(parts[i + 1], interpreter, key.mark().secret() ? "" : parts[i].bytes());
    keys |= key.mark();
    if (key.is_text()) {
      table.add(std::move(key), std::move(value));
    } else {
      table.set(std::move(key), std::move(value));  // Python takes 1, 1.0 and true for one key.
    }
  }
  Object object = Object::dict(std::move(table));
  object.as_dict().provenance = Provenance::kVariable;
  object.add_mark(keys);
  return object;
}

Object unmarked_object(const Datum& datum, Interpreter* interpreter, std::string_view name) {
  switch (datum.kind) {
    case Datum::Kind::kNull: return {};
    case Datum::Kind::kBool: return Object::boolean(datum.integer != 0);
    case Datum::Kind::kInteger: return Object::integer(datum.integer);
    case Datum::Kind::kFloat: return Object::real(datum.real);
    case Datum::Kind::kList: return list_object(datum, interpreter, name);
    case Datum::Kind::kMap: return dict_object(datum, interpreter);
    case Datum::Kind::kMarkedText: return from_value(*datum.value);
    case Datum::Kind::kBigInteger: return Object::whole(std::string(datum.bytes()));
    case Datum::Kind::kDate: return make_special<Date>(*parse_yaml_moment(datum.bytes()));
    default: break;
  }
  if (interpreter == nullptr) return Object::text(datum.bytes());
  return datum.is_deferred() ? deferred(datum, *interpreter, name).unobserved() : Object::view(datum.bytes());
}

Slot stored_slot(const Slot& slot) {
  const Object& object = slot.unobserved();
  if (object.kind() != Object::Kind::kLazy) return stored_copy(object);
  const auto* variable = dynamic_cast<const DeferredDatum*>(object.cell());
  return variable != nullptr ? variable->fresh().marked(object.mark()) : stored_copy(force(slot));
}

}  // namespace

Object to_object(const Datum& datum, Interpreter* interpreter, std::string_view name) {
  const Descent descent;
  spend(1);
  Object object = unmarked_object(datum, interpreter, name);
  object.add_mark(datum.mark());
  return object;
}

Slot deferred(const Datum& datum, Interpreter& interpreter, std::string_view name) {
  return Object::holding(Object::Kind::kLazy, new DeferredDatum(datum, interpreter, name));
}

std::optional<std::string_view> ciphertext_of(const Slot& slot) {
  const auto* variable = dynamic_cast<const DeferredDatum*>(slot.unobserved().cell());
  if (variable == nullptr || variable->datum().kind != Datum::Kind::kEncrypted) return std::nullopt;
  return variable->datum().bytes();
}

Object stored_copy(const Object& result) {
  const Descent descent;
  spend(1);
  if (result.dict_source() != nullptr) return result;
  Object copy;
  if (result.is_sequence()) {
    auto items = vector_of<Slot>(result.items(), [&](const Slot& item) { return stored_slot(item); });
    copy = result.is_list() ? Object::list(std::move(items)) : Object::tuple(std::move(items));
    copy.as_list().provenance = Provenance::kVariable;
  } else if (result.is_dict()) {
    Table table;
    for (const Pair& pair : result.table()) table.add(pair.key, stored_slot(pair.value));
    copy = Object::dict(std::move(table));
    copy.as_dict().provenance = Provenance::kVariable;
  } else if (result.kind() != Object::Kind::kSpecial || is_time(result)) {
    return result;
  } else {
    return printed(result, Dialect::kAnsible, {});
  }
  copy.add_mark(result.mark());
  return copy;
}

}  // namespace inlay::jinja
