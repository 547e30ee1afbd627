#include "secrets/openpgp.h"

#include <algorithm>

#include "base/limits.h"
#include "base/process.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "secrets/attempts.h"

namespace inlay::secrets {
namespace openpgp {
namespace {

constexpr std::string_view kHiddenKeyId = "0000000000000000";

/// RFC 9580, section 5.
enum Tag : unsigned { kPublicKeySession = 1, kSymmetricSession = 3 };

struct Packet {
  unsigned tag;
  std::string_view body;
};

/// Takes the next packet if it is short and of a fixed length, as those that hold a session key are.
std::optional<Packet> take_packet(std::string_view& bytes) {
  const auto byte = [&](size_t at) -> size_t { return static_cast<unsigned char>(bytes[at]); };
  if (bytes.size() < 3 || byte(0) < 0x80) return std::nullopt;
  const bool is_legacy = byte(0) < 0xC0;
  if (is_legacy ? (byte(0) & 3) > 1 : byte(1) >= 224) return std::nullopt;
  const bool is_long = is_legacy ? (byte(0) & 3) == 1 : byte(1) >= 192;
  const size_t long_size = is_legacy ? byte(1) << 8 | byte(2) : ((byte(1) & 63) << 8) + byte(2) + 192;
  const Packet packet{static_cast<unsigned>(is_legacy ? (byte(0) >> 2) & 15 : byte(0) & 63),
                      bytes.substr(is_long ? 3 : 2, is_long ? long_size : byte(1))};
  bytes.remove_prefix((is_long ? 3 : 2) + packet.body.size());
  return packet;
}

/// Whom a message is for.
struct Audience {
  std::vector<std::string> key_ids;
  bool has_passphrase = false;

  bool empty() const { return key_ids.empty() && !has_passphrase; }
};

Audience audience_of(std::string_view binary) {
  Audience audience;
  while (const std::optional<Packet> packet = take_packet(binary)) {
    const std::string_view body = packet->body;
    if (packet->tag == kPublicKeySession && body.size() > 10 && (body[0] == 3 || body[0] == 6)) {
      audience.key_ids.emplace_back(body[0] == 3 ? ascii_upper(crypto::to_hex(body.substr(1, 8))) : kHiddenKeyId);
    } else if (packet->tag == kSymmetricSession && body.size() >= 4 && body[0] >= 4 && body[0] <= 6) {
      audience.has_passphrase = true;
    } else {
      break;
    }
  }
  return audience;
}

bool is_armored(std::string_view bytes) { return text_start(bytes).starts_with(kArmorBegin); }

/// The lines between the headers and the last line, whatever YAML or an editor did to their white space.
std::string armor_body(std::string_view text) {
  const std::string unescaped = replace_all(replace_all(text_start(text), "\\n", "\n"), "\\r", "");
  const size_t end = unescaped.find(kArmorEnd);
  if (end == std::string::npos) throw_damaged("its OpenPGP armor lacks its last line");
  if (!trim(std::string_view(unescaped).substr(end + kArmorEnd.size())).empty())
    throw_damaged("text follows its armor");
  std::string body;
  for (const std::string_view line :
       split(std::string_view(unescaped).substr(kArmorBegin.size(), end - kArmorBegin.size()), "\n")) {
    if (line.find(':') != std::string::npos) continue;
    for (const std::string_view word : split(trim(line), " ")) {
      if (!word.empty()) body.append(word).push_back('\n');
    }
  }
  return body;
}

/// gpg gets the binary message. The armor's checksum adds nothing to the message's own integrity check.
std::string unarmor(std::string_view text) {
  const std::string body = armor_body(text);
  constexpr size_t kChecksumLine = sizeof "\n=ABCD\n" - 1;
  const bool has_checksum = body.size() > kChecksumLine && body.compare(body.size() - kChecksumLine, 2, "\n=") == 0;
  auto binary = crypto::from_base64(std::string_view(body).substr(0, body.size() - (has_checksum ? kChecksumLine : 0)));
  if (!binary) throw_damaged("its OpenPGP armor is not base64");
  return *std::move(binary);
}

/// One run of gpg, whose status lines (doc/DETAILS in GnuPG) say what happened.
class GpgRun {
 public:
  GpgRun(const std::string& program, const std::vector<std::string>& arguments, std::string_view input,
         const std::optional<std::string>& passphrase, const Keyring& keys) {
    Process process{.argv = {program, "--batch", "--no-tty", "--status-fd=3", "--output=-", "--no-random-seed-file",
                             "--no-auto-key-locate", "--no-auto-key-retrieve"},
                    .in = Channel::feed(input),
                    .extra = {Channel::capture()}};
    if (!keys.settings().gpg_homedir.empty()) process.argv.push_back("--homedir=" + keys.settings().gpg_homedir);
    if (passphrase) {
      process.argv.insert(process.argv.end(), {"--pinentry-mode=loopback", "--no-symkey-cache", "--passphrase-fd=4"});
      process.extra.push_back(Channel::feed(*passphrase));
    }
    process.argv.insert(process.argv.end(), arguments.begin(), arguments.end());
    result_ = run_process(process);
  }

