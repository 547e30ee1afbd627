#pragma once
#include "base/function_ref.h"
#include "functions/function.h"
#include "value/reader.h"

/// An evaluation that can reach nothing outside the process.
namespace inlay::fuzz {

/// The standard functions, less those that read files and the one that is slow on purpose.
const functions::Library& sealed_library();

/// Settles `evaluate` with no source at all.
Value settle_sealed(FunctionRef<Value(Reader&)> evaluate);

}  // namespace inlay::fuzz
