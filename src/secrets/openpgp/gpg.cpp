#include "secrets/openpgp/gpg.h"

#include <algorithm>

#include "base/strings.h"
#include "crypto/encoding.h"

namespace inlay::secrets::openpgp {
namespace {

/// Gives a key's number in capitals, without its `0x`, `!` and spaces.
std::string digits_of(std::string_view key_number) {
  if (key_number.starts_with("0x")) key_number.remove_prefix(2);
  return ascii_upper(replace_all(trim_end(key_number, "!"), " ", ""));
}

/// A fingerprint of 20 bytes ends in the id, and a newer one of 32 starts with it.
std::string id_of(std::string_view key_number) {
  constexpr size_t kIdDigits = 16;
  const std::string digits = digits_of(key_number);
  return digits.substr(digits.size() == 64 ? 0 : digits.size() - kIdDigits, kIdDigits);
}

std::string listing(const std::string& program, const std::vector<std::string>& arguments, Keyring& keys) {
  return keys.remembered(program + " " + join(arguments, " "), [&] {
    return find_program(program) ? GpgRun(program, arguments, "", std::nullopt, keys).take_output() : "";
  });
}

std::vector<std::string> members_of_group(const std::string& program, std::string_view name, Keyring& keys) {
  const std::string groups = listing(program, {"--with-colons", "--list-config", "group"}, keys);
  for (const std::string_view line : split(groups, "\n")) {
    const std::vector<std::string_view> fields = split(line, ":");
    if (fields.size() < 4 || ascii_lower(fields[2]) != ascii_lower(name)) continue;
    const std::vector<std::string_view> members = split(fields[3], ";");
    return {members.begin(), members.end()};
  }
  return {};
}

void erase_mentioned(std::vector<std::string>& recipients, std::string_view gpg_output) {
  const std::string listing = ascii_lower(gpg_output);
  std::erase_if(recipients, [&](std::string_view recipient) {
    if (recipient.starts_with("0x")) recipient.remove_prefix(2);
    // Beside a name, these signs say how gpg is to match it. gpg also prints fingerprints with spaces.
    const std::string name = ascii_lower(trim(recipient, "=@*!<>"));
    return listing.find(name) != std::string::npos || listing.find(replace_all(name, " ", "")) != std::string::npos;
  });
}

}  // namespace

GpgRun::GpgRun(const std::string& program, const std::vector<std::string>& arguments, std::string_view input,
               const std::optional<std::string>& passphrase, const Keyring& keys) {
  Process process{.argv = {program, "--batch", "--no-tty", "--status-fd=3", "--output=-", "--no-random-seed-file",
                           "--no-auto-key-locate", "--no-auto-key-retrieve"},
                  .in = Channel::feed(input),
                  .extra = {Channel::capture()}};
  if (!keys.settings().gpg_homedir.empty()) process.argv.push_back("--homedir=" + keys.settings().gpg_homedir);
  if (passphrase) {
    process.argv.insert(process.argv.end(), {"--pinentry-mode=loopback", "--no-symkey-cache", "--passphrase-fd=4"});
    process.extra.push_back(Channel::feed(*passphrase));
  } else if (keys.asking() == Asking::kNever) {
    process.argv.emplace_back("--pinentry-mode=error");
  }
  process.argv.insert(process.argv.end(), arguments.begin(), arguments.end());
  result_ = run_process(process);
}

bool GpgRun::says(std::string_view status) const {
  return result_.extra[0].find(fmt::format("[GNUPG:] {}", status)) != std::string::npos;
}

/// gpg's exit status is 2 as well when it merely lacks the key of a signer or of another recipient.
bool GpgRun::decrypted() const {
  const std::vector<std::string_view> faults = {"DECRYPTION_FAILED", "BADMDC", "NODATA",
                                                "UNEXPECTED",        "BADSIG", "ERROR proc_pkt"};
  return result_.status <= 2 && says("DECRYPTION_OKAY") && says("PLAINTEXT ") && says("END_DECRYPTION") &&
         std::ranges::none_of(faults, [&](std::string_view fault) { return says(fault); }) && is_one_plaintext();
}

std::string GpgRun::complaint() const {
  std::vector<std::string_view> lines = split(trim(result_.err), "\n");
  std::erase_if(lines, [](std::string_view line) {
    return line.empty() || line.find("encrypted with") != std::string::npos || line.starts_with(' ');
  });
  if (lines.size() > 3) lines.erase(lines.begin(), lines.end() - 3);
  return lines.empty() ? fmt::format("it gave status {}", result_.status) : replace_all(join(lines, "; "), "gpg: ", "");
}

/// The one plaintext must lie inside the encrypted part.
bool GpgRun::is_one_plaintext() const {
  const std::string& status = result_.extra[0];
  const size_t first = status.find("] PLAINTEXT ");
  return first == status.rfind("] PLAINTEXT ") && first > status.find("] BEGIN_DECRYPTION") &&
         first < status.find("] END_DECRYPTION");
}

bool is_key_number(std::string_view recipient) {
  return crypto::from_hex(digits_of(recipient)).value_or("").size() >= 8;
}

std::vector<PublicKey> public_keys_named(const std::string& program, std::string_view name, Keyring& keys) {
  const std::string pattern = is_key_number(name) ? digits_of(name) : std::string(name);
  const std::string text =
      listing(program, {"--trust-model=always", "--with-colons", "--list-keys", "--", pattern}, keys);
  std::vector<PublicKey> found;
  for (const std::string_view line : split(text, "\n")) {
    const std::vector<std::string_view> fields = split(line, ":");
    if (fields[0] == "pub") found.emplace_back();
    if (found.empty() || fields.size() < 10) continue;
    PublicKey& key = found.back();
    if (fields[0] == "fpr" && key.fingerprint.empty()) key.fingerprint = fields[9];
    if (fields[0] == "uid" && key.user.empty()) key.user = replace_all(fields[9], "\\x3a", ":");
    if (fields[0] != "pub" && fields[0] != "sub") continue;
    key.ids.emplace(fields[4]);
    if (fields[1] == "e" || fields[1] == "r") key.ended_ids.emplace(fields[4]);
  }
  return found;
}

std::set<std::string> key_ids_of(const std::string& program, const std::string& recipient, Keyring& keys) {
  std::vector<std::string> names =
      is_key_number(recipient) ? std::vector<std::string>() : members_of_group(program, recipient, keys);
  if (names.empty()) names = {recipient};
  std::set<std::string> ids;
  for (const std::string& name : names) {
    if (is_key_number(name) && name.ends_with('!')) {
      ids.insert(id_of(name));
      continue;
    }
    for (PublicKey& key : public_keys_named(program, name, keys)) ids.merge(key.ids);
  }
  return ids;
}

std::string or_successor(const std::string& program, const std::string& subkey, Keyring& keys) {
  const std::vector<PublicKey> found = public_keys_named(program, subkey, keys);
  return found.size() == 1 && found[0].ended_ids.contains(id_of(subkey)) ? found[0].fingerprint : subkey;
}

bool is_same_key(const std::string& listed, const std::string& named, Keyring& keys) {
  if (is_key_number(listed) && is_key_number(named) && id_of(listed) == id_of(named)) return true;
  if (named.ends_with('!')) return false;
  // gpg would find ann@example.com in joann@example.com too.
  const bool is_address = named.find('@') != std::string::npos && named.find_first_of("<> ") == std::string::npos;
  const std::vector<PublicKey> meant = public_keys_named("gpg", is_address ? "<" + named + ">" : named, keys);
  if (meant.size() > 1 && named.find('@') == std::string::npos) {
    throw Error({.summary = "several OpenPGP keys have this name",
                 .detail = named,
                 .hint = "give a fingerprint or an address"});
  }
  return std::ranges::any_of(meant, [&](const PublicKey& key) {
    if (is_key_number(listed)) return key.ids.contains(id_of(listed));
    return std::ranges::count(public_keys_named("gpg", listed, keys), key.fingerprint, &PublicKey::fingerprint) > 0;
  });
}

std::optional<std::string> first_unknown(std::vector<std::string> recipients, const Keyring& keys) {
  const auto list = [&](const std::vector<std::string>& arguments) {
    return GpgRun("gpg", arguments, "", std::nullopt, keys).take_output();
  };
  erase_mentioned(recipients,
                  replace_all(list({"--trust-model=always", "--with-colons", "--list-keys"}), "\\x3a", ":"));
  if (!recipients.empty()) erase_mentioned(recipients, list({"--with-colons", "--list-config", "group"}));
  return recipients.empty() ? std::nullopt : std::optional(recipients.front());
}

}  // namespace inlay::secrets::openpgp
