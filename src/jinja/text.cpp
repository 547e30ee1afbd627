#include "jinja/text.h"

#include <algorithm>

#include "base/functional.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "jinja/cell.h"

namespace inlay::jinja {
namespace {

size_t first_size(std::string_view text) {
  return static_cast<unsigned char>(text.front()) < 0x80 ? 1 : formats::first_code_point(text).size;
}

std::string_view stripped_of(std::string_view text, Side side, FunctionRef<bool(std::string_view)> unwanted) {
  while (side != Side::kRight && !text.empty() && unwanted(text.substr(0, first_size(text)))) {
    text.remove_prefix(first_size(text));
  }
  while (side != Side::kLeft && !text.empty()) {
    const size_t size = formats::last_code_point(text).size;
    if (!unwanted(text.substr(text.size() - size))) break;
    text.remove_suffix(size);
  }
  return text;
}

bool ends_line(char32_t c) {
  return (c >= '\n' && c <= '\r') || (c >= 0x1C && c <= 0x1E) || c == 0x85 || c == 0x2028 || c == 0x2029;
}

bool is_all(std::string_view text, bool (*wanted)(char32_t), bool (*other)(char32_t)) {
  const std::u32string points = formats::code_points(text);
  return std::ranges::any_of(points, wanted) && std::ranges::none_of(points, other);
}

}  // namespace

TextParts characters(std::string_view text) {
  check_item_count(static_cast<double>(character_count(text)));
  spend(text.size());
  TextParts pieces;
  for (; !text.empty(); text.remove_prefix(pieces.back().size())) pieces.push_back(text.substr(0, first_size(text)));
  return pieces;
}

size_t character_count(std::string_view text) {
  spend_on_bytes(text.size());
  if (formats::is_ascii(text)) return text.size();
  size_t count = 0;
  for (; !text.empty(); text.remove_prefix(first_size(text))) ++count;
  return count;
}

std::string_view first_characters(std::string_view text, size_t count) {
  size_t size = 0;
  for (; count > 0 && size < text.size(); --count) size += first_size(text.substr(size));
  spend_on_bytes(size);
  return text.substr(0, size);
}

bool is_python_space(char32_t code_point) {
  if (code_point >= 0x80) return formats::is_unicode_space(code_point);
  return is_space(static_cast<char>(code_point)) || (code_point >= 0x1C && code_point <= 0x1F);
}

bool is_word_character(char32_t code_point) {
  const char group = formats::general_category(code_point).front();
  return code_point == '_' || group == 'L' || group == 'N';
}

bool is_upper_case(char32_t code_point) { return formats::general_category(code_point) == "Lu"; }
bool is_lower_case(char32_t code_point) { return formats::general_category(code_point) == "Ll"; }

std::string upper(std::string_view text) {
  return formats::is_ascii(text) ? ascii_upper(text) : formats::to_upper(replace_all(text, "ß", "SS"));
}

std::string lower(std::string_view text) { return formats::to_lower(text); }

std::string capitalized(std::string_view text) {
  const std::string_view first = first_characters(text, 1);
  return upper(first) + lower(text.substr(first.size()));
}

bool is_all_lower(std::string_view text) { return is_all(text, is_lower_case, is_upper_case); }
bool is_all_upper(std::string_view text) { return is_all(text, is_upper_case, is_lower_case); }

std::string_view stripped(std::string_view text, Side side) {
  return stripped_of(text, side,
                     [](std::string_view c) { return is_python_space(formats::first_code_point(c).value); });
}

std::string_view stripped(std::string_view text, Side side, std::string_view set) {
  return stripped_of(text, side, [&](std::string_view c) { return set.find(c) != std::string_view::npos; });
}

TextParts split_lines(std::string_view text, LineEnds ends) {
  TextParts lines;
  size_t start = 0;
  for (size_t at = 0; at < text.size();) {
    const formats::CodePoint point = formats::first_code_point(text.substr(at));
    const size_t next = at + (text.substr(at).starts_with("\r\n") ? 2 : point.size);
    if (ends_line(point.value)) {
      check_item_count(static_cast<double>(lines.size() + 1));
      lines.push_back(text.substr(start, (ends == LineEnds::kKept ? next : at) - start));
      start = next;
    }
    at = next;
  }
  if (start < text.size()) lines.push_back(text.substr(start));
  return lines;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to, int64_t count) {
  std::string result;
  for (int64_t done = 0; done != count; ++done) {
    const size_t at = text.find(from);
    if (at == std::string_view::npos) break;
    check_text_size(static_cast<double>(result.size() + at + to.size()));
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
    if (!from.empty()) continue;
    if (text.empty()) break;
    result.append(text.substr(0, first_size(text)));
    text.remove_prefix(first_size(text));
  }
  return result.append(text);
}

std::string repeated(std::string_view text, int64_t count) {
  if (count < 1 || text.empty()) return {};
  check_text_size(static_cast<double>(text.size()) * static_cast<double>(count));
  const size_t size = text.size() * static_cast<size_t>(count);
  std::string result(text);
  result.reserve(size);
  while (result.size() < size) result.append(result, 0, size - result.size());
  return result;
}

std::string padded(std::string_view text, int64_t width, Side side, std::string_view fill) {
  const int64_t missing = std::max<int64_t>(width, 0) - static_cast<int64_t>(character_count(text));
  if (missing <= 0) return std::string(text);
  int64_t left = side == Side::kLeft ? missing : 0;
  if (side == Side::kBoth) left = missing / 2 + (missing & width & 1);
  return repeated(fill, left).append(text).append(repeated(fill, missing - left));
}

}  // namespace inlay::jinja