  bool says(std::string_view status) const {
    return result_.extra[0].find(fmt::format("[GNUPG:] {}", status)) != std::string::npos;
  }

  /// gpg's exit status is 2 as well when it merely lacks the key of a signer or of another recipient.
  bool decrypted() const {
    const std::vector<std::string_view> faults = {"DECRYPTION_FAILED", "BADMDC", "NODATA",
                                                  "UNEXPECTED",        "BADSIG", "ERROR proc_pkt"};
    return result_.status <= 2 && says("DECRYPTION_OKAY") && says("PLAINTEXT ") && says("END_DECRYPTION") &&
           std::ranges::none_of(faults, [&](std::string_view fault) { return says(fault); }) && is_one_plaintext();
  }
  bool encrypted() const { return result_.succeeded() && says("END_ENCRYPTION"); }

  std::string take_output() { return std::move(result_.out); }

  std::string complaint() const {
    std::vector<std::string_view> lines = split(trim(result_.err), "\n");
    std::erase_if(lines, [](std::string_view line) {
      return line.empty() || line.find("encrypted with") != std::string::npos || line.starts_with(' ');
    });
    if (lines.size() > 3) lines.erase(lines.begin(), lines.end() - 3);
    return lines.empty() ? fmt::format("it gave status {}", result_.status)
                         : replace_all(join(lines, "; "), "gpg: ", "");
  }

 private:
  /// And that inside the encrypted part.
  bool is_one_plaintext() const {
    const std::string& status = result_.extra[0];
    const size_t first = status.find("] PLAINTEXT ");
    return first == status.rfind("] PLAINTEXT ") && first > status.find("] BEGIN_DECRYPTION") &&
           first < status.find("] END_DECRYPTION");
  }

