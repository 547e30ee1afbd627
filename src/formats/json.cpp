#include "formats/json.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "typing/number.h"

namespace inlay::formats {
namespace {

using Json = nlohmann::json;

/// Counts before anything is built, as a value takes up to fifty times the memory of its text.
void check_value_count(std::string_view text) {
  const auto starts_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  // This count includes the signs inside strings, and is many times quicker for it.
  if (count_bytes(text, starts_value) <= limits::kCollectionValues) return;
  size_t values = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') quoted = !quoted;
    if (quoted && c == '\\') ++at;
    if (!quoted && starts_value(c) && ++values > limits::kCollectionValues) {
      refuse_past_limit("JSON holds too many values", limits::kCollectionValues, "values");
    }
  }
}

/// Passes the parser's tokens on, within our limits.
class Relay final : public nlohmann::json_sax<Json> {
 public:
  Relay(SourcePtr source, JsonEvents& events) : source_(std::move(source)), events_(events) {}

  void parse(std::string_view text) {
    check_value_count(text);
    Json::sax_parse(text.begin(), text.end(), this);
    // The library takes a NUL for the end of the text, so a file that a crash has zeroed in part could pass.
    if (const size_t nul = text.find('\0'); nul != std::string_view::npos) refuse_at(nul + 1);
  }

  bool null() override { return scalar({}); }
  bool boolean(bool value) override { return scalar(Value::boolean(value)); }
  bool number_integer(int64_t value) override { return scalar(Value::integer(value)); }
  bool number_unsigned(uint64_t value) override {
    const bool fits = value <= std::numeric_limits<int64_t>::max();
    return scalar(fits ? Value::integer(static_cast<int64_t>(value)) : Value::decimal(std::to_string(value)));
  }
  bool number_float(double /*rounded*/, const std::string& digits) override { return scalar(Value::decimal(digits)); }
  bool string(std::string& value) override {
    events_.text(value);
    return true;
  }
  bool binary(binary_t& /*never in JSON*/) override { return false; }

  bool start_array(size_t /*size*/) override { return open(); }
  bool start_object(size_t /*size*/) override { return open(); }
  bool key(std::string& name) override {
    events_.key(name);
    return true;
  }
  bool end_array() override {
    events_.close_array();
    return close();
  }
  bool end_object() override {
    events_.close_object();
    return close();
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*quotes data*/) override {
    refuse_at(position);
  }

 private:
  /// The first byte's `position` is 1.
  [[noreturn]] void refuse_at(size_t position) const {
    const size_t at = position > 0 ? position - 1 : 0;
    throw Error({.summary = "not valid JSON",
                 .where = source_ ? Range::of(source_, at, at) : Range(),
                 .detail = source_ ? "" : fmt::format("the fault is at byte {}", position),
                 .hint = "look for a missing or extra comma, quote or bracket"});
  }

  bool scalar(Value value) {
    events_.scalar(std::move(value));
    return true;
  }

  bool open() {
    if (++depth_ > limits::kNesting) refuse_past_limit("JSON is nested too deeply", limits::kNesting, "levels");
    events_.open();
    return true;
  }

  bool close() {
    --depth_;
    return true;
  }

  SourcePtr source_;
  JsonEvents& events_;
  size_t depth_ = 0;
};

class ValueBuilder final : public JsonEvents {
 public:
  Value parse(const SourcePtr& source, std::string_view text) {
    Relay(source, *this).parse(text);
    return result_;
  }

  void scalar(Value value) override { add(std::move(value)); }
  void text(std::string& text) override { add(Value::text(std::move(text))); }
  void key(std::string& name) override { open_.back().entries.push_back({std::move(name), {}}); }
  void open() override { open_.emplace_back(); }
  void close_array() override { close(Value::seq(std::move(open_.back().items))); }
  void close_object() override { close(Value::map(std::move(open_.back().entries))); }

 private:
  struct Collection {
    std::vector<Value> items;
    std::vector<Entry> entries;
  };

  void close(Value collection) {
    open_.pop_back();
    add(std::move(collection));
  }

  void add(Value value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().entries.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().entries.back().value = std::move(value);
    }
  }

  std::vector<Collection> open_;
  Value result_;
};

class Writer {
 public:
  explicit Writer(const JsonStyle& style) : style_(style) {}

  std::string take() { return std::move(out_); }

  void write(const Value& value) {
    if (value.is_null()) {
      out_ += "null";
    } else if (value.is_bool()) {
      out_ += value.as_bool() ? "true" : "false";
    } else if (value.is_number()) {
      if (!typing::is_finite(value))
        throw Error({.summary = "JSON has no infinity", .hint = "use a finite number, or a string"});
      out_ += typing::number_text(value);
    } else if (value.is_seq()) {
      enclose('[', ']', value.items().size(), [&](size_t i) { write(value.items()[i]); });
    } else if (value.is_map()) {
      enclose('{', '}', value.entries().size(), [&](size_t i) {
        const Entry& entry = style_.keys == JsonStyle::Keys::kSorted ? *value.sorted_entries()[i] : value.entries()[i];
        write_text(entry.key);
        out_ += style_.indent > 0 ? ": " : ":";
        write(entry.value);
      });
    } else {
      write_text(value.as_text());
    }
  }

 private:
  template <typename WriteMember>
  void enclose(char open, char close, size_t count, const WriteMember& write_member) {
    out_ += open;
    ++depth_;
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) out_ += ',';
      break_line();
      write_member(i);
    }
    --depth_;
    if (count > 0) break_line();
    out_ += close;
  }

  void break_line() {
    if (style_.indent > 0) out_.append("\n").append(depth_ * style_.indent, ' ');
  }

  void write_text(std::string_view text) {
    if (!is_utf8(text)) {
      throw Error({.summary = "JSON cannot hold bytes that are not UTF-8", .hint = "encode them as base64 first"});
    }
    out_ += '"';
    append_json_escaped(out_, text, style_.escapes);
    out_ += '"';
  }

  const JsonStyle& style_;
  std::string out_;
  size_t depth_ = 0;
};

}  // namespace

Value parse_json(const SourcePtr& source) { return ValueBuilder().parse(source, source->text()); }

Value parse_json(std::string_view text) { return ValueBuilder().parse(nullptr, text); }

void read_json_events(const SourcePtr& source, JsonEvents& events) { Relay(source, events).parse(source->text()); }

std::string to_json(const Value& value, const JsonStyle& style) {
  Writer writer(style);
  writer.write(value);
  return writer.take();
}

}  // namespace inlay::formats
