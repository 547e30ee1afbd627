#include "gotpl/state.h"

#include <algorithm>

#include "base/limits.h"
#include "value/budget.h"
#include "value/unknown.h"

namespace inlay::gotpl {
namespace {

constexpr GoType kScratchType{{}, GoType::Kind::kMap, "*template.Scratch", nullptr, {}, "scratch"};

Mark if_secret(Mark mark) { return mark.secret() ? mark : Mark(); }

}  // namespace

void add_effects_of_call(std::string_view name, Effects& effects) {
  constexpr std::string_view kOfScratch[] = {"Set", "SetX", "MapSet", "MapSetX"};
  constexpr std::string_view kOfDicts[] = {"mergeMap", "sprig_merge", "sprig_mustMerge", "sprig_set", "sprig_unset"};
  effects.scratch = effects.scratch || std::ranges::count(kOfScratch, name) > 0;
  effects.dicts =
      effects.dicts || std::ranges::any_of(kOfDicts, [&](std::string_view start) { return name.starts_with(start); });
}

RenderState::RenderState(const RenderInputs& given, RunTemplate run)
    : Context(given.context),
      inputs(given),
      run_template(std::move(run)),
      scratch(with_own_type(kScratchType, Value::map({}), OwnType::Role::kScratch)) {}

RenderState::~RenderState() {
  // A map may have come to hold itself.
  for (const Value& map : changed_) {
    own_type(map)->changed.reset();
    own_type(map)->latest = {};
  }
}

void RenderState::change(const Value& map, const Value& key, const std::optional<Value>& value) {
  const OwnType* own = own_type(map);
  if (own == nullptr || own->role > OwnType::Role::kScratch) refuse_type("a map that can be changed", map);
  if (!own->changed) {
    ValueBudget::spend(map.content().entries().size());
    own->changed.emplace();
    for (const Entry& entry : map.content().entries()) own->changed->emplace(entry.key, entry.value);
    changed_.push_back(map);
  }
  own->latest = {};
  own->changed_under |= key.deep_mark() | control | if_secret(map.mark());
  if (!value) {
    own->changed->erase(key.as_text());
    return;
  }
  if (own->role == OwnType::Role::kScratch && has_role(*value, OwnType::Role::kDict))
    own_type(*value)->role = own->role;
  own->changed->insert_or_assign(key.as_text(), *value);
}

void RenderState::doubt(const Effects& effects, const Value& decider) {
  if (effects.scratch || effects.dicts) scratch_doubt_ = decided_by(scratch_doubt_, decider);
  if (effects.dicts) dict_doubt_ = decided_by(dict_doubt_, decider);
}

Value RenderState::current(const Value& value) const {
  const OwnType* own = own_type(value);
  if (own == nullptr || own->role > OwnType::Role::kScratch) return value;
  return decided_by(value.marked(own->changed_under),
                    own->role == OwnType::Role::kScratch ? scratch_doubt_ : dict_doubt_);
}

Value RenderState::snapshot(const Value& value) const {
  return changed_.empty() && scratch_doubt_.is_null() && scratch_doubt_.mark().empty() ? value : copy_of(value);
}

Value RenderState::copy_of(const Value& value, size_t depth) const {
  const GoType& type = type_of(value);
  if (type.name != kListType.name && type.name != kDictType.name) return value;
  if (depth > limits::kNesting) refuse_past_limit("a value is nested too deeply", limits::kNesting, "levels");
  ValueBudget::spend(1 + size_of(value));
  if (value.is_seq()) {
    std::vector<Value> items;
    for (const Value& item : value.items()) items.push_back(copy_of(item, depth + 1));
    return Value::seq(std::move(items)).marked(value.mark());
  }
  Value now = current(value);
  if (!now.is_known() || now.content().is_null()) return now;
  std::vector<Entry> entries;
  for (const Entry* member : members_of(now)) entries.push_back({member->key, copy_of(member->value, depth + 1)});
  return dict(std::move(entries)).marked(now.mark());
}

RenderState& state_of(const call::Call& call) {
  // The interpreter owns it, and passes it as the Context of every call.
  return const_cast<RenderState&>(static_cast<const RenderState&>(call.context()));
}

Value decided_by(const Value& value, const Value& decider) {
  if (value.is_pending() || decider.is_pending()) return Value::pending();
  if (decider.is_unknown()) return opaque_from(decider, {}).marked(value.deep_mark());
  return value.marked(if_secret(outer_mark(decider)));
}

}  // namespace inlay::gotpl
