#pragma once
#include <span>

#include "base/error.h"
#include "base/functional.h"
#include "value/value.h"

namespace inlay {

/// How much of its inputs an operation looks at.
enum class Reach {
  kDeep,     ///< Anything: a mark on any part marks the whole result.
  kCopying,  ///< As kDeep, but the bytes that it copies keep their marks, and those that it adds count as the user's.
  kShallow,  ///< It only moves the elements of collections, which keep their own marks and may be Unknown.
  kExact,    ///< It moves values or joins texts, and the marks that they keep are all that the result needs.
};

/// The one wrapper around every function, filter and operator. It runs `body` only when the inputs are known, and
/// passes Pending or Unknown on otherwise. It marks the result, gives errors their place, and withholds what they say
/// of secret inputs.
Value guard(std::span<const Value> inputs, Reach reach, const Range& where, FunctionRef<Value()> body);

/// Takes all data out of an error that arose at `where` from a value with `mark`, if that is secret, and says where the
/// value became so.
void withhold(Error& error, Mark mark, const Range& where);

}  // namespace inlay
