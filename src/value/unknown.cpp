#include "value/unknown.h"

namespace inlay {

Mark Unknown::deep_mark() const {
  Mark mark;
  for (const auto& piece : pieces) {
    const Placeholder* placeholder = std::get_if<Placeholder>(&piece);
    mark |= placeholder != nullptr ? placeholder->mark : std::get<Value>(piece).deep_mark();
  }
  return mark;
}

Value opaque_from(const Value& input, const Range& where) {
  const bool lost_before = input.is_unknown() && input.as_unknown().opaque() && input.as_unknown().lost_at;
  return Value::unknown({.lost_at = lost_before ? input.as_unknown().lost_at : where}).marked(input.deep_mark());
}

Value unknown_member(const Value& unknown, const std::string& key, const Range& where) {
  auto pieces = pieces_of(unknown);
  Placeholder* placeholder = pieces.size() == 1 ? std::get_if<Placeholder>(&pieces.front()) : nullptr;
  if (placeholder == nullptr) return opaque_from(unknown, where);
  if (placeholder->keys_taken && placeholder->path.empty()) placeholder->keys_taken->insert(key);
  // In a Go template, the fields of a KV v2 secret stand under `data`.
  if (placeholder->keys_taken && placeholder->reference.spelling == PathSpelling::kConsulTemplate &&
      placeholder->path == std::vector<std::string>{"data"}) {
    placeholder->keys_taken->insert("data." + key);
  }
  if (placeholder->mark_of_member && placeholder->path.empty()) placeholder->mark |= placeholder->mark_of_member(key);
  placeholder->path.push_back(key);
  return Value::unknown({.pieces = std::move(pieces)});
}

UnknownParts pieces_of(const Value& unknown) {
  auto pieces = unknown.as_unknown().pieces;
  for (auto& piece : pieces) {
    if (Placeholder* placeholder = std::get_if<Placeholder>(&piece)) {
      placeholder->mark |= unknown.mark();
    } else {
      piece = std::get<Value>(piece).marked(unknown.mark());
    }
  }
  return pieces;
}

UnknownParts outline_of(const Value& unknown) {
  const Unknown& parts = unknown.as_unknown();
  if (!parts.opaque()) return pieces_of(unknown);
  // A mark that came later than the joining covers all of the text.
  const bool marked_since = unknown.has_secret() && !Unknown{.pieces = parts.outline}.deep_mark().secret();
  if (parts.outline.empty() || marked_since) return {Placeholder{.mark = unknown.deep_mark()}};
  return parts.outline;
}

}  // namespace inlay
