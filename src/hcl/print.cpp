#include "hcl/print.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "hcl/scanner.h"
#include "typing/number.h"

namespace inlay::hcl {
namespace {

constexpr size_t kWidth = 100;

std::string print_scalar(const Value& value) {
  if (value.is_null()) return "null";
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  if (!value.is_number()) return quote(value.as_text());
  if (typing::is_finite(value)) return typing::number_text(value);
  return value.as_real() < 0 ? "(-1 / 0)" : "(1 / 0)";
}

std::string escaped(char c, char previous) {
  if (c == '{') return previous == '$' || previous == '%' ? std::string{previous, c} : std::string{c};
  const size_t known = std::string_view("\n\r\t\"\\").find(c);
  if (known != std::string_view::npos) return {'\\', "nrt\"\\"[known]};
  return fmt::format("\\u{:04x}", static_cast<int>(c));
}

/// A first key `for` would start a loop.
std::string print_key(const std::string& key) { return is_identifier(key) && key != "for" ? key : quote(key); }

}  // namespace

std::string quote(std::string_view text) {
  if (!formats::is_utf8(text)) {
    throw Error({.summary = "HCL cannot hold bytes that are not UTF-8", .hint = "encode them with base64encode()"});
  }
  std::string quoted = "\"";
  quoted.reserve(text.size() + 2);
  const auto needs_care = [](char c) { return is_control(c) || c == '"' || c == '\\' || c == '{'; };
  while (!text.empty()) {
    quoted += take_front(text, static_cast<size_t>(std::ranges::find_if(text, needs_care) - text.begin()));
    for (const char c : take_front(text, 1)) quoted += escaped(c, quoted.back());
  }
  quoted += '"';
  return quoted;
}

bool is_identifier(std::string_view text) { return !text.empty() && identifier_length(text) == text.size(); }

std::string print(const Value& value, size_t indent) {
  if (!value.is_seq() && !value.is_map()) return print_scalar(value);
  const auto print_item = [&](const Value& item) { return print(item, indent + 2); };
  const auto print_entry = [&](const Entry* entry) { return print_key(entry->key) + " = " + print_item(entry->value); };
  const std::vector<std::string> members = value.is_seq() ? vector_of<std::string>(value.items(), print_item)
                                                          : vector_of<std::string>(value.sorted_entries(), print_entry);
  if (members.empty()) return value.is_seq() ? "[]" : "{}";

  size_t width = indent;
  for (const std::string& member : members) width += member.size() + 2;
  const bool fits = width <= kWidth;
  const std::string_view padding = value.is_map() ? " " : "";
  std::string text = value.is_seq() ? "[" : "{";
  text.reserve(width - indent + 2);
  for (const std::string& member : members) {
    if (fits) {
      text.append(&member == members.data() ? padding : ", ").append(member);
    } else {
      text.append("\n").append(indent + 2, ' ').append(member).append(value.is_seq() ? "," : "");
    }
  }
  text += fits ? std::string(padding) : "\n" + std::string(indent, ' ');
  text += value.is_seq() ? ']' : '}';
  return text;
}

}  // namespace inlay::hcl
