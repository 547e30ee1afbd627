#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "formats/go/go.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "gotpl/functions/support.h"
#include "value/budget.h"

// TOML as consul-template's library writes it.
namespace inlay::gotpl::functions {
namespace {

bool is_table(const Value& value) {
  const GoType& type = type_of(value);
  return type.kind == GoType::Kind::kMap || type.kind == GoType::Kind::kStruct;
}

bool is_table_list(const Value& value) {
  return type_of(value).kind == GoType::Kind::kSlice && size_of(value) > 0 &&
         std::ranges::all_of(elements_of(value), is_table);
}

bool has_heading(const Entry& entry) { return is_table(entry.value) || is_table_list(entry.value); }

/// Without those that are nil, and with the plain values first.
std::vector<Entry> table_entries(const Value& table) {
  const GoType& type = type_of(table);
  refuse_missing(table);
  if (!is_table(table) || type.name == kYamlMapType.name) refuse_type("a map whose keys are strings", table);
  std::vector<Entry> entries;
  for (const StructField& field : type.fields)
    entries.push_back({std::string(field.name), *find_field(table, field.name)});
  if (type.kind == GoType::Kind::kMap) {
    for (const Entry* member : members_of(table)) entries.push_back(*member);
  }
  ValueBudget::spend(entries.size());
  std::erase_if(entries, [](const Entry& entry) { return entry.value.content().is_null(); });
  std::ranges::stable_partition(entries, std::not_fn(has_heading));
  return entries;
}

std::string toml_string(const std::string& text) {
  if (!formats::is_utf8(text)) refuse_text(text, "UTF-8 text; base64Encode makes that of any bytes");
  std::string escaped;
  formats::append_json_escaped(escaped, text, formats::JsonEscapes::kFewest);
  return '"' + replace_all(escaped, "\x7F", "\\u007f") + '"';
}

std::string toml_key(const std::string& key) {
  const auto is_bare = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? key : toml_string(key);
}

std::string toml_float(double number) {
  if (!std::isfinite(number)) return ascii_lower(trim_start(formats::go::float_text(number, 'g'), "+"));
  const std::string text = formats::go::float_text(number, 'f');
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

std::string toml_value(const Value& value) {
  const GoType& type = type_of(value);
  if (is_nil(value) || type.kind == GoType::Kind::kChannel) refuse_type("a value that TOML can hold", value);
  refuse_missing(value);
  if (value.content().is_text()) return toml_string(bytes_of(value));
  if (type.kind == GoType::Kind::kFloat) return toml_float(value.as_real());
  if (type.kind == GoType::Kind::kString && !number_from<int64_t>(bytes_of(value)))
    return toml_float(formats::go::parse_float(bytes_of(value)).value_or(0));
  if (type.kind < GoType::Kind::kSlice)
    return printed(type.kind == GoType::Kind::kInt ? value.content() : value).as_text();
  std::vector<std::string> parts;
  if (is_table(value)) {
    for (const auto& [key, inner] : table_entries(value)) parts.push_back(toml_key(key) + " = " + toml_value(inner));
    return "{" + join(parts, ", ") + "}";
  }
  for (const Value& element : elements_of(value)) parts.push_back(toml_value(element));
  return "[" + join(parts, ", ") + "]";
}

void write_table(const Value& table, const std::string& path, size_t depth, TextBuilder& out) {
  const std::string indent(2 * depth, ' ');
  for (const auto& [key, value] : table_entries(table)) {
    const std::string name = depth == 0 ? toml_key(key) : path + "." + toml_key(key);
    if (is_table(value)) {
      out.append(fmt::format("{}{}[{}]\n", depth == 0 ? "\n" : "", indent, name));
      write_table(value, name, depth + 1, out);
    } else if (is_table_list(value)) {
      for (const Value& element : elements_of(value)) {
        out.append(fmt::format("\n{}[[{}]]\n", indent, name));
        write_table(element, name, depth + 1, out);
      }
    } else {
      out.append(fmt::format("{}{} = {}\n", indent, toml_key(key), toml_value(value)));
    }
  }
}

}  // namespace

std::string to_go_toml(const Value& value) {
  if (!is_table(value)) return toml_value(value);
  TextBuilder out;
  write_table(value, "", 0, out);
  return std::move(out).finish().as_text();
}

}  // namespace inlay::gotpl::functions
