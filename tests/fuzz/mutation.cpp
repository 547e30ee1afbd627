#include "fuzz/mutation.h"

#include <algorithm>
#include <vector>

#include "base/strings.h"

namespace inlay::fuzz {
namespace {

constexpr std::string_view kAwkwardValues =
    R"(0 -1 -0.0 0.5 255 2147483647 -2147483648 4294967296 9223372036854775807 -9223372036854775808 )"
    R"(-9223372036854775807 18446744073709551616 1e18 1e308 -1e999 5e-324 null none true [] {} [[]] [null] [1,"a"] )"
    R"({"a":{}} "" "\n" "é" "\u0000" "%" "-" "nan" "9223372036854775807" "0000-01-01T00:00:00+23:59" "::/0" )"
    R"(vault("later","a") vault("app") sensitive("a") consul_key("k"))";

std::vector<std::string_view> literals_in(std::string_view input) {
  std::vector<std::string_view> literals;
  size_t string_end = 0;
  for (size_t at = 0; at < input.size(); ++at) {
    if ((input[at] == '"' || input[at] == '\'') && at >= string_end) {
      string_end = std::min(input.find(input[at], at + 1), input.size() - 1) + 1;
      literals.push_back(input.substr(at, string_end - at));
    } else if (is_digit(input[at]) && (at == 0 || !(is_digit(input[at - 1]) || is_letter(input[at - 1])))) {
      literals.push_back(input.substr(at, input.find_first_not_of("0123456789", at) - at));
    }
  }
  return literals;
}

}  // namespace

std::optional<std::string> with_awkward_value(std::string_view input, std::minstd_rand& random) {
  static const std::vector<std::string_view> values = split(kAwkwardValues, " ");
  const std::vector<std::string_view> literals = literals_in(input);
  if (literals.empty()) return std::nullopt;
  const std::string_view old = literals[random() % literals.size()];
  return std::string(input).replace(old.data() - input.data(), old.size(), values[random() % values.size()]);
}

}  // namespace inlay::fuzz
