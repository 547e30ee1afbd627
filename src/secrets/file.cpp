#include "secrets/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/limits.h"
#include "base/staged_file.h"
#include "base/strings.h"
#include "secrets/age/age.h"
#include "secrets/ansible_vault/ansible_vault.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/inline/inline.h"
#include "secrets/secrets.h"
#include "secrets/sops/sops.h"

namespace inlay::secrets {
namespace {

/// Runs a comparison of an old file with a new one. Only keys that need no question are tried, and any doubt counts as
/// a difference.
bool is_proved(Keyring& keys, FunctionRef<bool()> compare) {
  const Override quiet = keys.limit_asking(Asking::kNever);
  return empty_on_error(compare);
}

/// An age header names no X25519 key, so each of those needs its identity at hand.
bool is_for_exactly(const std::vector<age::Stanza>& header, const std::vector<std::string>& recipients, Keyring& keys) {
  std::vector<std::string> missing = recipients;
  for (const age::Stanza& stanza : header) {
    const std::string owner = age::recipient_at_hand(stanza, keys);
    const auto is_its_own = [&](const std::string& recipient) {
      return owner == recipient || age::is_addressed(stanza, recipient) == age::Addressed::kYes;
    };
    if (std::ranges::none_of(recipients, is_its_own)) return false;
    std::erase_if(missing, is_its_own);
  }
  return missing.empty();
}

/// Compares `old` with the new `message`, which was made of `plaintext` and `sealing`.
bool is_same_message(std::string_view old, std::string_view message, std::string_view plaintext, const Sealing& sealing,
                     Keyring& keys) {
  if (cipher_of(old) != cipher_of(message)) return false;
  const Readers before = readers_of_message(old);
  const Readers now = readers_of_message(message);
  if (before.passwords != now.passwords || before.key_ids != now.key_ids) return false;
  if (sealing.format == Format::kAnsibleVault) return open_ansible_vault(old, sealing.password.text) == plaintext;
  if (!before.age_headers.empty() && !is_for_exactly(before.age_headers[0], sealing.recipients, keys)) return false;
  const Opened opened = open_message(old, keys);
  return opened.plaintext == plaintext && opened.sealing.armor == sealing.armor &&
         opened.sealing.passphrase == sealing.passphrase && (sealing.format == Format::kAge || !opened.sealing.partial);
}

bool is_same_sops_file(std::string_view old, const sops::NewFile& file, const FileContext& context) {
  if (!sops::recognises(old)) return false;
  sops::SopsFile before(std::string(old), context);
  sops::SopsFile now(file.bytes, context, file.data_key);
  return before.syntax() == now.syntax() && before.readers().key_ids == now.readers().key_ids &&
         sops::key_change(before.policy(), now.policy(), context.keys) == sops::KeyChange::kNone &&
         before.plaintext() == now.plaintext();
}

/// One message of ansible-vault, OpenPGP or age.
class WholeFile final : public EncryptedFile {
 public:
  WholeFile(std::string bytes, const FileContext& context) : EncryptedFile(context), bytes_(std::move(bytes)) {}

  Readers readers() const override { return readers_of_message(bytes_); }
  void check_without_keys() const override { cipher_of(bytes_)->check_layout(bytes_); }
  std::string masked() const override { return stand_in_for(bytes_) + "\n"; }
  std::string plaintext() override { return opened().plaintext; }
  std::string sealed_whole(std::string_view text) override {
    return seal_message(text, next_sealing(), context().keys);
  }

  std::string draft() override {
    require_whole(next_sealing());
    return plaintext();
  }

  std::string revise(std::string_view draft) override {
    if (draft == opened().plaintext) return bytes_;
    if (declared_syntax() != FileSyntax::kBinary && empty_on_error([&] { return parse(opened().plaintext); }))
      parse(std::string(draft));
    return sealed_whole(draft);
  }

  std::optional<std::string> rekey() override {
    if (!context().target.applies_to(bytes_, context().keys)) return std::nullopt;
    if (context().target.format == Format::kSops) {
      return sops::encrypt(opened().plaintext, context(), [](std::string_view) { return true; }).bytes;
    }
    const Sealing sealing = next_sealing();
    if (sealing.format == Format::kAnsibleVault && sealing == opened().sealing) return bytes_;
    return seal_message(opened().plaintext, sealing, context().keys);
  }

