#include "layers/schema.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/error.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "formats/go/duration.h"
#include "formats/go/literals.h"

namespace inlay::layers {
namespace {

constexpr Row kRoot = {"", Shape::kBlock};

void insert(Key& block, std::string_view path, const Row& row) {
  const size_t dot = path.find('.');
  if (dot == std::string_view::npos) {
    block.children.push_back({.row = &row, .name = path});
    return;
  }
  const auto inner = std::find_if(block.children.rbegin(), block.children.rend(),
                                  [&](const Key& key) { return key.name == path.substr(0, dot); });
  if (inner == block.children.rend()) throw std::logic_error("a schema row comes before its block");
  insert(*inner, path.substr(dot + (inner->has_instances() ? 3 : 1)), row);
}

template <typename Number>
Number parse_number(std::string_view text, Literal summary) {
  if (const std::optional<Number> number = number_from<Number>(text)) return *number;
  throw Error({.summary = summary, .hint = "write it in digits"});
}

Value parse_bool(std::string_view text) {
  if (const std::optional<bool> truth = formats::parse_go_bool(text)) return Value::boolean(*truth);
  throw Error({.summary = "this setting takes true or false", .hint = "write one of those two words"});
}

Value parse_duration(std::string_view text) {
  if (const auto duration = formats::parse_duration(text)) return Value::text(formats::duration_text(*duration));
  throw Error(
      {.summary = "not a duration",
       .hint = "write a number and a unit, like \"90s\" or \"1h30m\"; the largest unit is h, so a day is \"24h\""});
}

Value parse_list(std::string_view text) {
  std::vector<Value> items;
  if (!text.empty()) {
    for (const std::string_view item : split(text, ",")) items.push_back(Value::text(item));
  }
  return Value::seq(std::move(items));
}

}  // namespace

const Key* Key::find(std::string_view child) const {
  for (const Key& key : children) {
    if (key.name == child || key.name == "*") return &key;
  }
  return nullptr;
}

std::string Key::suggest(std::string_view typed) const {
  Suggester suggester(typed);
  for (const Key& key : children) suggester.consider(key.name);
  return suggester.best();
}

Key make_schema(std::span<const std::span<const Row>> tables) {
  Key root = {.row = &kRoot};
  for (const std::span<const Row> table : tables) {
    for (const Row& row : table) insert(root, row.path, row);
  }
  return root;
}

Value parse_setting(Shape shape, std::string_view text) {
  switch (shape) {
    case Shape::kBool: return parse_bool(text);
    case Shape::kInteger: return Value::integer(parse_number<int64_t>(text, "this setting takes a whole number"));
    case Shape::kFloat: return Value::real(parse_number<double>(text, "this setting takes a number"));
    case Shape::kDuration:
    case Shape::kLateDuration: return parse_duration(text);
    case Shape::kList:
    case Shape::kOneOrMore:
    case Shape::kPathList: return parse_list(text);
    default: return Value::text(text);
  }
}

std::string_view describe(Shape shape) {
  static constexpr std::array kNames = {
      "string",        "path",         "bool",           "int",         "float",         "duration",
      "late duration", "list(string)", "string or list", "list(path)",  "map(string)",   "any",
      "open block",    "block",        "labelled block", "named block", "repeated block"};
  return kNames.at(static_cast<size_t>(shape));
}

std::string_view describe(Merge merge) {
  static constexpr std::array kNames = {"replace",       "append",       "append-unique", "true-wins",  "nonzero-wins",
                                        "positive-wins", "block-resets", "block-appends", "first-wins", "ignored"};
  return kNames.at(static_cast<size_t>(merge));
}

}  // namespace inlay::layers
