#include "hcl/functions/functions.h"

#include "base/limits.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "value/text.h"

namespace inlay::hcl::functions {
namespace {

Value identity(const Call& call) { return call[0]; }

constexpr Function kSecrecyFunctions[] = {
    {.signature = "sensitive(value: any | null) -> any",
     .doc = "Makes `value` secret, and with it whatever is computed from it.",
     .example = {R"("user:${sensitive("hunter2")}")", R"x("user:(sensitive)")x"},
     .run = identity,
     .marking = Marking::kSecret},
    {.signature = "nonsensitive(value: any | null) -> any",
     .doc = "Makes `value` public, so that it may be printed and may stand anywhere in a job.",
     .example = {R"(nonsensitive(strlen(sensitive("hunter2"))))", "7"},
     .run = identity,
     .marking = Marking::kCleared},
};

constexpr Function kLanguageFunctions[] = {
    {.signature = "try(expressions...: any) -> any",
     .doc = "The value of the first expression that has no error. It catches a source's answer that something is "
            "absent, but never a refusal, an outage, an unknown function, a faulty call to a source or one of inlay's "
            "limits.",
     .example = {R"(try({ a = 1 }.b, "fallback"))", R"("fallback")"}},
    {.signature = "can(expression: any) -> bool",
     .doc = "Whether `expression` has no error. It catches what `try` catches.",
     .example = {R"(can(cidrnetmask("10.0.0.0")))", "false"}},
    {.signature = "convert(value: any, type: any) -> any",
     .doc = "Converts `value` to a type, written as in a `variable` block. It stands in for Terraform's `tostring`, "
            "`toset` and the like.",
     .example = {R"(convert(["1", 2], list(number)))", "[1, 2]"}},
};

std::string_view describe_shape(const Value& value) {
  if (value.is_seq() && value.seq_kind() == SeqKind::kSet) return "a set";
  if (value.is_map() && value.map_kind() == MapKind::kObject) return "an object";
  return describe(value.kind());
}

void append_json(const Value& value, TextBuilder& json) {
  if (value.deep_mark().empty() || !has_run_time_syntax(value)) {
    json.append(go_json(value), value.deep_mark());
  } else if (value.is_text()) {
    json.append("\"");
    for (const Segment& segment : segments_by_author(value)) {
      const std::string quoted = go_json(Value::text(segment.bytes));
      json.append({std::string_view(quoted).substr(1, quoted.size() - 2), segment.mark, segment.author});
    }
    json.append("\"");
  } else if (value.is_seq()) {
    for (const Value& item : value.items()) {
      json.append(&item == value.items().data() ? "[" : ",", value.mark());
      append_json(item, json);
    }
    json.append("]", value.mark());
  } else {
    for (const Entry* entry : value.sorted_entries()) {
      json.append(entry == value.sorted_entries().front() ? "{" : ",", value.mark());
      json.append(go_json(Value::text(entry->key)) + ":", value.mark());
      append_json(entry->value, json);
    }
    json.append("}", value.mark());
  }
}

}  // namespace

std::vector<Group> standard_functions() {
  return {
      {"Secrecy", kSecrecyFunctions},
      {"Errors and types", kLanguageFunctions},
      string_functions(),
      format_functions(),
      number_functions(),
      list_functions(),
      map_functions(),
      set_functions(),
      encoding_functions(),
      crypto_functions(),
      network_functions(),
      time_functions(),
      file_functions(),
  };
}

void refuse_type(const Call& call, size_t index, std::string_view wanted, Literal hint) {
  throw Error({.summary = "an argument has the wrong type",
               .where = call.where(index),
               .detail = fmt::format("expected {}, found {}", wanted, describe_shape(call[index])),
               .hint = hint.view().empty() ? Literal("'inlay functions NAME' says what it takes") : hint});
}

std::span<const Value> ordered_items(const Call& call, size_t index) {
  if (call[index].seq_kind() == SeqKind::kSet) {
    refuse_type(call, index, "a list", "a set has no order: make a list of it with `[for x in SET : x]`");
  }
  return call[index].items();
}

const std::string& element_text(const Call& call, size_t index, const Value& element) {
  if (element.is_null()) {
    throw Error({.summary = "the list holds a null",
                 .where = call.where(index),
                 .hint = "drop nulls and empty strings with compact()"});
  }
  return element.as_text();
}

size_t count_argument(const Call& call, size_t index) {
  const int64_t count = call.integer(index);
  if (count < 0) {
    throw Error({.summary = "this number cannot be negative",
                 .where = call.where(index),
                 .detail = fmt::format("it is {}", count),
                 .hint = "give a number from 0 up"});
  }
  return static_cast<size_t>(count);
}

void check_text_size(size_t bytes) {
  if (bytes > limits::kTextBytes) refuse_past_limit("the result is too long", limits::kTextBytes, "bytes");
}

void check_collection_size(size_t values) {
  if (values > limits::kCollectionValues) {
    refuse_past_limit("the result is too large", limits::kCollectionValues, "values");
  }
}

Value string_list(std::vector<Value> texts) { return Value::seq(std::move(texts), SeqKind::kList, Type::string()); }

std::string go_json(const Value& value) {
  using formats::JsonStyle;
  std::string json =
      formats::to_json(value, {.keys = JsonStyle::Keys::kSorted, .escapes = formats::JsonEscapes::kHtml});
  check_text_size(json.size());
  return json;
}

Value marked_go_json(const Value& value) {
  TextBuilder json;
  append_json(value, json);
  return std::move(json).finish();
}

std::string base64_argument(const Call& call, size_t index) {
  if (auto bytes = crypto::from_go_base64(call.text(index))) return *std::move(bytes);
  throw Error({.summary = "not valid base64",
               .where = call.where(index),
               .hint = "it takes letters, digits, `+` and `/`, padded with `=` to a multiple of four"});
}

}  // namespace inlay::hcl::functions