 private:
  const Opened& opened() {
    if (!opened_) opened_ = open_message(bytes_, context().keys);
    return *opened_;
  }

  Sealing next_sealing() {
    const EncryptionTarget& target = context().target;
    return target.applies_to(bytes_, context().keys) ? target.sealing_after(opened().sealing, context().keys)
                                                     : opened().sealing;
  }

  std::string bytes_;
  std::optional<Opened> opened_;
};

/// Up to this size a file is held whole.
constexpr size_t kSmallBytes = size_t{1} << 20;

/// Copies a pipe's ciphertext to a file without a name, where it can be read twice.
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

/// Reads what a destination holds, in case that can stay. The result is empty for anything but a file that fits in
/// memory.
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

std::unique_ptr<EncryptedFile> open_encrypted(std::string bytes, const FileContext& context) {
  if (cipher_of(bytes) != nullptr) return std::make_unique<WholeFile>(std::move(bytes), context);
  if (sops::recognises(bytes)) return std::make_unique<sops::SopsFile>(std::move(bytes), context);
  refuse_wide_ciphertext(bytes, context.name);
  sops::refuse_if_cut_short(bytes, context.name);
  // Values are found by their lines, so such a file would pass for plain, and a rekey would leave it out.
  if (has_cr_line_ends(bytes) && has_inline_values(replace_all(bytes, "\r", "\n"), context.name)) {
    refuse_cr_line_ends(*make_source(context.name, bytes, Secrecy::kSecret));
  }
  return has_inline_values(bytes, context.name) ? open_inline_file(std::move(bytes), context) : nullptr;
}

std::unique_ptr<EncryptedFile> require_encrypted(std::string bytes, const FileContext& context) {
  if (std::unique_ptr<EncryptedFile> file = open_encrypted(std::move(bytes), context)) return file;
  throw Error({.summary = "this data is not encrypted",
               .detail = "it is no ansible-vault, OpenPGP, age or SOPS data, and has no encrypted value in it",
               .hint = "encrypt it with 'inlay secret encrypt', or check the path",
               .cause = Cause::kUnavailable});
}

std::string encrypt(std::string_view plaintext, Format format, const FileContext& context, std::string_view existing) {
  if (format == Format::kSops) {
    sops::NewFile file = sops::encrypt(plaintext, context, [](std::string_view) { return false; });
    const bool is_same = is_proved(context.keys, [&] { return is_same_sops_file(existing, file, context); });
    return is_same ? std::string(existing) : std::move(file.bytes);
  }
  const Sealing sealing = context.target.sealing(format, context.keys);
  std::string message = seal_message(plaintext, sealing, context.keys);
  const bool is_same =
      is_proved(context.keys, [&] { return is_same_message(existing, message, plaintext, sealing, context.keys); });
  return is_same ? std::string(existing) : std::move(message);
}

void encrypt_file(const std::string& source, const std::string& destination, Format format,
                  const FileContext& context) {
  auto stream = ByteStream::of_file(source);
  const Permissions permissions{.new_file_mode = kEncryptedFileMode};
  if (format == Format::kAnsibleVault) require_vault_size(stream.size().value_or(0));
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
  age::seal_stream(stream, context.target.sealing(format, context.keys),
                   [&](std::string_view piece) { out.write(piece); });
  out.commit();
}

void decrypt_file(const std::string& source, const std::string& destination, const FileContext& context,
                  std::optional<mode_t> mode) {
  const Descriptor file = open_for_reading(source);
  const Permissions permissions = plaintext_permissions(file, destination, mode);
  const off_t start = ::lseek(file.get(), 0, SEEK_CUR);
  ByteStream stream(file.get(), source);
  if (stream.peek(kSmallBytes).size() < kSmallBytes || !age::kCipher.recognises(stream.peek(kSmallBytes))) {
    const std::unique_ptr<EncryptedFile> encrypted = require_encrypted(read_encrypted(stream), context);
    return write_file(destination, source == destination ? encrypted->plaintext_to_keep() : encrypted->plaintext(),
                      permissions);
  }
  if (start >= 0) return decrypt_large_age(file.get(), start, destination, permissions, context);
  decrypt_large_age(spool(stream).get(), 0, destination, permissions, context);
}

}  // namespace inlay::secrets
