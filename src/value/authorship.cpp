#include "value/authorship.h"

#include <algorithm>

#include "value/text.h"
#include "value/unknown.h"

namespace inlay {
namespace {

bool has_opener(std::string_view text) {
  constexpr std::string_view kOpeners[] = {"${", "{{", "[[", "{[", "{%", "<%", "<<", "(("};
  return std::ranges::any_of(kOpeners, [&](std::string_view opener) { return text.find(opener) != std::string::npos; });
}

Value marked_as(const Value& value, Mark mark, Author user);

Value text_marked_as(const Value& text, Mark mark, Author user) {
  if (!mark.secret() && text.has_secret()) return text;
  TextBuilder marked;
  for (const Segment& segment : segments_by_author(text)) {
    marked.append({segment.bytes, mark, segment.author == Author::kUser ? user : segment.author});
  }
  return std::move(marked).finish();
}

Value unknown_marked_as(const Value& unknown, Mark mark, Author user) {
  Recipe pieces = pieces_of(unknown);
  for (auto& piece : pieces) {
    if (Hole* hole = std::get_if<Hole>(&piece)) {
      hole->mark |= mark;
    } else {
      piece = marked_as(std::get<Value>(piece), mark, user);
    }
  }
  return Value::unknown({.pieces = std::move(pieces)});
}

/// `user` is what the user's own bytes count as afterwards.
Value marked_as(const Value& value, Mark mark, Author user) {
  if ((value.mark() | mark) == value.mark() || !has_run_time_syntax(value)) return value.marked(mark);
  if (value.is_text()) return text_marked_as(value, mark, user);
  if (value.is_unknown()) return unknown_marked_as(value, mark, user);
  return value.marked(mark, [&](const Value& part) { return marked_as(part, mark, user); });
}

}  // namespace

bool has_run_time_syntax(const Value& value) {
  if (value.is_seq()) return std::ranges::any_of(value.items(), has_run_time_syntax);
  if (value.is_map()) {
    return std::ranges::any_of(value.entries(), [&](const Entry& entry) {
      return (value.mark().empty() && has_opener(entry.key)) || has_run_time_syntax(entry.value);
    });
  }
  if (!value.mark().empty()) return false;
  if (value.is_unknown()) {
    return std::ranges::any_of(value.as_unknown().pieces, [](const std::variant<Value, Hole>& piece) {
      return std::holds_alternative<Value>(piece) && has_run_time_syntax(std::get<Value>(piece));
    });
  }
  return value.is_text() && std::ranges::any_of(segments_by_author(value), [](const Segment& segment) {
           return segment.author != Author::kSource && has_opener(segment.bytes);
         });
}

Value chosen_by(const Value& value, Mark mark) {
  return marked_as(value, mark, mark.secret() ? Author::kUnclear : Author::kUser);
}

Value joined_with(const Value& text, Mark mark) { return marked_as(text, mark, Author::kUser); }

Value computed_from(const Value& result, std::span<const Value> inputs) {
  Mark mark;
  for (const Value& input : inputs) mark |= input.deep_mark();
  const bool is_mixed =
      !mark.empty() && has_run_time_syntax(result) && std::ranges::any_of(inputs, has_run_time_syntax);
  return is_mixed ? marked_as(result, mark, Author::kUnclear) : result.marked(mark);
}

}  // namespace inlay
