#include "crypto/memory.h"

#include <alloca.h>

#include <cstring>

namespace inlay::crypto {

__attribute__((noinline)) void wipe_stack(size_t bytes) { ::explicit_bzero(alloca(bytes), bytes); }

}  // namespace inlay::crypto
