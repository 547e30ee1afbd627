#include "hcl/functions/support.h"

#include "base/limits.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "value/authorship.h"
#include "value/text.h"

namespace inlay::hcl::functions {
namespace {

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

std::optional<std::string> decode_go_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == '\r' || c == '\n'; });
  const size_t padding = digits.size() - trim_end(digits, "=").size();
  digits.replace(digits.size() - padding, padding, padding, 'A');
  if (padding > 2 || digits.find_first_of("= \t\v\f") != std::string::npos) return std::nullopt;
  auto bytes = crypto::from_base64(digits);
  if (!bytes || digits.size() % 4 != 0) return std::nullopt;
  bytes->resize(bytes->size() - padding);
  return bytes;
}

std::string base64_argument(const Call& call, size_t index) {
  if (auto bytes = decode_go_base64(call.text(index))) return *std::move(bytes);
  throw Error({.summary = "not valid base64",
               .where = call.where(index),
               .hint = "it takes letters, digits, `+` and `/`, padded with `=` to a multiple of four"});
}

}  // namespace inlay::hcl::functions
