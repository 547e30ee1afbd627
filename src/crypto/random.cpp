#include "crypto/random.h"

#include <sys/random.h>

#include <cerrno>

#include "base/error.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace inlay::crypto {
namespace {

/// Makes a UUID of the first 16 of `bytes`, with the version and the variant set.
std::string uuid_from(std::string bytes, int version) {
  bytes.resize(kUuidBytes);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | version << 4);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return uuid_text(bytes);
}

}  // namespace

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

std::string uuid_text(std::string_view bytes) {
  std::string text = to_hex(bytes);
  for (const size_t at : {8U, 13U, 18U, 23U}) text.insert(at, "-");
  return text;
}

std::string random_uuid() { return uuid_from(random_bytes(kUuidBytes), 4); }

std::string uuid_of_name(std::string_view space, std::string_view name) {
  return uuid_from(digest(Hash::kSha1, std::string(space).append(name)), 5);
}

}  // namespace inlay::crypto
