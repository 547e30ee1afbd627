#include "formats/json.h"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "typing/number.h"

namespace inlay::formats {
namespace {

constexpr size_t kLongestEscape = std::string_view("\\ud83d\\ude00").size();

bool needs_escape(char32_t c, JsonEscapes escapes) {
  if (escapes == JsonEscapes::kHtml && (c == '<' || c == '>' || c == '&' || c == 0x2028 || c == 0x2029)) return true;
  return c < ' ' || (escapes == JsonEscapes::kAscii && c > '~');
}

/// Gives the end of what it wrote.
char* put_escape(char* to, char32_t c) {
  if (c > 0xFFFF) return put_escape(put_escape(to, 0xD800 + ((c - 0x10000) >> 10U)), 0xDC00 + (c & 0x3FFU));
  *to++ = '\\';
  if (const size_t simple = std::u32string_view(U"\b\f\n\r\t").find(c); simple != std::u32string_view::npos) {
    *to++ = "bfnrt"[simple];
    return to;
  }
  *to++ = 'u';
  for (int shift = 12; shift >= 0; shift -= 4) *to++ = "0123456789abcdef"[(c >> shift) & 0xFU];
  return to;
}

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

/// Parses within our limits, and keeps nothing.
class JsonChecker : public nlohmann::json_sax<Json> {
 public:
  explicit JsonChecker(SourcePtr source) : source_(std::move(source)) {}

  void parse(std::string_view text) {
    check_value_count(text);
    Json::sax_parse(text.begin(), text.end(), this);
    // The library takes a NUL for the end of the text, so a file that a crash has zeroed in part could pass.
    if (const size_t nul = text.find('\0'); nul != std::string_view::npos) refuse_at(nul + 1);
  }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(Value::boolean(value)); }
  bool number_integer(int64_t value) override { return add(Value::integer(value)); }
  bool number_unsigned(uint64_t value) override {
    const bool fits = value <= std::numeric_limits<int64_t>::max();
    return add(fits ? Value::integer(static_cast<int64_t>(value)) : Value::decimal(std::to_string(value)));
  }
  bool number_float(double /*rounded*/, const std::string& digits) override { return add(Value::decimal(digits)); }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*never in JSON*/) override { return false; }
  bool key(std::string& /*name*/) override { return true; }
  bool start_array(size_t /*size*/) override { return open(); }
  bool start_object(size_t /*size*/) override { return open(); }
  bool end_array() override { return close(); }
  bool end_object() override { return close(); }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*quotes data*/) override {
    refuse_at(position);
  }

 protected:
  virtual bool add(Value /*value*/) { return true; }
  bool open() {
    depth_.spend(1);
    return true;
  }
  bool close() {
    depth_.give_back(1);
    return true;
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

  SourcePtr source_;
  Budget depth_{limits::kNesting, "JSON is nested too deeply", "levels"};
};

class ValueBuilder final : public JsonChecker {
 public:
  using JsonChecker::JsonChecker;

  Value build(std::string_view text) {
    parse(text);
    return result_;
  }

  bool string(std::string& value) override { return add(shared_text(value)); }
  bool key(std::string& name) override {
    entries_.push_back({std::move(name), {}});
    return true;
  }
  bool start_array(size_t /*size*/) override { return start({.is_object = false, .first = items_.size()}); }
  bool start_object(size_t /*size*/) override { return start({.is_object = true, .first = entries_.size()}); }
  bool end_array() override { return finish(Value::seq(take_parts(items_))); }
  bool end_object() override {
    return finish(entries_.size() == open_.back().first ? empty_object_ : Value::map(take_parts(entries_)));
  }

 private:
  struct Collection {
    bool is_object;
    /// Its parts start here in `items_` or `entries_`.
    size_t first;
  };

  /// A server's list repeats the same few words in each record, and those share their memory.
  Value shared_text(std::string& text) {
    Value& recent = recent_texts_[std::hash<std::string>()(text) % recent_texts_.size()];
    if (!recent.is_text() || recent.as_text() != text) recent = Value::text(std::move(text));
    return recent;
  }

