#include "secrets/openpgp/openpgp.h"

#include <algorithm>

#include "base/limits.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "secrets/keys/keys.h"
#include "secrets/openpgp/gpg.h"

namespace inlay::secrets::openpgp {
namespace {

/// These tags are from RFC 9580, section 5.
enum PacketTag : unsigned { kPublicKeySession = 1, kSymmetricSession = 3 };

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

/// Gives the lines between the headers and the last line, whatever YAML or an editor did to their white space.
std::string armor_body(std::string_view text) {
  const std::string unescaped = replace_all(replace_all(text_start(text), "\\n", "\n"), "\\r", "");
  const size_t end = unescaped.find(kArmorEnd);
  if (end == std::string::npos) throw_damaged("its OpenPGP armor lacks its last line");
  const std::string_view rest = trim(std::string_view(unescaped).substr(end + kArmorEnd.size()));
  refuse_comment_in(rest.substr(0, 1));
  if (!rest.empty()) throw_damaged("text follows its armor");
  std::string body;
  for (const std::string_view line :
       split(std::string_view(unescaped).substr(kArmorBegin.size(), end - kArmorBegin.size()), "\n")) {
    if (line.find(':') != std::string::npos) continue;
    refuse_comment_in(line);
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

/// Gives the passphrases to hand gpg in turn. A null one leaves the asking to gpg's agent.
std::vector<LazyKey*> passphrases_to_try(const Audience& audience, Keyring& keys) {
  std::vector<LazyKey*> tried;
  if (audience.key_ids.empty() || !keys.settings().passphrase_file.empty()) {
    for (LazyKey& key : keys.passphrases()) tried.push_back(&key);
  }
  if (tried.empty()) tried.push_back(nullptr);
  return tried;
}

Sealing sealing_of(const Audience& audience, const std::optional<std::string>& passphrase, Armor armor) {
  const bool knows_passphrase = audience.key_ids.empty() && passphrase;
  // With a `!`, gpg takes that very subkey and not the newest of its key.
  std::vector<std::string> subkeys = audience.key_ids;
  for (std::string& id : subkeys) id += '!';
  return {.format = Format::kOpenPgp,
          .recipients = std::move(subkeys),
          .passphrase = knows_passphrase ? passphrase : std::nullopt,
          .armor = armor,
          .partial =
              (audience.has_passphrase && !knows_passphrase) || std::ranges::count(audience.key_ids, kHiddenKeyId) > 0,
          .origin = RecipientOrigin::kKept};
}

bool recognises(std::string_view bytes) {
  if (!is_armored(bytes)) return !audience_of(bytes).empty();
  // A text that only starts with a message has inline values.
  const size_t end = bytes.find(kArmorEnd);
  return end == std::string::npos || trim(replace_all(bytes.substr(end + kArmorEnd.size()), "\\n", "")).empty();
}

Opened open(std::string_view message, Keyring& keys) { return open_with("gpg", message, keys); }

std::string seal(std::string_view plaintext, const Sealing& sealing, Keyring& keys) {
  return seal_with("gpg", plaintext, sealing, keys);
}

void check_layout(std::string_view message) { audience_of_message(message); }

GpgRun run_encryption(const std::string& program, std::string_view plaintext, const Sealing& sealing, Keyring& keys) {
  // Without compression a message's size says nothing of its content, and random bytes pass several times quicker.
  std::vector<std::string> arguments = {sealing.armor == Armor::kText ? "--armor" : "--no-armor", "--no-textmode",
                                        "--compress-algo=none"};
  if (sealing.origin != RecipientOrigin::kFirst)
    arguments.insert(arguments.end(), {"--no-encrypt-to", "--no-throw-keyids"});
  // A fingerprint or a long id names one key, so there is nothing for the web of trust to decide.
  if (std::ranges::all_of(sealing.recipients, is_key_number)) arguments.emplace_back("--trust-model=always");
  for (const std::string& recipient : sealing.recipients) arguments.push_back("--recipient=" + recipient);
  if (!sealing.recipients.empty()) arguments.emplace_back("--encrypt");
  if (sealing.passphrase) arguments.emplace_back("--symmetric");
  return {program, arguments, plaintext, sealing.passphrase, keys};
}

/// Checks the packets of a new message: each recipient has one, and nobody else.
void check_audience(const std::string& program, const Audience& audience, const Sealing& sealing, Keyring& keys) {
  const bool may_have_more = sealing.origin == RecipientOrigin::kFirst;
  if (may_have_more && std::ranges::count(audience.key_ids, kHiddenKeyId) > 0) return;
  const auto refuse = [](Literal summary, std::string detail) {
    throw Error({.summary = summary,
                 .detail = std::move(detail),
                 .hint = "name each key by its fingerprint, and take any recipient line out of gpg.conf"});
  };
  std::vector<std::string> others = audience.key_ids;
  for (const std::string& recipient : sealing.recipients) {
    const std::set<std::string> own = key_ids_of(program, recipient, keys);
    const auto is_own = [&](const std::string& id) { return own.contains(id); };
    if (std::ranges::none_of(audience.key_ids, is_own))
      refuse("gpg left a recipient out, so nothing is written", recipient);
    std::erase_if(others, is_own);
  }
  if (audience.has_passphrase && !sealing.passphrase) others.emplace_back("a passphrase");
  if (!others.empty() && !may_have_more) refuse("gpg added a reader, so nothing is written", join(others, ", "));
}

}  // namespace

Audience audience_of_message(std::string_view message) {
  return is_armored(message) ? audience_of(unarmor(message)) : audience_of(message);
}

Opened open_with(const std::string& program, std::string_view message, Keyring& keys) {
  const Armor armor = is_armored(message) ? Armor::kText : Armor::kBinary;
  const std::string unarmored = armor == Armor::kText ? unarmor(message) : "";
  if (armor == Armor::kText) message = unarmored;
  const Audience audience = audience_of(message);
  if (audience.empty()) throw_damaged("the OpenPGP message is not encrypted to any key or passphrase");

  KeyAttempts attempts;
  for (LazyKey* key : passphrases_to_try(audience, keys)) {
    if (key != nullptr && attempts.load(*key) == nullptr) continue;
    const std::optional<std::string> passphrase = key != nullptr ? std::optional(key->text()) : std::nullopt;
    GpgRun run(program, {"--trust-model=always", "--decrypt"}, message, passphrase, keys);
    if (run.decrypted()) return {run.take_output(), sealing_of(audience, passphrase, armor)};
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

std::string seal_with(const std::string& program, std::string_view plaintext, const Sealing& sealing, Keyring& keys) {
  if (sealing.recipients.empty() && !sealing.passphrase) {
    throw Error({.summary = "OpenPGP needs recipients or a passphrase",
                 .hint = "give -recipient, -passphrase or -passphrase-file"});
  }
  Sealing used = sealing;
  GpgRun run = run_encryption(program, plaintext, used, keys);
  if (sealing.origin == RecipientOrigin::kKept && run.says("INV_RECP")) {
    for (std::string& recipient : used.recipients) recipient = or_successor(program, recipient, keys);
    run = run_encryption(program, plaintext, used, keys);
  }
  if (run.encrypted()) {
    std::string message = run.take_output();
    check_audience(program, audience_of_message(message), used, keys);
    return message;
  }
  throw Error({.summary = "gpg cannot encrypt",
               .detail = run.complaint(),
               .hint = "import each recipient's public key, and name one that you have not signed by its fingerprint; "
                       "a file of age or SSH keys goes to -recipients-file",
               .cause = Cause::kUnavailable});
}

constinit const Cipher kCipher = {Format::kOpenPgp, limits::kFileBytes, recognises, check_layout, open, seal};

}  // namespace inlay::secrets::openpgp
