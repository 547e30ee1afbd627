#include "formats/go/literals.h"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "base/strings.h"

namespace inlay::formats {

std::optional<int64_t> parse_go_integer(std::string_view text) {
  const std::string sign = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || !is_digit(text.front()) || text.ends_with('_') || text.find("__") != std::string_view::npos ||
      text.find('-') != std::string_view::npos) {
    return std::nullopt;
  }
  const std::string start = ascii_lower(text.substr(0, 2));
  const std::string digits = replace_all(text, "_", "");
  for (const auto& [prefix, base] : {std::pair("0x", 16), std::pair("0o", 8), std::pair("0b", 2)}) {
    if (start == prefix) return number_from<int64_t>(sign + digits.substr(2), base);
  }
  return number_from<int64_t>(sign + digits, digits.starts_with('0') ? 8 : 10);
}

std::optional<bool> parse_go_bool(std::string_view text) {
  const std::string word = ascii_lower(text);
  if (word == "1" || word == "t" || word == "true") return true;
  if (word == "0" || word == "f" || word == "false") return false;
  return std::nullopt;
}

}  // namespace inlay::formats
