#include "formats/json_cursor.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "formats/json.h"

namespace inlay::formats {

JsonCursor::JsonCursor(const SourcePtr& source)
    : text_(source->text()), offset_(text_.size() - without_byte_order_mark(text_).size()) {
  check_json(source);  // From here on the text is known to be valid.
}

char JsonCursor::next() {
  while (is_space(text_[offset_]) || text_[offset_] == ',' || text_[offset_] == ':') ++offset_;
  return text_[offset_];
}

bool JsonCursor::take_end() {
  const char token = next();
  if (token != '}' && token != ']') return false;
  take_bracket();
  return true;
}

std::string_view JsonCursor::take_quoted() {
  const auto is_escaped = [&](size_t quote) { return (quote - text_.find_last_not_of('\\', quote - 1)) % 2 == 0; };
  size_t close = text_.find('"', offset_ + 1);
  while (is_escaped(close)) close = text_.find('"', close + 1);
  const size_t open = std::exchange(offset_, close + 1);
  return text_.substr(open, offset_ - open);
}

std::string JsonCursor::unquoted(std::string_view quoted) {
  if (quoted.find('\\') != std::string_view::npos) return parse_json(quoted).as_text();
  return std::string(quoted.substr(1, quoted.size() - 2));
}

std::string JsonCursor::take_word() {
  const size_t begin = offset_;
  offset_ = std::min(text_.find_first_of(",]} \t\r\n", begin), text_.size());
  return std::string(text_.substr(begin, offset_ - begin));
}

}  // namespace inlay::formats