  ProcessResult result_;
};

/// The keys to hand gpg in turn. Null leaves any passphrase to its agent.
std::vector<Key*> passphrases_to_try(const Audience& audience, Keyring& keys) {
  std::vector<Key*> tried;
  if (audience.key_ids.empty() || !keys.settings().passphrase_file.empty()) {
    for (Key& key : keys.passphrases()) tried.push_back(&key);
  }
  if (tried.empty()) tried.push_back(nullptr);
  return tried;
}

Lock lock_of(const Audience& audience, const std::optional<std::string>& passphrase, Armor armor) {
  const bool knows_passphrase = audience.key_ids.empty() && passphrase;
  return {.format = Format::kOpenPgp,
          .recipients = audience.key_ids,
          .passphrase = knows_passphrase ? passphrase : std::nullopt,
          .armor = armor,
          .partial =
              (audience.has_passphrase && !knows_passphrase) || std::ranges::count(audience.key_ids, kHiddenKeyId) > 0};
}

bool is_key_number(std::string_view recipient) {
  if (recipient.starts_with("0x")) recipient.remove_prefix(2);
  return crypto::from_hex(trim_end(recipient, "!")).value_or("").size() >= 8;
}

bool recognises(std::string_view bytes) {
  if (!is_armored(bytes)) return !audience_of(bytes).empty();
  // A text that only starts with a message has inline values.
  const size_t end = bytes.find(kArmorEnd);
  return end == std::string::npos || trim(replace_all(bytes.substr(end + kArmorEnd.size()), "\\n", "")).empty();
}

Opened open(std::string_view message, Keyring& keys) { return open_with("gpg", message, keys); }

std::string seal(std::string_view plaintext, const Lock& lock, Keyring& keys) {
  return seal_with("gpg", plaintext, lock, keys);
}

void erase_mentioned(std::vector<std::string>& recipients, std::string_view gpg_output) {
  const std::string listing = ascii_lower(gpg_output);
  std::erase_if(recipients, [&](std::string_view recipient) {
    if (recipient.starts_with("0x")) recipient.remove_prefix(2);
    // Beside a name, these signs say how gpg is to match it. It also prints fingerprints with spaces.
    const std::string name = ascii_lower(trim(recipient, "=@*!<>"));
    return listing.find(name) != std::string::npos || listing.find(replace_all(name, " ", "")) != std::string::npos;
  });
}

}  // namespace

std::optional<std::string> first_unknown(std::vector<std::string> recipients, const Keyring& keys) {
  const auto list = [&](const std::vector<std::string>& arguments) {
    return GpgRun("gpg", arguments, "", std::nullopt, keys).take_output();
  };
  erase_mentioned(recipients,
                  replace_all(list({"--trust-model=always", "--with-colons", "--list-keys"}), "\\x3a", ":"));
  if (!recipients.empty()) erase_mentioned(recipients, list({"--with-colons", "--list-config", "group"}));
  return recipients.empty() ? std::nullopt : std::optional(recipients.front());
}

Opened open_with(const std::string& program, std::string_view message, Keyring& keys) {
  const Armor armor = is_armored(message) ? Armor::kText : Armor::kBinary;
  const std::string unarmored = armor == Armor::kText ? unarmor(message) : "";
  if (armor == Armor::kText) message = unarmored;
  const Audience audience = audience_of(message);
  if (audience.empty()) throw_damaged("the OpenPGP message is not encrypted to any key or passphrase");

  Attempts attempts;
  for (Key* key : passphrases_to_try(audience, keys)) {
    if (key != nullptr && attempts.load(*key) == nullptr) continue;
    const std::optional<std::string> passphrase = key != nullptr ? std::optional(key->text()) : std::nullopt;
    GpgRun run(program, {"--trust-model=always", "--decrypt"}, message, passphrase, keys);
    if (run.decrypted()) return {run.take_output(), lock_of(audience, passphrase, armor)};
    if (run.says("DECRYPTION_KEY")) throw_damaged("gpg has its key, and says: " + run.complaint());
    const std::string& home = keys.settings().gpg_homedir;
    attempts.note(key != nullptr
                      ? key->origin()
                      : "gpg's keys in " + (home.empty() ? environment("GNUPGHOME").value_or("~/.gnupg") : home),
                  run.complaint());
  }
  if (audience.key_ids.empty()) attempts.give_up("OpenPGP data with a passphrase", "give it with -passphrase-file");
  attempts.give_up("OpenPGP data for " + join(audience.key_ids, ", "),
                   "import the secret key into gpg, or name the folder that has it with -gpg-homedir");
}

std::string seal_with(const std::string& program, std::string_view plaintext, const Lock& lock, Keyring& keys) {
  if (lock.recipients.empty() && !lock.passphrase) {
    throw Error({.summary = "OpenPGP needs recipients or a passphrase",
                 .hint = "give -recipient, -passphrase or -passphrase-file"});
  }
  // Without compression a message's size says nothing of its content, and random bytes pass several times quicker.
  std::vector<std::string> arguments = {lock.armor == Armor::kText ? "--armor" : "--no-armor", "--no-textmode",
                                        "--compress-algo=none"};
  // A fingerprint or a long id names one key, so there is nothing for the web of trust to decide.
  if (std::ranges::all_of(lock.recipients, is_key_number)) arguments.emplace_back("--trust-model=always");
  for (const std::string& recipient : lock.recipients) arguments.push_back("--recipient=" + recipient);
  if (!lock.recipients.empty()) arguments.emplace_back("--encrypt");
  if (lock.passphrase) arguments.emplace_back("--symmetric");
  GpgRun run(program, arguments, plaintext, lock.passphrase, keys);
  if (run.encrypted()) return run.take_output();
  throw Error({.summary = "gpg cannot encrypt",
               .detail = run.complaint(),
               .hint = "import each recipient's public key, and name one that you have not signed by its fingerprint; "
                       "a file of age or SSH keys goes to -recipients-file",
               .cause = Cause::kUnavailable});
}

}  // namespace openpgp

constinit const Cipher kOpenPgp = {Format::kOpenPgp, limits::kFileBytes, openpgp::recognises, openpgp::open,
                                   openpgp::seal};

}  // namespace inlay::secrets
