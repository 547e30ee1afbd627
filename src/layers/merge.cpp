#include "layers/merge.h"

#include <algorithm>
#include <set>

namespace inlay::layers {
namespace {

using Status = StepEffect::Status;

constexpr Fault kFalseIgnored = {"Nomad ignores false for this key once it is true",
                                 "remove the earlier true; a default of true cannot be switched off"};
constexpr Fault kZeroIgnored = {"Nomad takes 0, \"\", \"0s\" and [] for \"not set\" in this key",
                                "remove the earlier value; a default cannot be set to zero"};
constexpr Fault kNegativeIgnored = {"Nomad ignores a negative value for this key", "give a value above zero"};
constexpr Fault kFirstStays = {"Nomad keeps the first value of this key", "set it in one file only"};
constexpr Fault kNeverUsed = {"Nomad accepts this key and never uses it", "remove it"};
constexpr Fault kReplacedWhole = {"Nomad replaces this block whole with a later one",
                                  "put all its keys in the later block"};

bool is_negative(const Value& value) {
  return value.is_text() ? value.as_text().starts_with('-') : value.is_integer() && value.as_integer() < 0;
}

bool accumulates(const Key& key) {
  return key.is_keyed() || key.merge() == Merge::kAppend || key.merge() == Merge::kAppendUnique;
}

/// Keeps the effects of the steps, and which of those steps still count.
class EffectList {
 public:
  void use(const Step& step) {
    standing_.push_back(effects_.size());
    effects_.push_back({.step = &step});
  }
  void replace_with(const Step& step, const Fault* fault) {
    for (const size_t index : standing_) effects_[index] = {effects_[index].step, Status::kReplaced, &step, fault};
    standing_.clear();
  }
  void record(const StepEffect& effect) { effects_.push_back(effect); }
  bool holds_nonzero(Shape shape) const {
    return std::ranges::any_of(standing_, [&](size_t index) { return !is_zero(shape, effects_[index].step->value); });
  }
  std::vector<StepEffect> effects() && { return std::move(effects_); }

