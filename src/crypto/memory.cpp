#include "crypto/memory.h"

#include <alloca.h>

#include <cstring>

#include "base/error.h"

namespace inlay::crypto {

const unsigned char* sized(std::string_view bytes, size_t size) {
  if (bytes.size() != size)
    throw Error({.summary = "a key has the wrong length",
                 .hint = "the key or the data is damaged: restore it from version control or a backup",
                 .cause = Cause::kUnavailable});
  return bytes_of(bytes);
}

__attribute__((noinline)) void wipe_stack(size_t bytes) { ::explicit_bzero(alloca(bytes), bytes); }

}  // namespace inlay::crypto
