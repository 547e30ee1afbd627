#include "gotpl/functions/reading.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/go/go.h"
#include "formats/regex.h"
#include "value/plain.h"

namespace inlay::gotpl::functions {
namespace {

constexpr int64_t kNanosecondsInSecond = 1'000'000'000;

Value formatted(const Value& time, std::string_view layout) {
  const int64_t nanoseconds = elements_of(time).front().as_integer();
  const formats::Timestamp moment{nanoseconds / kNanosecondsInSecond,
                                  static_cast<int32_t>(nanoseconds % kNanosecondsInSecond)};
  return Value::text(formats::go::formatted_time(moment, layout)).marked(time.deep_mark());
}

Value time_text(const Value& time) { return formatted(time, "2006-01-02 15:04:05.999999999 -0700 MST"); }

constexpr Function kTimeRows[] = {
    {.signature = "time.Format(time: any, layout: string) -> string",
     .doc = "A time in UTC, by one of Go's layouts.",
     .example = {R"((caLeaf "web").ValidBefore.Format "2006-01-02")"},
     .run = [](const Call& call) { return formatted(call[0], call.text(1)); },
     .marking = Marking::kWhole},
    {.signature = "time.Unix(time: any) -> int64",
     .doc = "A time as seconds since 1970.",
     .example = {R"((caLeaf "web").ValidBefore.Unix)"},
     .run =
         [](const Call& call) { return int64_value(elements_of(call[0]).front().as_integer() / kNanosecondsInSecond); },
     .marking = Marking::kWhole},
};

}  // namespace

Rows time_rows() { return kTimeRows; }

constexpr GoType kTimeType{{}, GoType::Kind::kStruct, "time.Time", nullptr, {}, "time", time_text};

Value time_value(int64_t nanoseconds) {
  const Value number = Value::integer(nanoseconds);
  return typed(kTimeType, Value::seq({number, formatted(Value::seq({number}), "2006-01-02T15:04:05.999999999Z07:00")}));
}

Value parsed_time(const Value& text) {
  constexpr int64_t kLatest = INT64_MAX / kNanosecondsInSecond - 1;
  const formats::Timestamp time = formats::parse_rfc3339(text_or_empty(text)).value_or(formats::Timestamp());
  return time_value(std::clamp<int64_t>(time.unix_seconds, 0, kLatest) * kNanosecondsInSecond + time.nanoseconds);
}

Reference parse_query(std::string source, std::string_view query, const QueryForm& form) {
  const auto refuse = [&] {
    throw Error({.summary = "consul-template would not understand this query",
                 .detail = fmt::format("{} is not like {}", formats::go::quoted(query.substr(0, 200)), form.usage),
                 .hint = "write its parts in that order, and look for a value that is empty or ends in a line break"});
  };
  const auto groups = formats::Regex(form.pattern).find(query);
  if (!groups) refuse();
  Reference reference{.source = std::move(source), .spelling = PathSpelling::kConsulTemplate};
  size_t index = 0;
  for (const std::string_view name : split(form.names, " ")) {
    const std::string_view part = groups->at(++index);
    if (part.empty()) continue;
    if (name != "options") {
      (name == "path" ? reference.path : reference.params[std::string(name)]) = part;
      continue;
    }
    for (const std::string_view option : split(part, "&")) {
      const std::vector<std::string_view> pair = split(option, "=");
      const std::string_view key = pair.front() == "ns" ? "namespace" : pair.front();
      if (pair.size() != 2 || (pair.front() != "ns" && key != "partition" && key != "peer" && key != "sameness-group"))
        refuse();
      if (!pair.back().empty()) reference.params.emplace(key, pair.back());
    }
  }
  return reference;
}

std::string joined_arguments(const Call& call, std::string_view separator) {
  std::vector<std::string_view> texts(call.size());
  std::ranges::transform(call.arguments(), texts.begin(), &Value::as_text);
  return join(texts, separator);
}

Value read_as(const Call& call, const Reference& reference, FunctionRef<Value(const Value& answer)> convert) {
  auto& answers = state_of(call).answers;
  const auto key = std::pair(call.where().begin, reference);
  if (const auto known = answers.find(key); known != answers.end()) return known->second;
  const Value answer = call.read(reference);
  return answers[key] =
             answer.is_known() ? convert(answer).marked(call.origin(Secrecy::kPublic)) : decided_by({}, answer);
}

std::optional<Value> read_if_present(const Call& call, const Reference& reference) {
  try {
    return call.read(reference);
  } catch (const Error& error) {
    if (error.cause() != Cause::kAbsent) throw;
    return std::nullopt;
  }
}

Value read_needed(const Call& call, const Reference& reference, Literal hint) {
  try {
    return call.read(reference);
  } catch (Error& error) {
    if (error.cause() == Cause::kAbsent) error.diagnostics().front().hint = hint;
    throw;
  }
}

Value unless_none(const Value& list, const Reference& reference) {
  if (!list.is_known() || size_of(list) > 0) return list;
  throw Error({.summary = "a list that must not be empty has nothing in it",
               .detail = fmt::format("nothing is stored under \"{}\"", reference.path),
               .hint = "write something there, or call the function without Safe in its name",
               .cause = Cause::kAbsent});
}

Value sorted_texts(const Value& texts) {
  std::vector<Value> sorted(items_or_none(texts).begin(), items_or_none(texts).end());
  std::ranges::sort(sorted, {}, &Value::as_text);
  return Value::seq(std::move(sorted));
}

Value sorted_by(const GoType& type, std::vector<Value> items, std::string_view first, std::string_view second) {
  std::ranges::stable_sort(items, {}, [&](const Value& item) {
    return std::tie(find_field(item, first)->as_text(), find_field(item, second)->as_text());
  });
  return typed(type, Value::seq(std::move(items)));
}

}  // namespace inlay::gotpl::functions
