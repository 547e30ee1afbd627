#include "render/print.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "formats/yaml.h"

namespace inlay::render {
namespace {

using formats::YamlNode;

/// Errs towards yes: a needless quote does no harm.
bool may_read_as_another_type(const std::string& text) {
  constexpr std::string_view kWords[] = {"",  "~", "null", "true", "false", "yes",  "no",    "on",   "off",
                                         "y", "n", "=",    "<<",   ".nan",  ".inf", "-.inf", "+.inf"};
  const std::string lower = ascii_lower(text);
  if (std::ranges::count(kWords, lower) > 0) return true;
  const std::string_view digits = trim_start(lower, "+-.");
  return !digits.empty() && is_digit(digits.front()) &&
         digits.find_first_not_of("0123456789abcdefxotz_.:+- ") == std::string_view::npos;
}

YamlNode text_node(const std::string& text) {
  if (!formats::is_utf8(text)) {
    return {.text = crypto::to_base64(text), .tag = std::string(formats::kYamlTagPrefix) + "binary"};
  }
  if (text.find('\n') != std::string::npos) return {.style = YamlNode::Style::kLiteral, .text = text};
  return {.style = may_read_as_another_type(text) ? YamlNode::Style::kDoubleQuoted : YamlNode::Style::kAny,
          .text = text};
}

std::string real_text(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number < 0 ? "-.inf" : ".inf";
  std::string text = fmt::format("{}", number);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

YamlNode node_of(const Value& value) {
  if (value.is_text()) return text_node(value.as_text());
  if (value.kind() == Value::Kind::kReal) return {.text = real_text(value.as_real())};
  if (!value.is_seq() && !value.is_map()) return {.text = formats::to_json(value)};

  YamlNode node{.kind = value.is_seq() ? YamlNode::Kind::kSequence : YamlNode::Kind::kMapping};
  if (value.is_seq()) {
    for (const Value& item : value.items()) node.children.push_back(node_of(item));
    return node;
  }
  for (const Entry& entry : value.entries()) {
    node.children.push_back(text_node(entry.key));
    node.children.push_back(node_of(entry.value));
  }
  return node;
}

}  // namespace

std::string print_yaml(const Value& value) {
  const YamlNode root = node_of(value);
  return formats::emit_yaml({&root, 1}, {.width = -1});
}

std::string print_json(const Value& value) { return formats::to_json(value, {.indent = 2}) + "\n"; }

}  // namespace inlay::render
