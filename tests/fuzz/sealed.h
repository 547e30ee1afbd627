#pragma once
#include "base/functional.h"
#include "call/call.h"
#include "value/reader.h"

/// An evaluation that can reach nothing outside the process.
namespace inlay::fuzz {

/// All functions but those that read files and the one that is slow on purpose. `command` refuses.
const call::Library& sealed_library();

/// Settles `evaluate` with a fixed answer from each source. The path `absent` has none, and `later` stays Unknown.
/// A `reply` that is not null is the raw view of every answer.
Value settle_sealed(FunctionRef<Value(Reader&)> evaluate, const Value& reply = {});

}  // namespace inlay::fuzz
