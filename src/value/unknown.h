#pragma once
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "value/reference.h"
#include "value/value.h"

namespace inlay {

/// A part of an answer that someone else will read, such as the Nomad client.
struct Placeholder {
  Reference reference;
  /// The keys that lead from the answer to the part.
  std::vector<std::string> path;
  Range where;
  Mark mark;
  /// If this is set, it collects the keys that are taken from the answer itself.
  std::shared_ptr<std::set<std::string>> keys_taken;
  /// If this is set, it gives a further mark to each member of the answer itself.
  std::function<Mark(const std::string& key)> mark_of_member;
};

/// The texts and placeholders that a string is joined from, in order.
using UnknownParts = std::vector<std::variant<Value, Placeholder>>;

/// A value that this run does not read. While it is only joined into strings, it keeps its pieces. Any other use leaves
/// it opaque, with no pieces, and records the place.
struct Unknown {
  UnknownParts pieces;
  Range lost_at;
  /// An opaque text of a few parts keeps here what it was joined from. Each opaque part is a placeholder with no
  /// source.
  UnknownParts outline;

  bool opaque() const { return pieces.empty(); }
  Mark deep_mark() const;
};

/// `opaque_from` gives the Unknown that results when `input`, which is or holds one, is used at `where`. An earlier
/// place of loss is kept.
Value opaque_from(const Value& input, const Range& where);

/// `unknown_member` gives the member `key` of an Unknown. That is a deeper placeholder if the Unknown is one
/// placeholder, and opaque otherwise.
Value unknown_member(const Value& unknown, const std::string& key, const Range& where);

/// `pieces_of` gives the pieces of an Unknown, with the value's own mark moved onto each piece.
UnknownParts pieces_of(const Value& unknown);

/// `outline_of` gives what is known of the parts of an Unknown: its pieces, its outline, or one placeholder with no
/// source.
UnknownParts outline_of(const Value& unknown);

}  // namespace inlay
