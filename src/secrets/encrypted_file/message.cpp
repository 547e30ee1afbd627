#include "secrets/encrypted_file/message.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/limits.h"
#include "base/staged_file.h"
#include "secrets/age/age.h"
#include "secrets/ansible_vault/ansible_vault.h"
#include "secrets/openpgp/openpgp.h"

namespace inlay::secrets {
namespace {

constexpr std::array kCiphers = {&kAnsibleVault, &openpgp::kCipher, &age::kCipher};

size_t most_bytes_of(std::string_view file) {
  const Cipher* cipher = cipher_of(file.substr(0, kStartBytes));
  return cipher != nullptr ? cipher->most_bytes : limits::kFileBytes;
}

}  // namespace

const Cipher* cipher_of(std::string_view bytes) {
  const auto* found = std::ranges::find_if(kCiphers, [&](const Cipher* cipher) { return cipher->recognises(bytes); });
  return found == kCiphers.end() ? nullptr : *found;
}

Opened open_message(std::string_view message, Keyring& keys) {
  const Cipher* cipher = cipher_of(message);
  if (cipher == nullptr) throw_damaged("it does not start as ansible-vault, OpenPGP or age data does");
  return cipher->open(message, keys);
}

void require_whole(const Sealing& sealing) {
  if (!sealing.partial) return;
  throw Error({.summary = "the data does not say who else can open it",
               .detail = "encrypting it anew could shut someone out",
               .hint = "name every recipient with -recipient or -recipients-file"});
}

std::string seal_message(std::string_view plaintext, const Sealing& sealing, Keyring& keys) {
  require_whole(sealing);
  return readable((*std::ranges::find(kCiphers, sealing.format, &Cipher::format))->seal(plaintext, sealing, keys));
}

std::string read_encrypted(ByteStream& stream) { return stream.take_rest(most_bytes_of(stream.peek(kStartBytes))); }

std::string read_encrypted(const std::string& path) {
  auto stream = ByteStream::of_file(path == "-" ? "./-" : path);
  return naming(path, [&] { return read_encrypted(stream); });
}

std::optional<std::string> read_encrypted_if_present(const std::string& path) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  return read_encrypted(path);
}

std::string readable(std::string file) {
  require_readable_size(file.size(), most_bytes_of(file));
  return file;
}

bool is_large_age(const std::string& path, Armor armor) {
  // A line of armor takes 65 bytes for 48, which leaves room for the header too.
  const size_t most = armor == Armor::kText ? age::kCipher.most_bytes / 66 * 48 : age::kCipher.most_bytes;
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && static_cast<size_t>(status.st_size) > most &&
         age::kCipher.recognises(read_start(path));
}

bool replace_if_unchanged(const std::string& path, const std::optional<std::string>& before, std::string_view after) {
  StagedFile file(path, {.new_file_mode = kEncryptedFileMode});
  file.write(after);
  return file.commit_if([&] { return read_encrypted_if_present(path) == before; });
}

}  // namespace inlay::secrets
