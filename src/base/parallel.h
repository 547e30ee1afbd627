#pragma once
#include <cstddef>

#include "base/functional.h"

namespace inlay {

/// The cores that this process may use.
size_t core_count();

/// Calls `work` with each index below `count`, on up to `threads` threads, the caller's among them. After a call
/// throws no other is started, and the exception of the lowest index is thrown here.
void parallel_for(size_t count, FunctionRef<void(size_t)> work, size_t threads = core_count());

}  // namespace inlay
