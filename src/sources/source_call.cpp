#include "sources/source_call.h"

#include <algorithm>
#include <tuple>

#include "base/numbers.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "sources/exchange.h"
#include "sources/foreign_spelling.h"
#include "sources/vault_connection.h"
#include "typing/convert.h"
#include "typing/number.h"
#include "value/plain.h"
#include "value/unknown.h"

namespace inlay::sources {
namespace {

constexpr size_t kMostFieldsListed = 20;

[[noreturn]] void refuse_option(std::string_view name, std::string_view wanted, const Range& where) {
  throw Error({.summary = "an option has the wrong type",
               .where = where,
               .detail = fmt::format("{} takes {}", name, wanted),
               .hint = "give it a value of that type"});
}

std::string text_option(const std::string& name, const Value& value, const Range& where) {
  if (!value.is_text() || value.as_text().empty()) refuse_option(name, "a string that is not empty", where);
  return value.as_text();
}

bool bool_option(const std::string& name, const Value& value, const Range& where) {
  if (value.is_bool()) return value.as_bool();
  const std::string word = text_or_empty(value);
  if (word != "true" && word != "false") refuse_option(name, "true or false", where);
  return word == "true";
}

int64_t count_option(const std::string& name, const Value& value, const Range& where) {
  const Value number = value.is_text() ? typing::parse_number(value.as_text()).value_or(Value()) : value;
  const int64_t count = number.is_number() ? typing::to_int64(number).value_or(-1) : -1;
  if (count < 0) refuse_option(name, "a whole number from 0 up", where);
  return count;
}

/// Empty for a value that means the same as no option, so that both make one reference.
std::string parameter_text(const std::string& name, const Value& value, const Range& where) {
  if (name == "trim") return bool_option(name, value, where) ? "" : "false";
  if (name == "partial") return bool_option(name, value, where) ? "true" : "false";
  if (name != "version" && name != "min") return text_option(name, value, where);
  const int64_t count = count_option(name, value, where);
  return count == 0 ? "" : std::to_string(count);
}

CallConnection connection_option(const std::string& name, const Value& value, const Range& where) {
  if (!value.is_map()) refuse_option(name, "an object", where);
  CallConnection connection;
  for (const auto& [key, setting] : value.entries()) {
    if (setting.is_seq() || setting.is_map()) refuse_option(name, "strings, numbers and bools", where);
    if (!setting.is_null()) connection[key] = typing::convert(setting, Type::string()).as_text();
  }
  check_connection(connection);
  return connection;
}

[[noreturn]] void refuse_field(const call::Call& call, const Reference& reference, const Value& answer,
                               const std::string& field) {
  std::vector<std::string_view> names;
  for (const Entry* entry : answer.sorted_entries()) names.emplace_back(entry->key);
  std::string detail = fmt::format("{} has no field \"{}\"", reference.path, field);
  if (!names.empty() && names.size() <= kMostFieldsListed) detail += "; it has " + join(names, ", ");
  throw Error({.summary = "no such field",
               .where = call.where(1),
               .detail = detail,
               .suggestion = suggest(field, names),
               .hint = "add the field, or give a default with try(..., DEFAULT)",
               .cause = Cause::kAbsent});
}

}  // namespace

std::string path_argument(const call::Call& call) {
  const std::string_view path = trim(call.text(0), "/");
  for (const std::string_view part : split(path, "/")) {
    if (!part.empty() && part != "." && part != "..") continue;
    throw Error({.summary = "a path has an empty, . or .. part",
                 .where = call.where(0),
                 .detail = fmt::format("\"{}\"", call.text(0)),
                 .hint = "look for a variable that is empty"});
  }
  return std::string(path);
}

Options::Options(const call::Call& call, std::initializer_list<std::string_view> known) {
  const size_t last = call.size() - 1;
  if (last == 0 || !call[last].is_map()) return;
  given_ = call[last];
  where_ = call.where(last);
  for (const Entry& option : given_.entries()) {
    if (std::ranges::find(known, option.key) != known.end()) continue;
    throw Error({.summary = "no such option",
                 .where = where_,
                 .detail = fmt::format("\"{}\" is not one of {}", option.key, join(known, ", ")),
                 .suggestion = suggest(option.key, known),
                 .hint = "correct its name, or leave it out"});
  }
}

Reference Options::reference(std::string source, std::string path) const {
  Reference reference{.source = std::move(source), .path = std::move(path)};
  for (const auto& [name, value] : entries_or_none(given_)) {
    if (value.is_null() || take_shared_option(reference, name, value, where_)) continue;
    if (name == "connection") {
      reference.connection = connection_option(name, value, where_);
    } else if (std::string text = parameter_text(name, value, where_); !text.empty()) {
      reference.params[name] = std::move(text);
    }
  }
  if (reference.connection.contains("address") && reference.cluster != kDefaultCluster) {
    throw Error(
        {.summary = "a call names both a cluster and an address", .where = where_, .hint = "leave one of them out"});
  }
  return reference;
}

bool take_shared_option(Reference& reference, const std::string& name, const Value& value, const Range& where) {
  if (name == "cluster") reference.cluster = text_option(name, value, where);
  if (name == "watch") reference.freshness = bool_option(name, value, where) ? Freshness::kWatch : Freshness::kOnce;
  return name == "cluster" || name == "watch";
}

Value read_by_name(const call::Call& call, const Reference& reference) {
  try {
    return call.read(reference);
  } catch (const Error& error) {
    const std::optional<Diagnostic> foreign =
        error.cause() == Cause::kAbsent ? foreign_spelling(reference) : std::nullopt;
    if (foreign) throw Error(*foreign);
    throw;
  }
}

Value read_field(const call::Call& call, const Reference& reference) {
  if (call.size() > 2 && call[1].is_map())
    throw Error({.summary = "options go in one object",
                 .where = call.where(2),
                 .hint = "write them together as the last argument, like { version = 2, watch = true }"});
  if (call.size() < 2 || call[1].is_map()) return read_by_name(call, reference);
  if (call[1].is_seq()) {
    throw Error({.summary = "a field is named by one string, not by a list",
                 .where = call.where(1),
                 .hint = "leave the field out to get them all, and take those that you need from the answer"});
  }
  const std::string name = typing::convert(call[1], Type::string()).as_text();
  Value answer = read_by_name(call, reference);
  if (answer.is_pending()) return answer;
  if (answer.is_unknown()) return unknown_member(answer, name, call.where());
  const Value* field = answer.find(name);
  if (field == nullptr) refuse_field(call, reference, answer, name);
  return *field;
}

Value read_instances(const call::Call& call, const Reference& reference) {
  Value instances = read_by_name(call, reference);
  // Nomad gives no service such a name. Consul may, so its source asks.
  if (reference.source == "nomad_service" && instances.is_known() && instances.items().empty()) {
    if (const std::optional<Diagnostic> foreign = foreign_spelling(reference)) throw Error(*foreign);
  }
  const size_t least = number_from<size_t>(parameter(reference, "min")).value_or(0);
  if (!instances.is_known() || least == 0 || instances.items().size() >= least) return instances;
  throw Error({.summary = "a service has too few healthy instances",
               .detail = fmt::format("{} has {}, and min is {}", reference.path, instances.items().size(), least),
               .hint = "wait for them; a token that may not read the service or its nodes sees none either",
               .cause = Cause::kUnavailable});
}

Value in_stable_order(std::vector<Value> instances) {
  for (const Value& instance : instances) {
    if (!instance["address"].is_text()) throw Error({.summary = "an instance has no address"});
  }
  std::ranges::sort(instances, {}, [](const Value& instance) {
    return std::tie(instance["node"].as_text(), instance["id"].as_text());
  });
  return Value::seq(std::move(instances));
}

}  // namespace inlay::sources
