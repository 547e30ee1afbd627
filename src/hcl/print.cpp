#include "hcl/print.h"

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

/// A first key `for` would start a loop.
std::string print_key(const std::string& key) { return is_identifier(key) && key != "for" ? key : quote(key); }

}  // namespace

std::string quote(std::string_view text) {
  if (!formats::is_utf8(text)) {
    throw Error({.summary = "HCL cannot hold bytes that are not UTF-8", .hint = "encode them with base64encode()"});
  }
  constexpr std::string_view kEscaped = "\n\r\t\"\\";
  constexpr std::string_view kLetters = "nrt\"\\";
  std::string quoted = "\"";
  quoted.reserve(text.size() + 2);
  char previous = ' ';
  for (const char c : text) {
    if (c == '{' && (previous == '$' || previous == '%')) quoted += previous;
    if (!is_control(c) && c != '"' && c != '\\') {
      quoted += c;
    } else if (const size_t known = kEscaped.find(c); known != std::string_view::npos) {
      quoted += {'\\', kLetters[known]};
    } else {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(c));
    }
    previous = c;
  }
  quoted += '"';
  return quoted;
}

bool is_identifier(std::string_view text) { return !text.empty() && identifier_length(text) == text.size(); }

std::string print(const Value& value, size_t indent) {
  if (!value.is_seq() && !value.is_map()) return print_scalar(value);
  std::vector<std::string> members;
  if (value.is_seq()) {
    for (const Value& item : value.items()) members.push_back(print(item, indent + 2));
  } else {
    for (const Entry* entry : value.sorted_entries()) {
      members.push_back(print_key(entry->key) + " = " + print(entry->value, indent + 2));
    }
  }
  if (members.empty()) return value.is_seq() ? "[]" : "{}";

  size_t width = indent;
  for (const std::string& member : members) width += member.size() + 2;
  const bool fits = width <= kWidth;
  const std::string padding = value.is_map() ? " " : "";
  std::string text = value.is_seq() ? "[" : "{";
  for (const std::string& member : members) {
    if (fits) {
      text.append(&member == members.data() ? padding : ", ").append(member);
    } else {
      text.append("\n").append(indent + 2, ' ').append(member).append(value.is_seq() ? "," : "");
    }
  }
  text += fits ? padding : "\n" + std::string(indent, ' ');
  text += value.is_seq() ? ']' : '}';
  return text;
}

}  // namespace inlay::hcl
