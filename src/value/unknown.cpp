#include "value/unknown.h"

namespace inlay {

Mark Unknown::deep_mark() const {
  Mark mark;
  for (const auto& piece : pieces) {
    const Hole* hole = std::get_if<Hole>(&piece);
    mark |= hole != nullptr ? hole->mark : std::get<Value>(piece).deep_mark();
  }
  return mark;
}

Value opaque_from(const Value& input, const Range& where) {
  const bool lost_before = input.is_unknown() && input.as_unknown().opaque() && input.as_unknown().lost_at;
  return Value::unknown({.lost_at = lost_before ? input.as_unknown().lost_at : where}).marked(input.deep_mark());
}

Value unknown_member(const Value& unknown, const std::string& key, const Range& where) {
  auto pieces = pieces_of(unknown);
  Hole* hole = pieces.size() == 1 ? std::get_if<Hole>(&pieces.front()) : nullptr;
  if (hole == nullptr) return opaque_from(unknown, where);
  if (hole->keys_taken && hole->path.empty()) hole->keys_taken->insert(key);
  if (hole->mark_of_member && hole->path.empty()) hole->mark |= hole->mark_of_member(key);
  hole->path.push_back(key);
  return Value::unknown({.pieces = std::move(pieces)});
}

Recipe pieces_of(const Value& unknown) {
  auto pieces = unknown.as_unknown().pieces;
  for (auto& piece : pieces) {
    if (Hole* hole = std::get_if<Hole>(&piece)) {
      hole->mark |= unknown.mark();
    } else {
      piece = std::get<Value>(piece).marked(unknown.mark());
    }
  }
  return pieces;
}

Recipe outline_of(const Value& unknown) {
  const Unknown& parts = unknown.as_unknown();
  if (!parts.opaque()) return pieces_of(unknown);
  // A mark that came later than the joining covers all of the text.
  const bool marked_since = unknown.has_secret() && !Unknown{.pieces = parts.outline}.deep_mark().secret();
  if (parts.outline.empty() || marked_since) return {Hole{.mark = unknown.deep_mark()}};
  return parts.outline;
}

}  // namespace inlay
