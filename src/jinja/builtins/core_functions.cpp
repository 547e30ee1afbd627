#include <algorithm>
#include <cmath>

#include "jinja/builtins/tables.h"
#include "jinja/interpreter.h"

/// Jinja's global functions.
namespace inlay::jinja {
namespace {

Slot range(const Call& call) {
  const int64_t start = call.passed(1) ? call.integer(0) : 0;
  const int64_t stop = call.integer(call.passed(1) ? 1 : 0);
  const int64_t step = call.integer(2, 1);
  if (step == 0) throw_bad_argument("a range cannot step by zero");
  const long double count = std::max(std::ceil((static_cast<long double>(stop) - start) / step), 0.0L);
  check_item_count(static_cast<double>(count));
  Items numbers(static_cast<size_t>(count));
  spend(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = Object::integer(static_cast<int64_t>(static_cast<uint64_t>(start) + i * static_cast<uint64_t>(step)));
  }
  return Object::list(std::move(numbers));
}

Table table_of_arguments(const Call& call) {
  if (call.rest().size() > 1) throw_bad_argument("it takes one dict or one list of pairs, and names");
  Table table;
  if (!call.rest().empty()) update(table, look(call.rest()[0]));
  for (const Pair& pair : call.options()) table.set(pair.key, pair.value);
  return table;
}

class Cycler final : public Special {
 public:
  explicit Cycler(Items items) : items_(std::move(items)) {}

  std::string_view type_name() const override { return "Cycler"; }
  std::optional<Slot> attribute(std::string_view name) override {
    return name == "current" ? std::optional(items_[position_]) : std::nullopt;
  }
  std::span<const Builtin> methods() const override { return kMethods; }
  void clear() override { items_.clear(); }

 private:
  static Slot next(const Call& call) {
    Cycler& self = *call[0].special<Cycler>();
    return self.items_[std::exchange(self.position_, (self.position_ + 1) % self.items_.size())];
  }
  static Slot reset(const Call& call) {
    call[0].special<Cycler>()->position_ = 0;
    return {};
  }
  static constexpr Builtin kMethods[] = {{"next(cycler)", next, Builtin::Trait::kMutates},
                                         {"reset(cycler)", reset, Builtin::Trait::kMutates}};

  Items items_;
  size_t position_ = 0;
};

Slot cycler(const Call& call) {
  if (call.rest().empty()) throw_bad_argument("a cycler needs values to go through");
  return make_special<Cycler>(Items(call.rest().begin(), call.rest().end()));
}

/// A joiner is this, bound to a list of what it gives next and what it gives from then on.
constexpr Builtin kJoin = {"joiner(state)",
                           [](const Call& call) {
                             Items& state = call[0].as_list().items;
                             return std::exchange(state[0], state[1]);
                           },
                           Builtin::Trait::kMutates};

Slot joiner(const Call& call) {
  return make_special<Function>(kJoin,
                                Object::list({Object::view(""), call.passed(0) ? call.slot(0) : Object::view(", ")}));
}

Slot undef(const Call& call) {
  return undefined({.summary = "a variable must be set",
                    .detail = call.given(0) ? call.printed(0) : "",
                    .hint = "its default is undef(): give it a value in a higher layer"});
}

constexpr Builtin kCoreFunctions[] = {
    {"cycler(*)", cycler},
    {"dict(*, **)", [](const Call& call) -> Slot { return Object::dict(table_of_arguments(call)); }},
    {"joiner(sep?)", joiner},
    {"namespace(*, **)", [](const Call& call) -> Slot { return make_special<Namespace>(table_of_arguments(call)); }},
    {"range(start, stop?, step?)", range},
    {"undef(hint?)", undef},
    {"raise(message)",
     [](const Call& call) -> Slot {
       throw Error({.summary = "the template gave up",
                    .detail = call.printed(0),
                    .hint = "look at the condition that leads to this call"});
     }},
};

}  // namespace

Builtins core_functions() { return kCoreFunctions; }

}  // namespace inlay::jinja
