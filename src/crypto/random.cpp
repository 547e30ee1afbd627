#include "crypto/random.h"

#include <sys/random.h>

#include <cerrno>

#include "base/error.h"

namespace inlay::crypto {

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  for (size_t filled = 0; filled < count;) {
    const ssize_t got = ::getrandom(bytes.data() + filled, count - filled, 0);
    if (got < 0 && errno != EINTR)
      throw_errno("cannot get random bytes", "getrandom", "check that no sandbox forbids that system call");
    if (got > 0) filled += static_cast<size_t>(got);
  }
  return bytes;
}

}  // namespace inlay::crypto
