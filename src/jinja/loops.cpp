#include "jinja/interpreter.h"

namespace inlay::jinja {
namespace {

/// Sorted records lie all over memory, so the next ones are fetched while this one is rendered.
void prefetch_after(const Items& items, size_t position) {
  constexpr size_t kPairsInALine = 64 / sizeof(Pair);
  if (position + 2 >= items.size()) return;
  __builtin_prefetch(items[position + 2].unobserved().cell());
  const Object& next = items[position + 1].unobserved();
  if (!next.is_dict() || next.dict_source() != nullptr) return;
  const std::span<const Pair> pairs(next.table().begin(), std::min<size_t>(next.table().size(), 16));
  for (size_t i = 0; i < pairs.size(); i += kPairsInALine) __builtin_prefetch(&pairs[i]);
}

/// The variable `loop`. As in Jinja, the loop's `if` is tried on an item only when that item is needed, so that it sees
/// what earlier turns have changed. The cell's mark covers all that has decided which items there are.
class Loop final : public Special {
 public:
  Loop(Interpreter& interpreter, const Statement& statement, Object subject, size_t depth, Frame& scope)
      : interpreter_(interpreter), statement_(statement), subject_(std::move(subject)), depth_(depth), scope_(&scope) {
    mark = subject_.mark();
  }

  /// Gives nothing past the last item. It throws Unresolved if the loop's condition is unresolved on the way.
  std::optional<Slot> item(size_t position) {
    if (statement_.condition != nullptr) {
      while (accepted_.size() <= position && tried_ < subject_.items().size()) try_next();
      if (accepted_.size() <= position && obstacle_) throw Unresolved{*obstacle_};
    }
    const Items& items = statement_.condition != nullptr ? accepted_ : subject_.items();
    if (statement_.condition == nullptr && position < items.size()) prefetch_after(items, position);
    mark |= subject_.mark();
    return position < items.size() ? std::optional(items[position].marked(mark)) : std::nullopt;
  }

  std::string_view type_name() const override { return "LoopContext"; }
  std::span<const Builtin> methods() const override { return kMethods; }
  bool callable() const override { return statement_.recursive; }

  std::optional<Slot> attribute(std::string_view name) override {
    std::optional<Slot> value = unmarked_attribute(name);
    observe(mark);
    return value;
  }

  Slot call(Interpreter& interpreter, CallArguments& arguments, const Place& place) override {
    if (!callable())
      throw Error({.summary = "this loop cannot be called", .hint = "end its `for` tag with `recursive`"});
    if (arguments.positional.size() != 1 || !arguments.named.empty())
      throw Error({.summary = "loop() takes one list", .hint = "write it like loop(item.children)"});
    return interpreter.within([&] { return fmt::format("in the loop called at {}", place.range().place()); },
                              [&] {
                                Output out(interpreter.dialect());
                                interpreter.run_loop(statement_, force(arguments.positional[0]), depth_ + 1, *scope_,
                                                     out);
                                return std::move(out).finish();
                              });
  }

  void clear() override {
    subject_ = {};
    scope_ = {};
    accepted_.clear();
    last_seen_.reset();
  }

  size_t index = 0;

 private:
  void try_next() {
    interpreter_.count_turn();
    prefetch_after(subject_.items(), tried_);
    const Slot candidate = subject_.items()[tried_++];
    const Ref<Frame> inner = make<Frame>(scope_);
    interpreter_.assign(*statement_.target, candidate.marked(subject_.mark()), *inner);
    const Object decision = interpreter_.decide(*statement_.condition, *inner);
    mark |= decision.mark();
    if (decision.is_unresolved() && !obstacle_) {
      // The later conditions are still tried, so that one round fetches for them all.
      interpreter_.check_skippable(decision, statement_, *scope_);
      obstacle_ = decision;
    }
    if (!obstacle_ && truth(decision)) accepted_.push_back(candidate);
  }

  size_t length() {
    item(SIZE_MAX);
    return (statement_.condition != nullptr ? accepted_ : subject_.items()).size();
  }

  std::optional<Slot> unmarked_attribute(std::string_view name) {
    if (name == "index") return Object::count(index + 1);
    if (name == "index0") return Object::count(index);
    if (name == "first") return Object::boolean(index == 0);
    if (name == "last") return Object::boolean(!item(index + 1));
    if (name == "length") return Object::count(length());
    if (name == "revindex") return Object::count(length() - index);
    if (name == "revindex0") return Object::count(length() - index - 1);
    if (name == "depth") return Object::count(depth_ + 1);
    if (name == "depth0") return Object::count(depth_);
    if (name == "nextitem") return item(index + 1);
    return name == "previtem" && index > 0 ? item(index - 1) : std::nullopt;
  }

  static Slot cycle(const BuiltinCall& call) {
    if (call.rest().empty()) throw_bad_argument("cycle() needs values to go through");
    return call.rest()[call[0].special<Loop>()->index % call.rest().size()];
  }

  static Slot changed(const BuiltinCall& call) {
    std::optional<Object>& last = call[0].special<Loop>()->last_seen_;
    const Object now = Object::tuple({call.rest().begin(), call.rest().end()});
    const bool differs = !last || !equal(*last, now);
    last = now;
    return Object::boolean(differs);
  }

  static constexpr Builtin kMethods[] = {{"cycle(loop, *)", cycle},
                                         {"changed(loop, *)", changed, Builtin::Trait::kMutates}};

  Interpreter& interpreter_;
  const Statement& statement_;
  /// A list or a tuple. Items that a turn appends get their turn too.
  Object subject_;
  size_t depth_;
  Ref<Frame> scope_;
  size_t tried_ = 0;
  Items accepted_;
  std::optional<Object> obstacle_;
  std::optional<Object> last_seen_;
};

}  // namespace

void Interpreter::run_loop(const Statement& statement, const Object& subject, size_t depth, Frame& scope, Output& out) {
  Object items = guard(statement.value->place, OnUndefined::kThrow, [&] {
    const Object object = look(subject);
    return object.is_sequence() ? object : Object::list(iterate(object));
  });
  try {
    if (!items.is_unresolved())
      return run_turns(statement, make_special<Loop>(*this, statement, items, depth, scope), scope, out);
  } catch (const Unresolved& unresolved) {
    items = unresolved.value;
  }
  skip_loop(items, statement, scope);
  out.print(items, statement.place);
}

void Interpreter::run_turns(const Statement& statement, const Object& loop, Frame& scope, Output& out) {
  Loop& state = *loop.special<Loop>();
  const Override control(control_, control_);
  const Override jumps(jumps_, {});
  std::vector<size_t>& path = environment_.context.loop_path;
  const Override outer_path(path, path);
  path.push_back(0);
  const size_t printed_before = out.count();
  size_t turns = 0;
  while (const std::optional<Slot> item = state.item(turns)) {
    count_turn();
    path.back() = state.index = turns++;
    control_ |= state.mark;
    const Ref<Frame> inner = make<Frame>(&scope);
    inner->names.reserve(4);
    assign(*statement.target, *item, *inner);
    inner->names.set("loop", loop);
    if (execute(statement.body, *inner, out) == Flow::kBreak) break;
  }
  control_ |= state.mark;
  if (turns == 0) execute(statement.otherwise, *make<Frame>(&scope), out);
  if (out.count() == printed_before && !state.mark.empty()) out.note_silence(state.mark);
}

}  // namespace inlay::jinja
