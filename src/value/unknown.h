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
struct Hole {
  Reference reference;
  /// The keys that lead from the answer to the part.
  std::vector<std::string> path;
  Range where;
  Mark mark;
  /// If set, it collects the keys that are taken from the answer itself.
  std::shared_ptr<std::set<std::string>> keys_taken;
  /// If set, it gives a further mark to each member of the answer itself.
  std::function<Mark(const std::string& key)> mark_of_member;
};

/// The texts and holes that a string is joined from, in order.
using Recipe = std::vector<std::variant<Value, Hole>>;

/// A value that this run does not read. While it is only joined into strings, it keeps its recipe. Any other use
/// leaves it opaque, with no pieces, and records the place.
struct Unknown {
  Recipe pieces;
  Range lost_at;
  /// For an opaque text of a few parts: what it was joined from, with a hole of no source for each opaque part.
  Recipe outline;

  bool opaque() const { return pieces.empty(); }
  Mark deep_mark() const;
};

/// What comes of using `input` at `where`, when it is or holds an Unknown. An earlier place of loss is kept.
Value opaque_from(const Value& input, const Range& where);

/// The member `key` of an Unknown: a deeper hole if it is one hole, else opaque.
Value unknown_member(const Value& unknown, const std::string& key, const Range& where);

/// The recipe of an Unknown, with the value's own mark moved onto each piece.
Recipe pieces_of(const Value& unknown);

/// As much as can be told of what an Unknown is joined from: its recipe, its outline, or one hole of no source.
Recipe outline_of(const Value& unknown);

}  // namespace inlay
