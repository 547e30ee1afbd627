#include "secrets/exposure.h"

#include <algorithm>

#include "base/strings.h"

namespace inlay::secrets {
namespace {

/// Whether `at` lies between two letters or digits.
bool is_inside_word(std::string_view text, size_t at) {
  const auto is_word_byte = [](char c) { return is_letter(c) || is_digit(c); };
  return at > 0 && at < text.size() && is_word_byte(text[at - 1]) && is_word_byte(text[at]);
}

}  // namespace

void refuse_exposure(const Range& where) {
  throw Exposure({.summary = "a secret would be saved unencrypted",
                  .where = where,
                  .hint = "keep its !encrypt mark, or the key or comment by which SOPS encrypts it; if it may be "
                          "public, give -plain"});
}

void KnownSecrets::add(std::string_view plaintext, Fate fate) {
  const size_t shortest = fate == Fate::kGone ? 3 : 8;
  for (const std::string_view line : split(plaintext, "\n")) {
    const std::string_view content = trim(trim(line), "\"'");
    if (content.size() >= shortest) lines_.insert(content);
  }
}

void KnownSecrets::forget_those_in(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_inside_word(text, at)) continue;
    for (std::string_view line; !(line = starting(text.substr(at))).empty();) lines_.erase(line);
  }
}

std::string_view KnownSecrets::first_in(std::string_view text) const {
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view line = is_inside_word(text, at) ? "" : starting(text.substr(at));
    if (!line.empty()) return line;
  }
  return "";
}

/// The line that sorts last before a text shares the longest start with it, so each step shortens the search.
std::string_view KnownSecrets::starting(std::string_view text) const {
  for (std::string_view start = text; !start.empty();) {
    const auto after = lines_.upper_bound(start);
    if (after == lines_.begin()) break;
    const std::string_view line = *std::prev(after);
    const auto shared = static_cast<size_t>(std::ranges::mismatch(line, start).in1 - line.begin());
    if (shared == line.size() && !is_inside_word(text, shared)) return line;
    start = start.substr(0, shared == line.size() ? shared - 1 : shared);
  }
  return "";
}

}  // namespace inlay::secrets
