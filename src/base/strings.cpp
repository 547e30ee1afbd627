#include "base/strings.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>

#include "base/functional.h"

namespace inlay {

bool is_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

bool is_alphanumeric_or(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char c) { return is_alphanumeric_or(c, others); });
}

std::string_view take_front(std::string_view& text, size_t size) {
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(taken.size());
  return taken;
}

bool skip_prefix(std::string_view& text, std::string_view prefix) {
  return text.starts_with(prefix) && !take_front(text, prefix.size()).empty();
}

std::string_view trim_start(std::string_view text, std::string_view bytes) {
  return text.substr(std::min(text.find_first_not_of(bytes), text.size()));
}

std::string_view trim_end(std::string_view text, std::string_view bytes) {
  return text.substr(0, text.find_last_not_of(bytes) + 1);
}

std::string_view trim(std::string_view text, std::string_view bytes) {
  return trim_start(trim_end(text, bytes), bytes);
}

std::string_view without_byte_order_mark(std::string_view text) {
  while (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text;
}

bool has_cr_line_ends(std::string_view text) {
  const std::string_view lines = trim_end(text);
  return lines.find('\n') == std::string_view::npos && lines.find('\r') != std::string_view::npos;
}

bool glob_matches(const std::string& pattern, const std::string& text) {
  return ::fnmatch(pattern.c_str(), text.c_str(), FNM_NOESCAPE) == 0;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + separator.size());
  }
  parts.push_back(text);
  return parts;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  return join(split(text, from), to);
}

size_t count_occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + part.size())) ++count;
  return count;
}

size_t count_code_points(std::string_view text) {
  return count_bytes(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (is_alphanumeric_or(c, kept)) {
      encoded += c;
    } else {
      constexpr std::string_view kDigits = "0123456789ABCDEF";
      const auto byte = static_cast<unsigned char>(c);
      encoded.append({'%', kDigits[byte >> 4], kDigits[byte & 0xF]});
    }
  }
  return encoded;
}

std::string single_quoted(std::string_view text) { return "'" + replace_all(text, "'", R"('\'')") + "'"; }

std::string shell_word(std::string_view text) {
  const bool is_bare = !text.empty() && percent_encoded(text, "/._-@:=,+%") == text;
  return is_bare ? std::string(text) : single_quoted(text);
}

std::string shell_line(const std::vector<std::string>& words) {
  return join(vector_of<std::string>(words, shell_word), " ");
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = is_letter(c) ? static_cast<char>(c | 0x20) : c;
  return lower;
}

std::string ascii_upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = is_letter(c) ? static_cast<char>(c & ~0x20) : c;
  return upper;
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string machine_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

}  // namespace inlay
