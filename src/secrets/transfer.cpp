#include "secrets/transfer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/limits.h"
#include "base/staged_file.h"
#include "base/strings.h"
#include "secrets/age.h"
#include "secrets/replace.h"
#include "secrets/size_limit.h"

namespace inlay::secrets {
namespace {

/// Up to this size a file is held whole.
constexpr size_t kSmallBytes = size_t{1} << 20;

/// A pipe's ciphertext in a file without a name, where it can be read twice.
Descriptor spool(ByteStream& stream) {
  std::string path = path_from(environment("TMPDIR").value_or("/tmp"), "inlay-XXXXXX");
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file) throw_errno("cannot make a temporary file", path, "set TMPDIR to a folder that you may write to");
  ::unlink(path.c_str());
  while (!stream.peek(1).empty()) write_all(file.get(), stream.take(kSmallBytes), "a temporary file");
  return file;
}

void decrypt_large_age(int fd, off_t start, const std::string& destination, const Permissions& permissions,
                       const FileContext& context) {
  const auto rewound = [&] {
    ::lseek(fd, start, SEEK_SET);
    return fd;
  };
  const auto pass = [&](Sink sink) {
    ByteStream stream(rewound(), context.name);
    age::open_stream(
        stream, [&] { return std::string(text_start(read_all(rewound(), context.name))); }, context.keys, sink);
  };
  if (destination == "/dev/null") return pass([](std::string_view) {});
  StagedFile out(destination, permissions);
  // What is printed cannot be taken back, so the file is first read through once.
  if (out.is_direct()) pass([](std::string_view) {});
  pass([&](std::string_view piece) { out.write(piece); });
  out.commit();
}

/// A file that is decrypted in place was readable by all only because it was encrypted, so it becomes private.
Permissions plaintext_permissions(const Descriptor& source, const std::string& destination,
                                  std::optional<mode_t> mode) {
  struct stat from{};
  struct stat to{};
  const bool is_in_place = ::fstat(source.get(), &from) == 0 && ::stat(destination.c_str(), &to) == 0 &&
                           from.st_dev == to.st_dev && from.st_ino == to.st_ino;
  if (!mode && is_in_place && (to.st_mode & S_IROTH) != 0) mode = 0600;
  refuse_secret_in_public_file(destination, mode);
  return {.mode = mode};
}

/// What a destination holds, if that might stay. Empty for any other, and for a large age file, which is streamed.
std::string ciphertext_in(const std::string& path, Format format) {
  const size_t most = format == Format::kAge ? 16 * kSmallBytes : limits::kFileBytes;
  struct stat status{};
  const bool is_own_stream = path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
  const bool is_file = !is_own_stream && ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  return is_file && static_cast<size_t>(status.st_size) <= most && ::access(path.c_str(), R_OK) == 0 ? read_file(path)
                                                                                                     : "";
}

void refuse_second_layer(std::string_view start, Format format, bool in_place) {
  refuse_wide_ciphertext(start, "");
  const std::optional<Format> found = format_of(start);
  if (!found || (found != format && !in_place)) return;
  throw Error({.summary = "this data is already encrypted",
               .detail = fmt::format("its format is {}", name_of(*found)),
               .hint = "'inlay secret rekey' changes its keys or its format"});
}

}  // namespace

void encrypt_file(const std::string& source, const std::string& destination, Format format,
                  const FileContext& context) {
  const Descriptor file = open_for_reading(source);
  ByteStream stream(file.get(), source);
  const Permissions permissions{.new_file_mode = kEncryptedFileMode};
  const std::string existing = source == destination ? "" : ciphertext_in(destination, format);
  // A plaintext is shorter than its ciphertext, so one that could be the same is small enough to hold.
  if (format != Format::kAge || stream.peek(existing.size()).size() < existing.size()) {
    const std::string plaintext = stream.take_rest(limits::kFileBytes);
    refuse_second_layer(plaintext, format, source == destination);
    const std::string encrypted = encrypt(plaintext, format, context, existing);
    if (encrypted != existing) write_file(destination, encrypted, permissions);
    return;
  }
  refuse_second_layer(stream.peek(kSmallBytes), format, source == destination);
  StagedFile out(destination, permissions);
  age::seal_stream(stream, context.target.lock(format, context.keys),
                   [&](std::string_view piece) { out.write(piece); });
  out.commit();
}

void decrypt_file(const std::string& source, const std::string& destination, const FileContext& context,
                  std::optional<mode_t> mode) {
  const Descriptor file = open_for_reading(source);
  const Permissions permissions = plaintext_permissions(file, destination, mode);
  const off_t start = ::lseek(file.get(), 0, SEEK_CUR);
  ByteStream stream(file.get(), source);
  if (stream.peek(kSmallBytes).size() < kSmallBytes || !kAge.recognises(stream.peek(kSmallBytes))) {
    const std::unique_ptr<EncryptedFile> encrypted = require_encrypted(read_encrypted(stream), context);
    return write_file(destination, source == destination ? encrypted->plaintext_to_keep() : encrypted->plaintext(),
                      permissions);
  }
  if (start >= 0) return decrypt_large_age(file.get(), start, destination, permissions, context);
  decrypt_large_age(spool(stream).get(), 0, destination, permissions, context);
}

}  // namespace inlay::secrets
