#include "functions/base64.h"

#include "base/strings.h"
#include "crypto/encoding.h"

namespace inlay::functions {

std::optional<std::string> decode_go_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == '\r' || c == '\n'; });
  const size_t padding = digits.size() - trim_end(digits, "=").size();
  digits.replace(digits.size() - padding, padding, padding, 'A');
  if (padding > 2 || digits.find_first_of("= \t\v\f") != std::string::npos) return std::nullopt;
  auto bytes = crypto::from_base64(digits);
  if (!bytes || digits.size() % 4 != 0) return std::nullopt;
  bytes->resize(bytes->size() - padding);
  return bytes;
}

std::string base64_argument(const Call& call, size_t index) {
  if (auto bytes = decode_go_base64(call.text(index))) return *std::move(bytes);
  throw Error({.summary = "not valid base64",
               .where = call.where(index),
               .hint = "it takes letters, digits, `+` and `/`, padded with `=` to a multiple of four"});
}

}  // namespace inlay::functions
