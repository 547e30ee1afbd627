#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "formats/yaml_schema.h"
#include "render/render.h"

namespace inlay::render {
namespace {

using formats::YamlNode;

/// `may_read_as_another_type` errs towards yes, since a needless quote does no harm.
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

YamlNode plain_node(const Value& scalar) {
  const bool is_real = scalar.kind() == Value::Kind::kReal;
  return {.text = is_real ? formats::yaml_float_text(scalar.as_real()) : formats::to_json(scalar)};
}

}  // namespace

std::string print_yaml(const Value& value) {
  const YamlNode root = formats::yaml_node_of(value, {text_node, plain_node, formats::YamlSpelling::Keys::kAsInserted});
  return formats::emit_yaml({&root, 1}, {.width = -1});
}

std::string print_json(const Value& value) { return formats::to_json(value, {.indent = 2}) + "\n"; }

}  // namespace inlay::render
