#include "value/text.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "value/unknown.h"

namespace inlay {
namespace {

/// An outline serves for paths and URLs, not for whole files.
constexpr size_t kLongestOutline = 64;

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
  UnknownParts pieces = pieces_of(unknown);
  for (auto& piece : pieces) {
    if (Placeholder* placeholder = std::get_if<Placeholder>(&piece)) {
      placeholder->mark |= mark;
    } else {
      piece = marked_as(std::get<Value>(piece), mark, user);
    }
  }
  return Value::unknown({.pieces = std::move(pieces)});
}

/// The bytes that the user wrote count as those of the author `user` afterwards.
Value marked_as(const Value& value, Mark mark, Author user) {
  if ((value.mark() | mark) == value.mark() || !has_run_time_syntax(value)) return value.marked(mark);
  if (value.is_text()) return text_marked_as(value, mark, user);
  if (value.is_unknown()) return unknown_marked_as(value, mark, user);
  return value.marked(mark, [&](const Value& part) { return marked_as(part, mark, user); });
}

}  // namespace

void TextBuilder::append(std::string_view bytes, Mark mark) { append(Segment{bytes, mark}); }

void TextBuilder::append(const Segment& segment) {
  const auto& [bytes, mark, author] = segment;
  const size_t begin = bytes_.size();
  if (begin + bytes.size() > limits::kTextBytes) refuse_past_limit("a string is too long", limits::kTextBytes, "bytes");
  bytes_.append(bytes);
  if (!mark.empty()) add_run({begin, bytes_.size(), mark, author});
}

void TextBuilder::append(const Value& value) {
  if (value.is_known()) {
    const size_t offset = bytes_.size();
    append(value.as_text());
    if (value.deep_mark().empty()) return;
    for (const Run& run : value.runs()) add_run({offset + run.begin, offset + run.end, run.mark, run.author});
    return;
  }
  if (value.is_pending() || value.as_unknown().opaque()) {
    if (!unresolved_ || value.is_pending()) unresolved_ = value;
    if (value.is_pending()) return;
    if (pieces_.size() > kLongestOutline) {
      unresolved_ = unresolved_->marked(value.deep_mark());
      return;
    }
  }
  for (auto& piece : outline_of(value)) {
    if (const Value* text = std::get_if<Value>(&piece)) {
      append(*text);
      continue;
    }
    close_text();
    if (pieces_.size() >= limits::kLoopTurns / 100) {
      refuse_past_limit("a string has too many parts", limits::kLoopTurns / 100, "parts");
    }
    pieces_.push_back(std::move(piece));
  }
}

void TextBuilder::add_run(Run run) {
  if (!runs_.empty() && runs_.back().end == run.begin && runs_.back().mark == run.mark &&
      runs_.back().author == run.author) {
    runs_.back().end = run.end;
    return;
  }
  if (runs_.size() >= limits::kCollectionValues) {
    refuse_past_limit("a string has too many parts", limits::kCollectionValues, "parts");
  }
  runs_.push_back(run);
}

void TextBuilder::close_text() {
  if (bytes_.empty() && runs_.empty()) return;
  pieces_.emplace_back(Value::text(std::exchange(bytes_, {}), std::exchange(runs_, {})));
}

Value TextBuilder::finish() && {
  if (!unresolved_ && pieces_.empty()) return Value::text(std::move(bytes_), std::move(runs_));
  close_text();
  Unknown joined{.pieces = std::move(pieces_)};
  if (!unresolved_) return Value::unknown(std::move(joined));
  const Mark mark = unresolved_->deep_mark() | joined.deep_mark();
  if (unresolved_->is_pending()) return unresolved_->marked(mark);
  if (joined.pieces.size() > kLongestOutline) joined.pieces.clear();
  return Value::unknown({.lost_at = unresolved_->as_unknown().lost_at, .outline = std::move(joined.pieces)})
      .marked(mark);
}

std::vector<Segment> segments(const Value& text) {
  std::vector<Segment> all;
  for (const Segment& segment : segments_by_author(text)) {
    if (all.empty() || all.back().mark != segment.mark) {
      all.push_back({segment.bytes, segment.mark});
    } else {
      all.back().bytes = {all.back().bytes.data(), all.back().bytes.size() + segment.bytes.size()};
    }
  }
  return all;
}

std::vector<Segment> segments_by_author(const Value& text) {
  const std::string_view bytes = text.as_text();
  std::vector<Segment> all;
  size_t done = 0;
  for (const Run& run : text.runs()) {
    if (run.begin > done) all.push_back({bytes.substr(done, run.begin - done), {}, Author::kUser});
    all.push_back({bytes.substr(run.begin, run.end - run.begin), run.mark, run.author});
    done = run.end;
  }
  if (done < bytes.size()) all.push_back({bytes.substr(done), {}, Author::kUser});
  return all;
}

void TextCursor::copy(size_t size, TextBuilder& to) {
  // An empty secret keeps its mark too.
  while (size > 0 || (next_ < segments_.size() && segments_[next_].bytes.empty())) to.append(take(size));
}

Mark TextCursor::skip(size_t size) {
  Mark mark;
  while (size > 0) {
    if (const Segment skipped = take(size); skipped.author != Author::kUser) mark |= skipped.mark;
  }
  return mark;
}

Segment TextCursor::take(size_t& size) {
  Segment& rest = segments_.at(next_);
  const Segment taken{rest.bytes.substr(0, size), rest.mark, rest.author};
  size -= taken.bytes.size();
  rest.bytes.remove_prefix(taken.bytes.size());
  if (rest.bytes.empty()) ++next_;
  return taken;
}

std::string redacted_text(const Value& text) {
  std::string shown;
  bool is_hiding = false;
  for (const Segment& segment : segments(text)) {
    // Neighbours are one stretch: their number could be that of a loop's turns over a secret.
    if (segment.mark.secret() && !is_hiding) shown += kHidden;
    if (!segment.mark.secret()) shown += segment.bytes;
    is_hiding = segment.mark.secret() || (is_hiding && segment.bytes.empty());
  }
  return shown;
}

Value redacted(const Value& value) {
  if (!value.has_secret()) return value;
  if (value.is_text()) return Value::text(redacted_text(value));
  if ((value.is_seq() || value.is_map()) && !value.mark().secret())
    return value.with_parts([](const Value& part) { return redacted(part); });
  return Value::text(kHidden);
}

bool has_run_time_syntax(const Value& value) {
  if (value.is_seq()) return std::ranges::any_of(value.items(), has_run_time_syntax);
  if (value.is_map()) {
    return std::ranges::any_of(value.entries(), [&](const Entry& entry) {
      return (value.mark().empty() && has_opener(entry.key)) || has_run_time_syntax(entry.value);
    });
  }
  if (!value.mark().empty()) return false;
  if (value.is_unknown()) {
    return std::ranges::any_of(value.as_unknown().pieces, [](const std::variant<Value, Placeholder>& piece) {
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
