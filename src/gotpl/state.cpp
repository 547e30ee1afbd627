#include "gotpl/state.h"

#include <algorithm>

#include "base/limits.h"
#include "value/budget.h"
#include "value/unknown.h"

namespace inlay::gotpl {
namespace {

/// Go sees no field in it. Its content is a map all the same.
constexpr GoType kScratchType{{}, GoType::Kind::kStruct, "*template.Scratch", nullptr, {}, "scratch"};

size_t bytes_of_entry(const std::string& key) {
  constexpr size_t kBytesOfOneNode = 128;
  ValueBudget::spend_on_bytes(kBytesOfOneNode + key.size());
  return kBytesOfOneNode + key.size();
}

}  // namespace

void Effects::add(const Effects& other) {
  ValueBudget::spend(other.variables.size() + other.writes.size());
  variables.insert(variables.end(), other.variables.begin(), other.variables.end());
  scratch = scratch || other.scratch;
  dicts = dicts || other.dicts;
  jumps = jumps || other.jumps;
  writes.insert(other.writes.begin(), other.writes.end());
}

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
    changed_bytes_.spend(sizeof(OwnType));
    changed_.push_back(map);
    own->changed.emplace();
    for (const Entry& entry : map.content().entries()) {
      changed_bytes_.spend(bytes_of_entry(entry.key));
      own->changed->emplace(entry.key, entry.value);
    }
  }
  own->latest = {};
  own->changed_under |= key.deep_mark() | control | map.mark().if_secret();
  if (!value) {
    changed_bytes_.give_back(own->changed->erase(key.as_text()) * bytes_of_entry(key.as_text()));
    return;
  }
  if (own->role == OwnType::Role::kScratch && has_role(*value, OwnType::Role::kDict))
    own_type(*value)->role = own->role;
  if (own->changed->insert_or_assign(key.as_text(), as_element(*value)).second)
    changed_bytes_.spend(bytes_of_entry(key.as_text()));
}

void RenderState::doubt(const Effects& effects, const Value& decider) {
  if (effects.scratch || effects.dicts) scratch_doubt_ = decided_by(scratch_doubt_, decider);
  if (effects.dicts) dict_doubt_ = decided_by(dict_doubt_, decider);
  if (decider.is_known()) return;
  ValueBudget::spend(effects.writes.size());
  for (const auto& [offset, operands] : effects.writes) {
    // The path, the user, the group and the mode follow the function's name.
    std::vector<Value> settings(4);
    for (size_t i = 0; i < settings.size() && i + 1 < operands.size(); ++i) settings[i] = operands[i + 1].constant;
    files.foresee(settings, decider, operands.front().where.through(operands.back().where));
  }
}

Value RenderState::under_doubt(const Value& value) const { return decided_by(value, dict_doubt_); }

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
  const bool holds_dict =
      !value.content().is_null() && std::ranges::count(type.fields, &kDictType, &StructField::type) > 0;
  if (type.name != kListType.name && type.name != kDictType.name && !holds_dict) return value;
  if (depth > limits::kNesting) refuse_past_limit("a value is nested too deeply", limits::kNesting, "levels");
  if (value.content().is_seq()) {
    ValueBudget::spend(1 + elements_of(value).size());
    std::vector<Value> items;
    for (const Value& item : elements_of(value)) items.push_back(copy_of(item, depth + 1));
    const Value copy = Value::seq(std::move(items));
    return (holds_dict ? typed(type, copy) : copy).marked(value.mark());
  }
  ValueBudget::spend(1 + size_of(value));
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
  return value.marked(outer_mark(decider).if_secret());
}

}  // namespace inlay::gotpl