 private:
  std::vector<StepEffect> effects_;
  std::vector<size_t> standing_;
};

std::vector<StepEffect> intended_effects(const Node& attribute) {
  EffectList list;
  for (const Step& step : attribute.steps()) {
    if (step.role == Step::Role::kForces) continue;
    if (!accumulates(attribute.key())) list.replace_with(step, nullptr);
    list.use(step);
  }
  return std::move(list).effects();
}

const Fault* reason_to_ignore(const Key& key, std::span<const Step> turn, const EffectList& list) {
  const bool zero = std::ranges::all_of(turn, [&](const Step& step) { return is_zero(key.shape(), step.value); });
  switch (key.merge()) {
    case Merge::kTrueWins: return zero && list.holds_nonzero(key.shape()) ? &kFalseIgnored : nullptr;
    case Merge::kPositiveWins:
      if (is_negative(turn.back().value)) return &kNegativeIgnored;
      [[fallthrough]];
    case Merge::kNonzeroWins: return zero && list.holds_nonzero(key.shape()) ? &kZeroIgnored : nullptr;
    case Merge::kFirstWins: return list.holds_nonzero(key.shape()) ? &kFirstStays : nullptr;
    case Merge::kIgnored: return &kNeverUsed;
    default: return nullptr;
  }
}

/// Within one turn Nomad only decodes: the last scalar stays, and lists and maps gather.
void apply_turn(const Key& key, std::span<const Step> turn, EffectList& list) {
  if (!key.is_list() && !key.is_keyed()) {
    for (const Step& step : turn.first(turn.size() - 1)) list.record({&step, Status::kReplaced, &turn.back()});
    turn = turn.last(1);
  }
  if (const Fault* fault = reason_to_ignore(key, turn, list)) {
    for (const Step& step : turn) list.record({&step, Status::kIgnored, nullptr, fault});
    return;
  }
  if (key.shape() == Shape::kOpenBlock) {
    list.replace_with(turn.front(), &kReplacedWhole);
  } else if (!accumulates(key)) {
    list.replace_with(turn.front(), nullptr);
  }
  for (const Step& step : turn) list.use(step);
}

std::vector<StepEffect> effects_in_nomad(const Node& attribute) {
  EffectList list;
  for (std::span<const Step> rest = attribute.steps(); !rest.empty();) {
    const Step& step = rest.front();
    size_t taken = 1;
    if (step.role == Step::Role::kDropped) {
      list.record({&step, Status::kIgnored, nullptr, step.fault});
    } else if (step.role == Step::Role::kForces || step.origin.turn == 0) {
      list.replace_with(step, step.fault);
      list.use(step);
    } else {
      while (taken < rest.size() && rest[taken].origin.turn == step.origin.turn && rest[taken].role == step.role)
        ++taken;
      apply_turn(attribute.key(), rest.first(taken), list);
    }
    rest = rest.subspan(taken);
  }
  return std::move(list).effects();
}

Value join_lists(const Key& key, std::span<const Value> lists) {
  std::vector<Value> items;
  std::set<std::string_view> seen;
  for (const Value& list : lists) {
    for (const Value& item : list.items()) {
      if (key.merge() != Merge::kAppendUnique || !seen.contains(item.as_text())) items.push_back(item);
    }
    // A list may repeat an item of its own.
    if (key.merge() == Merge::kAppendUnique) {
      for (const Value& item : list.items()) seen.insert(item.as_text());
    }
  }
  return Value::seq(std::move(items));
}

}  // namespace

Value merge_maps(std::span<const Value> maps) {
  if (maps.size() == 1) return maps.front();
  std::vector<Entry> entries;
  std::map<std::string_view, std::vector<Value>> layers;
  for (const Value& map : maps) {
    for (const auto& [name, value] : map.entries()) {
      std::vector<Value>& earlier = layers[name];
      if (earlier.empty()) entries.push_back({.key = name});
      if (!earlier.empty() && !(value.is_map() && earlier.back().is_map())) earlier.clear();
      earlier.push_back(value);
    }
  }
  for (Entry& entry : entries) entry.value = merge_maps(layers[entry.key]);
  return Value::map(std::move(entries));
}

std::vector<StepEffect> effects_of(const Node& attribute, View view) {
  return view == View::kIntended ? intended_effects(attribute) : effects_in_nomad(attribute);
}

std::vector<const Step*> steps_used(const Node& attribute, View view) {
  std::vector<const Step*> used;
  for (const StepEffect& effect : effects_of(attribute, view)) {
    if (effect.status == Status::kUsed) used.push_back(effect.step);
  }
  return used;
}

Value combine(const Key& key, std::span<const Value> values) {
  std::vector<Value> given;
  for (const Value& value : values) {
    if (!value.is_known()) return value;
    if (!value.is_null()) given.push_back(value);
  }
  if (given.size() <= 1) return given.empty() ? Value() : given.front();
  return key.is_keyed() ? merge_maps(given) : join_lists(key, given);
}

Value value_of(const Node& attribute, View view) {
  const auto values = vector_of<Value>(steps_used(attribute, view), [&](const Step* step) { return step->value; });
  return combine(attribute.key(), values);
}

bool is_zero(Shape shape, const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kBool: return !value.as_bool();
    case Value::Kind::kInteger: return value.as_integer() == 0;
    case Value::Kind::kReal: return value.as_real() == 0;
    case Value::Kind::kText: return value.as_text() == (shape == Shape::kDuration ? "0s" : "");
    case Value::Kind::kSeq: return value.items().empty();
    case Value::Kind::kMap: return value.entries().empty();
    default: return value.is_null();
  }
}

bool same_value(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  switch (a.kind()) {
    case Value::Kind::kBool: return a.as_bool() == b.as_bool();
    case Value::Kind::kInteger: return a.as_integer() == b.as_integer();
    case Value::Kind::kReal: return a.as_real() == b.as_real();
    case Value::Kind::kText: return a.as_text() == b.as_text();
    case Value::Kind::kSeq: return std::ranges::equal(a.items(), b.items(), same_value);
    case Value::Kind::kMap:
      return a.entries().size() == b.entries().size() && std::ranges::all_of(a.entries(), [&](const Entry& entry) {
               return same_value(entry.value, b[entry.key]);
             });
    default: return a.is_null();
  }
}

}  // namespace inlay::layers
