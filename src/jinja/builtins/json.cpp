#include "formats/json.h"

#include <cmath>

#include "formats/unicode.h"
#include "jinja/builtins/builtins.h"
#include "jinja/dates.h"
#include "jinja/text.h"

namespace inlay::jinja {
namespace {

class JsonWriter {
 public:
  explicit JsonWriter(const JsonOptions& options) : options_(options) {}

  void write(const Object& object) {
    const Descent descent;
    constexpr size_t kStepsToWrite = 8;
    spend(kStepsToWrite);
    check_text_size(static_cast<double>(out.size()));
    if (object.is_text()) {
      write_text(object.as_text());
    } else if (object.is_sequence()) {
      write_list(object.items());
    } else if (object.is_dict()) {
      write_dict(object.table());
    } else if (const Date* date = object.special<Date>()) {
      write_text(date->moment.iso_text('T'));
    } else {
      out += scalar_text(object);
    }
  }

  std::string out;

 private:
  std::string scalar_text(const Object& object) const {
    if (object.is_none()) return "null";
    if (object.is_bool()) return truth(object) ? "true" : "false";
    if (!object.is_number()) throw_wrong_type("a value that JSON can hold", object);
    if (!object.is_float() || std::isfinite(object.as_real())) return str(object);
    if (!options_.allow_nan) throw_bad_argument("a number is not finite, and allow_nan is false");
    if (std::isnan(object.as_real())) return "NaN";
    return object.as_real() < 0 ? "-Infinity" : "Infinity";
  }

  void write_text(std::string_view text) {
    if (!formats::is_utf8(text)) {
      throw Error({.summary = "JSON cannot hold bytes that are not UTF-8", .hint = "encode them with b64encode first"});
    }
    out += '"';
    formats::append_json_escaped(out, text,
                                 options_.ensure_ascii ? formats::JsonEscapes::kAscii : formats::JsonEscapes::kFewest);
    out += '"';
  }

  void break_line() {
    if (options_.indent) out.append("\n").append(repeated(*options_.indent, depth_));
  }

  void start_part(size_t& parts) {
    if (parts++ > 0) out += options_.item_separator;
    break_line();
  }

  void close(char bracket, size_t parts) {
    --depth_;
    if (parts > 0) break_line();
    out += bracket;
  }

  void write_list(const Items& items) {
    out += '[';
    ++depth_;
    size_t parts = 0;
    for (const Slot& slot : items) {
      const Object item = look(slot);
      if (item.is_omit()) continue;
      start_part(parts);
      write(item);
    }
    close(']', parts);
  }

  void write_pair(const Pair& pair, size_t& parts) {
    const Object value = look(pair.value);
    if (value.is_omit() || (options_.skips_keys && pair.key.is_sequence())) return;
    start_part(parts);
    write_text(pair.key.is_text() || is_time(pair.key) ? str(pair.key) : scalar_text(pair.key));
    out += options_.key_separator;
    write(value);
  }

  void write_dict(const Table& table) {
    out += '{';
    ++depth_;
    size_t parts = 0;
    if (options_.sort_keys) {
      for (const Pair* pair : sorted_pairs(table)) write_pair(*pair, parts);
    } else {
      for (const Pair& pair : table) write_pair(pair, parts);
    }
    close('}', parts);
  }

  const JsonOptions& options_;
  int64_t depth_ = 0;
};

void set_indent(JsonOptions& options, const Object& indent) {
  options.indent.reset();
  if (!indent.is_none()) options.indent = indent.is_text() ? str(indent) : repeated(" ", indent.as_integer());
  options.item_separator = options.indent ? "," : ", ";
}

Slot to_nice_json(const BuiltinCall& call) {
  JsonOptions options = json_options(call.options(), {.sort_keys = call.flag(2, true)});
  const bool has_separators = !option(call.options(), "separators").is_none();
  if (has_separators && (options.item_separator != "," || options.key_separator != ": ")) {
    throw_unserved_option("to_nice_json has fixed separators: use to_json with indent");
  }
  set_indent(options, call.passed(1) ? call[1] : Object::integer(4));
  options.item_separator = ",";
  options.key_separator = ": ";
  return Object::text(dump_json(call[0], options));
}

/// `tojson` is Jinja's own filter, which is safe inside HTML.
Slot tojson(const BuiltinCall& call) {
  JsonOptions options{.sort_keys = true};
  set_indent(options, call[1]);
  std::string text = dump_json(call[0], options);
  for (const char c : std::string_view("<>&'"))
    text = replaced(text, {&c, 1}, fmt::format("\\u{:04x}", static_cast<int>(c)));
  return Object::markup(std::move(text));
}

constexpr Builtin kJsonFilters[] = {
    {"from_json(text)", "Parses JSON.", [](const BuiltinCall& call) -> Slot { return load_json(call.text(0)); }},
    {"to_json(value, **)",
     "Writes the value as JSON. Of the options of Python's `json.dumps`, it takes `indent`, `separators`, `sort_keys`, "
     "`ensure_ascii`, `allow_nan`, `skipkeys` and `check_circular`.",
     [](const BuiltinCall& call) -> Slot {
       return Object::text(dump_json(call[0], json_options(call.options(), {})));
     }},
    {"to_nice_json(value, indent?, sort_keys?, **)",
     "Writes the value as JSON on several lines, with sorted keys and an indent of 4.", to_nice_json},
    {"tojson(value, indent?)", "Writes the value as JSON that is safe inside HTML.", tojson},
};

}  // namespace

Builtins json_filters() { return kJsonFilters; }

std::string dump_json(const Object& object, const JsonOptions& options) {
  JsonWriter writer(options);
  reading_all_of(object, [&] { writer.write(object); });
  return std::move(writer.out);
}

JsonOptions json_options(const Table& named, JsonOptions defaults) {
  // The last three change nothing in Ansible either.
  check_options(named, {"indent", "separators", "sort_keys", "ensure_ascii", "allow_nan", "skipkeys", "check_circular",
                        "vault_to_text", "preprocess_unsafe"});
  if (named.find("indent") != nullptr) set_indent(defaults, option(named, "indent"));
  if (named.find("sort_keys") != nullptr) defaults.sort_keys = truth(option(named, "sort_keys"));
  if (named.find("ensure_ascii") != nullptr) defaults.ensure_ascii = truth(option(named, "ensure_ascii"));
  if (named.find("allow_nan") != nullptr) defaults.allow_nan = truth(option(named, "allow_nan"));
  defaults.skips_keys = truth(option(named, "skipkeys"));
  if (const Object separators = option(named, "separators"); !separators.is_none()) {
    const std::vector<Object> two = look_at_all(iterate(separators));
    if (two.size() != 2) throw_bad_argument("separators are two strings, like (',', ':')");
    defaults.item_separator = two[0].as_text();
    defaults.key_separator = two[1].as_text();
  }
  return defaults;
}

Object load_json(std::string_view text) {
  spend(text.size());
  return from_value(formats::parse_json(text));
}

}  // namespace inlay::jinja
