#include "value/guard.h"

#include "value/text.h"
#include "value/unknown.h"

namespace inlay {

Value guard(std::span<const Value> inputs, Reach reach, const Range& where, FunctionRef<Value()> body) {
  Mark anywhere;
  Mark for_result;
  const Value* unknown = nullptr;
  for (const Value& input : inputs) {
    if (input.is_pending()) return input;
    const bool only_moved = reach == Reach::kShallow && (input.content().is_seq() || input.content().is_map());
    anywhere |= input.deep_mark();
    // A public key or index picks an element without turning it into data.
    const Mark mark = only_moved ? input.mark() : input.deep_mark();
    if (reach != Reach::kShallow || only_moved || mark.secret()) for_result |= mark;
    if (unknown == nullptr && !only_moved && !input.is_wholly_known()) unknown = &input;
  }
  if (unknown != nullptr) return opaque_from(*unknown, where).marked(anywhere);

  try {
    Value result = body();
    if (reach == Reach::kExact || anywhere.empty()) return result;
    if (reach == Reach::kDeep) return computed_from(result, inputs);
    return reach == Reach::kCopying && result.is_text() ? joined_with(result, for_result)
                                                        : chosen_by(result, for_result);
  } catch (Error& error) {
    withhold(error, anywhere, where);
    throw;
  }
}

void withhold(Error& error, Mark mark, const Range& where) {
  error.locate(where);
  if (!mark.secret()) return;
  for (Diagnostic& diagnostic : error.diagnostics()) {
    // Another file is one that was made from the input, such as the argument of a decoder.
    if (diagnostic.where.file != where.file) diagnostic.where = where;
    diagnostic.detail.clear();
    diagnostic.suggestion.clear();
    diagnostic.notes = {"details are withheld, since the value is secret: it comes from " + mark.describe()};
  }
}

}  // namespace inlay
