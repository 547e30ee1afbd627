#include <algorithm>
#include <compare>

#include "base/strings.h"
#include "formats/go/go.h"
#include "formats/unicode.h"
#include "gotpl/functions/support.h"
#include "value/guard.h"

namespace inlay::gotpl::functions {
namespace {

[[noreturn]] void refuse_comparison(const Value& a, const Value& b) {
  if (&type_of(a) == &kJsonNumberType || type_of(a).methods == "item") refuse_type(type_of(b).name, a);
  refuse_type(fmt::format("a value that can be compared with {}", type_of(a).name), b);
}

std::partial_ordering order_of(const Value& a, const Value& b) {
  const GoType& left = type_of(a);
  const GoType& right = type_of(b);
  if (left.is_integer() && right.is_integer()) {
    const auto widened = [](const Value& number) {
      const int64_t bits = number.content().as_integer();
      return std::pair(type_of(number).kind == GoType::Kind::kUint || bits >= 0, static_cast<uint64_t>(bits));
    };
    return widened(a) <=> widened(b);
  }
  if (left.kind != GoType::Kind::kFloat && left.kind != GoType::Kind::kString && !left.is_integer() &&
      left.methods != "item")
    refuse_type("a number or a string", a);
  if (left.kind != right.kind || left.kind == GoType::Kind::kStruct) refuse_comparison(a, b);
  return left.kind == GoType::Kind::kFloat ? a.as_real() <=> b.as_real() : bytes_of(a) <=> bytes_of(b);
}

bool is_equal(const Value& a, const Value& b) {
  const GoType& left = type_of(a);
  const GoType& right = type_of(b);
  if (is_nil(a) || is_nil(b)) return a.content().is_null() && b.content().is_null();
  if (left.kind == right.kind && left.kind >= GoType::Kind::kSlice &&
      (a.content().is_null() || b.content().is_null())) {
    return a.content().is_null() && b.content().is_null();
  }
  if (left.kind == right.kind && (left.kind == GoType::Kind::kBool || left.kind == GoType::Kind::kStruct))
    return deeply_equal(a, b);
  if (left.kind == GoType::Kind::kBool) refuse_comparison(a, b);
  return std::is_eq(order_of(a, b));
}

Value equals_any(const Call& call) {
  return Value::boolean(
      std::ranges::any_of(call.arguments().subspan(1), [&](const Value& other) { return is_equal(call[0], other); }));
}

size_t position_in(const Value& index, size_t size) {
  if (!type_of(index).is_integer()) refuse_type("a whole number", index);
  const int64_t number = index.content().as_integer();
  if (number < 0 || static_cast<size_t>(number) >= size) refuse_index(number, size);
  return static_cast<size_t>(number);
}

Value element_at(const Value& subject, const Value& index) {
  const GoType& type = type_of(subject);
  if (type.kind == GoType::Kind::kSlice) return elements_of(subject)[position_in(index, size_of(subject))];
  if (type.kind == GoType::Kind::kString) {
    const auto byte = static_cast<unsigned char>(bytes_of(subject)[position_in(index, size_of(subject))]);
    return typed(kByteType, Value::integer(byte)).marked(subject.deep_mark());
  }
  if (type.kind != GoType::Kind::kMap) refuse_type("a string, a list or a map", subject);
  const std::optional<std::string> key = map_key(index);
  const bool wants_string = type.name.starts_with("map[string]") || type.methods == "items";
  if (!key || (wants_string && !index.content().is_text())) refuse_type("a key of the map's own type", index);
  refuse_missing(index);
  std::optional<Value> member = find_member(subject, *key);
  return member ? *std::move(member) : absent_member(subject, *key);
}

Value index_into(const Call& call) {
  Value value = call[0];
  for (const Value& key : call.arguments().subspan(1)) {
    value = state_of(call).current(value);
    if (!value.is_known()) break;
    try {
      value = element_at(value, key);
    } catch (Error& error) {
      // The call wrapper does not see what was put into a map after the map was made.
      withhold(error, value.deep_mark(), call.where());
      throw;
    }
  }
  return value;
}

Value slice(const Call& call) {
  const GoType& type = type_of(call[0]);
  if (type.kind != GoType::Kind::kSlice && type.kind != GoType::Kind::kString)
    refuse_type("a string or a list", call[0]);
  const size_t size = size_of(call[0]);
  const size_t most = call.size() > 3 ? position_in(call[3], size + 1) : size;
  const size_t end = call.size() > 2 ? position_in(call[2], most + 1) : most;
  const size_t begin = call.size() > 1 ? position_in(call[1], end + 1) : 0;
  if (type.kind == GoType::Kind::kString)
    return Value::text(bytes_of(call[0]).substr(begin, end - begin)).marked(call[0].deep_mark());
  const std::span<const Value> kept = elements_of(call[0]).subspan(begin, end - begin);
  const Value list = Value::seq({kept.begin(), kept.end()});
  return type.name == kListType.name ? list : typed(type, list);
}

/// The arguments of an escaping function, as one string.
std::string printed_arguments(const Call& call) {
  for (const Value& argument : call.arguments()) {
    TextBuilder unused;
    if (is_nil(argument)) print_result(argument, unused);
  }
  return sprint(call.arguments()).as_text();
}

Value escape_html(const Call& call) {
  std::string text = printed_arguments(call);
  constexpr std::pair<std::string_view, std::string_view> kEntities[] = {
      {"&", "&amp;"}, {"\"", "&#34;"}, {"'", "&#39;"}, {"<", "&lt;"}, {">", "&gt;"}, {{"\0", 1}, "\uFFFD"}};
  for (const auto& [character, entity] : kEntities) text = replace_all(text, character, entity);
  return Value::text(std::move(text));
}

Value escape_javascript(const Call& call) {
  std::string text;
  for (const char32_t c : formats::code_points(printed_arguments(call))) {
    if (std::u32string_view(U"<>&=").find(c) != std::u32string_view::npos ||
        (c != 0x7F && !formats::go::is_printable(c))) {
      text += fmt::format("\\u{:04X}", static_cast<uint32_t>(c));
      continue;
    }
    if (c == '\\' || c == '\'' || c == '"') text += '\\';
    formats::append_utf8(text, c);
  }
  return Value::text(std::move(text));
}

Value execute_template(const Call& call) {
  RenderState& state = state_of(call);
  const Value dot = state.unresolved_argument.value_or(call.size() > 1 ? call[1] : Value());
  return state.run_template(call.text(0), dot).marked(call[0].deep_mark());
}

Value first_filled(const Call& call) {
  const auto found = std::ranges::find_if(call.arguments(), is_true);
  return found != call.arguments().end() ? *found : Value();
}

Value fail(const Call& call) {
  throw Error({.summary = "the template stops itself with sprig_fail",
               .detail = call.text(0),
               .hint = "give it what it asks for"});
}

std::string_view kind_name(const Value& value) {
  constexpr std::string_view kNames[] = {"invalid", "bool",  "",    "",       "float64",
                                         "string",  "slice", "map", "struct", "chan"};
  const GoType& type = type_of(value);
  if (type.is_pointer()) return "ptr";
  return type.is_integer() ? type.name : kNames[static_cast<size_t>(type.kind)];
}

constexpr Function kLanguageRows[] = {
    {.signature = "and(first: any, rest...: any) -> any",
     .doc = "The first argument that is false, or else the last. It evaluates none after that one.",
     .example = {R"(and 1 0 "a")", "0"}},
    {.signature = "or(first: any, rest...: any) -> any",
     .doc = "The first argument that is true, or else the last. It evaluates none after that one.",
     .example = {R"(or "" "fallback")", "fallback"}},
    {.signature = "not(value: any) -> bool",
     .doc = "Whether `value` is false, 0, nil or empty.",
     .example = {R"(not "")", "true"},
     .run = [](const Call& call) { return Value::boolean(!is_true(call[0])); },
     .marking = Marking::kElements},
    {.signature = "eq(a: any, b: any, more...: any) -> bool",
     .doc = "Whether `a` equals any of the others. A whole number does not compare with a float or a string.",
     .example = {"eq 2 1 2", "true"},
     .run = equals_any},
    {.signature = "ne(a: any, b: any) -> bool",
     .doc = "Whether `a` differs from `b`.",
     .example = {R"(ne "a" "b")", "true"},
     .run = [](const Call& call) { return Value::boolean(!is_equal(call[0], call[1])); }},
    {.signature = "lt(a: any, b: any) -> bool",
     .doc = "Whether `a` is less than `b`. Both are whole numbers, floats or strings.",
     .example = {"lt 1 2", "true"},
     .run = [](const Call& call) { return Value::boolean(std::is_lt(order_of(call[0], call[1]))); }},
    {.signature = "le(a: any, b: any) -> bool",
     .doc = "Whether `a` is at most `b`.",
     .example = {"le 2 2", "true"},
     .run = [](const Call& call) { return Value::boolean(std::is_lteq(order_of(call[0], call[1]))); }},
    {.signature = "gt(a: any, b: any) -> bool",
     .doc = "Whether `a` is more than `b`.",
     .example = {R"(gt "b" "a")", "true"},
     .run = [](const Call& call) { return Value::boolean(!std::is_lteq(order_of(call[0], call[1]))); }},
    {.signature = "ge(a: any, b: any) -> bool",
     .doc = "Whether `a` is at least `b`.",
     .example = {"ge 1.5 2.5", "false"},
     .run = [](const Call& call) { return Value::boolean(!std::is_lt(order_of(call[0], call[1]))); }},
    {.signature = "len(value: any) -> int",
     .doc = "The size of a list or a map, or the bytes of a string.",
     .example = {R"(len "abc")", "3"},
     .run = [](const Call& call) { return Value::integer(static_cast<int64_t>(size_of(call[0]))); },
     .marking = Marking::kElements},
    {.signature = "index(subject: any, keys...: any) -> any",
     .doc = "The element that the keys lead to, one level for each.",
     .example = {R"(index (split "," "a,b") 1)", "b"},
     .run = index_into,
     .marking = Marking::kElements},
    {.signature = "slice(subject: any, begin?: any, end?: any, most?: any) -> any",
     .doc = "The part of a string or a list from `begin` up to `end`.",
     .example = {R"(slice "abcdef" 1 3)", "bc"},
     .run = slice,
     .marking = Marking::kElements},
    {.signature = "print(values...: any) -> string",
     .doc = "Joins the values, with a space between two of which neither is a string.",
     .example = {R"(print "a" 1 2)", "a1 2"},
     .run = [](const Call& call) { return sprint(call.arguments()); },
     .marking = Marking::kExact},
    {.signature = "println(values...: any) -> string",
     .doc = "Joins the values with spaces, and ends the line.",
     .example = {R"(println "a" 1 | len)", "4"},
     .run = [](const Call& call) { return sprintln(call.arguments()); },
     .marking = Marking::kExact},
    {.signature = "printf(format: string, values...: any) -> string",
     .doc = "Formats as Go does. A verb that does not fit its argument is an error.",
     .example = {R"(printf "%s:%05d" "db" 42)", "db:00042"},
     .run = [](const Call& call) { return sprintf(call[0], call.arguments().subspan(1)); },
     .marking = Marking::kExact},
    {.signature = "html(values...: any) -> string",
     .doc = "Escapes text for HTML.",
     .example = {R"(html "a<b")", "a&lt;b"},
     .run = escape_html},
    {.signature = "js(values...: any) -> string",
     .doc = "Escapes text for a string in JavaScript.",
     .example = {R"(js "a=b")", R"(a\u003Db)"},
     .run = escape_javascript},
    {.signature = "urlquery(values...: any) -> string",
     .doc = "Escapes text for a URL's query.",
     .example = {R"(urlquery "a b&c")", "a+b%26c"},
     .run =
         [](const Call& call) {
           return Value::text(replace_all(percent_encoded(printed_arguments(call), "-_.~ "), " ", "+"));
         }},
    {.signature = "call(function: any, arguments...: any) -> any",
     .doc = "Calls a function that is a value. No data holds one, so this always fails.",
     .example = {"call .Function"},
     .run = [](const Call& call) -> Value { refuse_type("a function", call[0]); }},
    {.signature = "executeTemplate(name: string, dot?: any) -> string",
     .doc = "What the template of that name prints.",
     .example = {R"(define "hi" }}hi {{ . }}{{ end }}{{ executeTemplate "hi" "you" | toUpper)", "HI YOU"},
     .run = execute_template,
     .marking = Marking::kExact},
    {.signature = "sprig_default(fallback: any, value?: any) -> any",
     .doc = "`value`, or `fallback` if that is false, 0, nil, empty or missing.",
     .example = {R"("" | sprig_default "none")", "none"},
     .run = [](const Call& call) { return call.size() > 1 && is_true(call[1]) ? call[1] : call[0]; },
     .marking = Marking::kElements},
    {.signature = "sprig_empty(value: any) -> bool",
     .doc = "The same as `not`.",
     .example = {"sprig_empty 0", "true"},
     .run = [](const Call& call) { return Value::boolean(!is_true(call[0])); },
     .marking = Marking::kElements},
    {.signature = "sprig_coalesce(values...: any) -> any",
     .doc = "The first value that is not empty, or nil.",
     .example = {R"(sprig_coalesce "" 0 "c")", "c"},
     .run = first_filled,
     .marking = Marking::kElements},
    {.signature = "sprig_all(values...: any) -> bool",
     .doc = "Whether no value is empty.",
     .example = {R"(sprig_all 1 "")", "false"},
     .run = [](const Call& call) { return Value::boolean(std::ranges::all_of(call.arguments(), is_true)); },
     .marking = Marking::kElements},
    {.signature = "sprig_any(values...: any) -> bool",
     .doc = "Whether some value is not empty.",
     .example = {R"(sprig_any 1 "")", "true"},
     .run = [](const Call& call) { return Value::boolean(std::ranges::any_of(call.arguments(), is_true)); },
     .marking = Marking::kElements},
    {.signature = "sprig_ternary(yes: any, no: any, condition: bool) -> any",
     .doc = "`yes` if `condition` holds, and else `no`.",
     .example = {R"(true | sprig_ternary "on" "off")", "on"},
     .run = [](const Call& call) { return call[call[2].as_bool() ? 0 : 1]; },
     .marking = Marking::kElements},
    {.signature = "sprig_fail(message: string) -> string",
     .doc = "Stops the render with an error.",
     .example = {R"(sprig_fail "set a port")"},
     .run = fail},
    {.signature = "sprig_deepEqual(a: any, b: any) -> bool",
     .doc = "Whether both have the same type and content.",
     .example = {"sprig_deepEqual (sprig_list 1) (sprig_list 1)", "true"},
     .run = [](const Call& call) { return Value::boolean(deeply_equal(call[0], call[1])); }},
    {.signature = "sprig_deepCopy(value: any) -> any",
     .doc = "A copy that `sprig_set` can change on its own.",
     .example = {R"(sprig_deepCopy (sprig_dict "a" 1))", "map[a:1]"},
     .run = [](const Call& call) { return state_of(call).copy_of(call[0]); },
     .marking = Marking::kElements},
    {.signature = "sprig_typeOf(value: any) -> string",
     .doc = "The value's type in Go.",
     .example = {"sprig_typeOf 1.5", "float64"},
     .run = [](const Call& call) { return Value::text(type_of(call[0]).name); },
     .marking = Marking::kElements},
    {.signature = "sprig_typeIs(type: string, value: any) -> bool",
     .doc = "Whether the value has that type.",
     .example = {R"(sprig_typeIs "int" 1)", "true"},
     .run = [](const Call& call) { return Value::boolean(type_of(call[1]).name == call.text(0)); },
     .marking = Marking::kElements},
    {.signature = "sprig_typeIsLike(type: string, value: any) -> bool",
     .doc = "Whether the value has that type, or points to it.",
     .example = {R"(sprig_typeIsLike "int" 1)", "true"},
     .run =
         [](const Call& call) {
           return Value::boolean(type_of(call[1]).name == call.text(0) || type_of(call[1]).name == "*" + call.text(0));
         },
     .marking = Marking::kElements},
    {.signature = "sprig_kindOf(value: any) -> string",
     .doc = "The kind of its type, such as `map`, `slice` or `string`.",
     .example = {"sprig_kindOf (sprig_list)", "slice"},
     .run = [](const Call& call) { return Value::text(kind_name(call[0])); },
     .marking = Marking::kElements},
    {.signature = "sprig_kindIs(kind: string, value: any) -> bool",
     .doc = "Whether its type is of that kind.",
     .example = {R"(sprig_kindIs "string" "a")", "true"},
     .run = [](const Call& call) { return Value::boolean(kind_name(call[1]) == call.text(0)); },
     .marking = Marking::kElements},
};

}  // namespace

Rows language_rows() { return kLanguageRows; }

void refuse_index(int64_t index, size_t size) {
  throw Error({.summary = "an index is out of range",
               .detail = size == 0 ? fmt::format("it is {}, and there is no element", index)
                                   : fmt::format("it is {}, and may be from 0 to {}", index, size - 1),
               .hint = "test the size with len, or go through the list with range"});
}

}  // namespace inlay::gotpl::functions