  bool start(Collection collection) {
    open_.push_back(collection);
    return open();
  }

  template <typename Part>
  std::vector<Part> take_parts(std::vector<Part>& stack) const {
    if (open_.size() == 1) return std::exchange(stack, {});
    const auto first = stack.begin() + static_cast<ptrdiff_t>(open_.back().first);
    std::vector<Part> parts(std::make_move_iterator(first), std::make_move_iterator(stack.end()));
    stack.erase(first, stack.end());
    return parts;
  }

  bool finish(Value collection) {
    open_.pop_back();
    return add(std::move(collection)) && close();
  }

  bool add(Value value) override {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().is_object) {
      entries_.back().value = std::move(value);
    } else {
      items_.push_back(std::move(value));
    }
    return true;
  }

  std::vector<Collection> open_;
  /// These hold the parts of all open collections, so that each finished one takes exactly the memory that it needs.
  std::vector<Value> items_;
  std::vector<Entry> entries_;
  std::array<Value, 64> recent_texts_;
  const Value empty_object_ = Value::map({});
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

void append_json_escaped(std::string& out, std::string_view text, JsonEscapes escapes) {
  // Appending byte by byte would take several times as long.
  std::array<char, 1024> piece;
  while (!text.empty()) {
    char* to = piece.data();
    while (!text.empty() && to < piece.end() - kLongestEscape) {
      const auto byte = static_cast<unsigned char>(text.front());
      const CodePoint point = byte < 0x80 ? CodePoint{byte, 1, true} : first_code_point(text);
      if (needs_escape(point.value, escapes)) {
        to = put_escape(to, point.value);
      } else if (point.size == 1) {
        if (byte == '"' || byte == '\\') *to++ = '\\';
        *to++ = text.front();
      } else {
        to += text.copy(to, point.size);
      }
      text.remove_prefix(point.size);
    }
    out.append(piece.data(), static_cast<size_t>(to - piece.data()));
    if (out.size() > limits::kFileBytes) refuse_past_limit("the JSON is too long", limits::kFileBytes, "bytes");
  }
}

Value parse_json(const SourcePtr& source) { return ValueBuilder(source).build(source->text()); }

Value parse_json(std::string_view text) { return ValueBuilder(nullptr).build(text); }

void check_json(const SourcePtr& source) { JsonChecker(source).parse(source->text()); }

std::string to_json(const Value& value, const JsonStyle& style) {
  Writer writer(style);
  writer.write(value);
  return writer.take();
}

JsonCursor::JsonCursor(const SourcePtr& source) : text_(source->text()) {
  check_json(source);  // From here on the text is known to be valid.
}

char JsonCursor::next() {
  while (is_space(text_[offset_]) || text_[offset_] == ',' || text_[offset_] == ':') ++offset_;
  return text_[offset_];
}

bool JsonCursor::take_end() {
  const char token = next();
  if (token != '}' && token != ']') return false;
  take_bracket();
  return true;
}

std::string_view JsonCursor::take_quoted() {
  const auto is_escaped = [&](size_t quote) { return (quote - text_.find_last_not_of('\\', quote - 1)) % 2 == 0; };
  size_t close = text_.find('"', offset_ + 1);
  while (is_escaped(close)) close = text_.find('"', close + 1);
  const size_t open = std::exchange(offset_, close + 1);
  return text_.substr(open, offset_ - open);
}

std::string JsonCursor::unquoted(std::string_view quoted) {
  if (quoted.find('\\') != std::string_view::npos) return parse_json(quoted).as_text();
  return std::string(quoted.substr(1, quoted.size() - 2));
}

std::string JsonCursor::take_word() {
  const size_t begin = offset_;
  while (offset_ < text_.size() && is_alphanumeric_or(text_[offset_], "+-.")) ++offset_;
  return std::string(text_.substr(begin, offset_ - begin));
}

}  // namespace inlay::formats
