#include "secrets/size_limit.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/limits.h"

namespace inlay::secrets {
namespace {

size_t most_bytes_of(std::string_view file) {
  const Cipher* cipher = cipher_of(file.substr(0, kStartBytes));
  return cipher != nullptr ? cipher->most_bytes : limits::kFileBytes;
}

}  // namespace

std::string read_encrypted(ByteStream& stream) { return stream.take_rest(most_bytes_of(stream.peek(kStartBytes))); }

std::string read_encrypted(const std::string& path) {
  const Descriptor file = open_for_reading(path == "-" ? "./-" : path);
  ByteStream stream(file.get(), path);
  std::string bytes;
  naming(path, [&] { bytes = read_encrypted(stream); });
  return bytes;
}

std::optional<std::string> read_encrypted_if_present(const std::string& path) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  return read_encrypted(path);
}

std::string readable(std::string file) {
  require_readable_size(file.size(), most_bytes_of(file));
  return file;
}

void require_readable_size(size_t bytes, size_t most) {
  if (bytes <= most) return;
  throw Error({.summary = "the encrypted file would be too large to read again",
               .detail = fmt::format("the limit is {} bytes", most),
               .hint = "use 'inlay secret encrypt -format age', which takes any size",
               .cause = Cause::kLimit});
}

bool is_large_age(const std::string& path, Armor armor) {
  // A line of armor takes 65 bytes for 48, which leaves room for the header too.
  const size_t most = armor == Armor::kText ? kAge.most_bytes / 66 * 48 : kAge.most_bytes;
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && static_cast<size_t>(status.st_size) > most &&
         kAge.recognises(read_start(path));
}

}  // namespace inlay::secrets
