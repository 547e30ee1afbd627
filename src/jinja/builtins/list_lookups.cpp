#include <algorithm>

#include "base/strings.h"
#include "formats/pcre.h"
#include "jinja/builtins/builtins.h"

/// The lookups that make a list of their terms alone.
namespace inlay::jinja {
namespace {

/// A term of `sequence` is `[start-]end[/stride][:format]`, or `name=value` words.
void take_sequence_term(std::string_view term, Table& options) {
  formats::Pcre shortcut(R"((?i)(?:(0?x?[0-9a-f]+)-)?(0?x?[0-9a-f]+)(?:/(0?x?[0-9a-f]+))?(?::(.+))?)");
  if (const auto groups = shortcut.find(term, formats::Pcre::Anchor::kWhole)) {
    size_t group = 0;
    for (const std::string_view name : {"start", "end", "stride", "format"}) {
      if (const std::string_view part = (*groups)[++group]; !part.empty()) options.set(name, Object::text(part));
    }
    return;
  }
  formats::Pcre words(R"re((\w+)=(?|"([^"]*)"|'([^']*)'|(\S*))|\S+)re");
  words.find_each(term, [&](const formats::Pcre::Groups& word) {
    if (word[1].empty()) throw_bad_argument("a sequence is like `2-10/2:web%02d` or `start=2 end=10 stride=2`");
    options.set(Object::text(word[1]), Object::text(word[2]));
    return true;
  });
}

Object whole_option(const Table& options, std::string_view name) {
  const Object value = option(options, name);
  if (value.is_none()) return Object::integer(1);
  std::optional<Object> number = parse_int(str(value), 10);
  if (!number) number = parse_int(str(value), 0);
  if (!number) throw_bad_argument(fmt::format("`{}` is a whole number", name));
  return *std::move(number);
}

Object plus(const Slot& a, const Slot& b) { return look(calculate(Arithmetic::kAdd, a, b)); }

Items sequence_numbers(const BuiltinCall& call, const Table& options) {
  const bool counted = !option(options, "count").is_none();
  if (counted != option(options, "end").is_none()) throw_bad_argument("a sequence takes either `end` or `count`");
  const Object start = whole_option(options, "start");
  const Object stride = whole_option(options, "stride");
  Object end = whole_option(options, counted ? "count" : "end");
  if (!truth(stride) || (counted && !truth(end))) return {};
  if (counted) end = plus(plus(start, calculate(Arithmetic::kMultiply, end, stride)), Object::integer(-1));
  const bool rises = stride.as_integer() > 0;
  if (rises ? order(end, start) < 0 : order(end, start) > 0) {
    throw_bad_argument("`stride` leads away from the end: it is negative to count backwards");
  }
  const Builtin& range = require_builtin(Role::kFunction, call.dialect(), "range");
  return iterate(look(apply(call, range, {{start, plus(end, Object::integer(rises ? 1 : -1)), stride}})));
}

Slot sequence(const BuiltinCall& call) {
  std::vector<Object> terms = look_at_all(call.rest());
  if (terms.empty()) terms.push_back(Object::view(""));
  Items all;
  for (const Object& term : terms) {
    Table options = call.options();
    take_sequence_term(str(term), options);
    check_options(options, {"start", "end", "count", "stride", "format"});
    const std::string format = options.find("format") != nullptr ? str(option(options, "format")) : "%d";
    if (std::ranges::count(format, '%') != 1) throw_bad_argument("`format` has one %, as in web%02d");
    Items items = sequence_numbers(call, options);
    check_item_count(static_cast<double>(all.size() + items.size()));
    for (Slot& item : items) item = Object::text(percent_format(format, look(item)));
    all.insert(all.end(), items.begin(), items.end());
  }
  return Object::list(std::move(all));
}

Slot flat_items(const BuiltinCall& call) {
  Items all;
  for (const Object& term : look_at_all(call.rest())) {
    const Items parts = term.is_sequence() ? iterate(term) : Items{term};
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return Object::list(std::move(all));
}

Slot dict(const BuiltinCall& call) {
  Items all;
  for (const Slot& term : call.rest()) {
    const Items parts =
        iterate(look(apply(call, *find_builtin(Role::kFilter, Dialect::kAnsible, "dict2items"), {{term}})));
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return Object::list(std::move(all));
}

Slot indexed_items(const BuiltinCall& call) {
  Items items = iterate(look(flat_items(call)));
  for (size_t i = 0; i < items.size(); ++i) items[i] = Object::tuple({Object::count(i), items[i]});
  return Object::list(std::move(items));
}

Slot random_choice(const BuiltinCall& call) {
  if (call.rest().empty()) return Object::list({});
  const Object terms = Object::list({call.rest().begin(), call.rest().end()});
  return Object::list({apply(call, require_builtin(Role::kFilter, call.dialect(), "random"), {{terms}})});
}

/// A copy of `record` that lacks the key at the end of `path`.
Object without_member(const Object& record, std::span<const std::string_view> path) {
  const Descent descent;
  Table table = record.table();
  spend(table.size());
  const Object key = Object::text(path.front());
  if (path.size() == 1) {
    table.take(key);
  } else {
    table.set(key, without_member(look(*table.find(key)), path.subspan(1)));
  }
  return Object::dict(std::move(table));
}

/// Unlike the filter, it takes the list out of each record.
Slot subelements_lookup(const BuiltinCall& call) {
  const Builtin& filter = require_builtin(Role::kFilter, call.dialect(), "subelements");
  if (call.given(2)) check_options(call[2].table(), {"skip_missing"});
  const Object skip = Object::boolean(call.given(2) && option_is_on(call[2].table(), "skip_missing"));
  const std::vector<std::string_view> path = split(call.text(1), ".");
  Items pairs;
  for (const Object& record : look_at_all(call[0].is_dict() ? values_of(call[0].table()) : call[0].items())) {
    if (truth(option(record.table(), "skipped"))) continue;
    const Object found = look(apply(call, filter, {{Object::list({record}), call.slot(1), skip}}));
    if (found.items().empty()) continue;
    const Object rest = without_member(record, path);
    for (const Slot& pair : found.items()) pairs.emplace_back(Object::tuple({rest, look(pair).items()[1]}));
    check_item_count(static_cast<double>(pairs.size()));
  }
  return Object::list(std::move(pairs));
}

/// As in Ansible, the text `None` or `null` ends its list, and a list of one item counts as that item.
void flatten_terms(Items& flat, std::span<const Slot> terms) {
  const Descent descent;
  for (const Slot& slot : terms) {
    Object term = force(slot);
    while (term.is_list() && look(term).items().size() == 1) term = force(term.items().front());
    if (term.is_text() && term.mark().empty() && (term.as_text() == "None" || term.as_text() == "null")) return;
    if (term.is_list() || term.is_unresolved() || term.is_undefined()) {
      flatten_terms(flat, look(term).items());
    } else {
      spend(1);
      flat.emplace_back(term);
      check_item_count(static_cast<double>(flat.size()));
    }
  }
}

Slot flattened_lookup(const BuiltinCall& call) {
  Items flat;
  flatten_terms(flat, call.rest());
  return Object::list(std::move(flat));
}

constexpr Builtin kListLookups[] = {
    {"dict(*)", "Turns each dict into items that have a `key` and a `value`.", dict},
    {"flattened(*)", "Joins lists, at any depth, into one flat list.", flattened_lookup},
    {"indexed_items(*)", "Pairs each item of the lists with its position, which counts from 0.", indexed_items},
    {"items(*)", "Joins the lists into one. Lists inside them stay lists.", flat_items},
    {"list(*)", "Gives its arguments as they are.",
     [](const BuiltinCall& call) -> Slot { return Object::list({call.rest().begin(), call.rest().end()}); }},
    {"nested(*)", "Gives every way to take one item from each list.",
     [](const BuiltinCall& call) -> Slot { return product_of(lists_in(call.rest())); }},
    {"random_choice(*)", "Gives one of its arguments at random.", random_choice},
    {"sequence(*, **)",
     "Gives a run of numbers as strings. Write it like `2-10/2:web%02d`, or with `start`, `end` or `count`, `stride` "
     "and `format`.",
     sequence},
    {"subelements(list, key, flags?)",
     "Pairs each dict of a list with each item of the list that it holds under `key`. `flags` may be `{'skip_missing': "
     "true}`.",
     subelements_lookup},
    {"together(*)",
     "Groups the first items of all lists, then the second items, and so on. A shorter list is filled with none.",
     [](const BuiltinCall& call) -> Slot { return zipped(lists_in(call.rest()), Slot()); }},
};

}  // namespace

Builtins list_lookups() { return kListLookups; }

}  // namespace inlay::jinja
