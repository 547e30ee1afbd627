#include "cli/target_flags.h"

#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "cli/terminal.h"
#include "secrets/age/age.h"
#include "secrets/secrets.h"
#include "secrets/sops/master_keys.h"
#include "secrets/sops/policy.h"

namespace inlay::cli {
namespace {

using secrets::Format;

constexpr Flag kTargetFlags[] = {
    {"format", "ansible-vault|gpg|age|sops", "The format to encrypt in"},
    {"recipient", "KEY", "An age or SSH public key, an OpenPGP key, or a key of Vault or a cloud; repeatable"},
    {"recipients-file", "FILE", "Recipients, one on each line; repeatable"},
    {"encrypt-vault-id", "ID", "Which ansible-vault password to encrypt with"},
    {"armor", "", "Writes age or OpenPGP as text"},
};

constexpr Flag kReadingFlags[] = {
    {"input-type", "yaml|json|dotenv|ini|binary", "The syntax, in place of what the file's name says"},
    {"sops-config", "FILE", "The creation rules, in place of the nearest .sops.yaml"},
};

/// Each of these flags is a setting of the metadata, with `-` in place of `_`.
constexpr Flag kWritingFlags[] = {
    {"encrypted-regex", "REGEX", "Encrypts only the values under keys that match"},
    {"unencrypted-regex", "REGEX", "Leaves the values under keys that match plain"},
    {"encrypted-suffix", "SUFFIX", "Encrypts only the values under keys with this ending"},
    {"unencrypted-suffix", "SUFFIX", "Leaves the values under keys with this ending plain (default: _unencrypted)"},
    {"encrypted-comment-regex", "REGEX", "Encrypts only the values after a comment that matches"},
    {"unencrypted-comment-regex", "REGEX", "Leaves the values after a comment that matches plain"},
    {"mac-only-encrypted", "", "Lets plain values change without the key"},
};

constexpr Flag kAwsKeyFlags[] = {
    {"aws-profile", "NAME", "The profile that reaches the AWS KMS keys; the file records it"},
    {"encryption-context", "KEY:VALUE,...", "The context that the AWS KMS keys are bound to"},
};

/// Gives `kWritingFlags`, the flag of each kind of key that has one, and `kAwsKeyFlags`.
std::span<const Flag> sops_flags() {
  static const std::vector<Flag> flags = [] {
    std::vector<Flag> all(std::begin(kWritingFlags), std::end(kWritingFlags));
    for (const secrets::SopsKeyKind& kind : secrets::sops::standard_key_kinds()) {
      if (!kind.flag.name.empty()) all.push_back({kind.flag.name, kind.flag.value, kind.flag.help});
    }
    all.insert(all.end(), std::begin(kAwsKeyFlags), std::end(kAwsKeyFlags));
    return all;
  }();
  return flags;
}

bool lists_recipients(std::string_view flag) {
  const std::span<const Flag> others = sops_flags().subspan(std::size(kWritingFlags));
  return std::ranges::count(others.first(others.size() - std::size(kAwsKeyFlags)), flag, &Flag::name) > 0;
}

void refuse_secret_key(std::string_view recipient) {
  if (recipient.find("PRIVATE KEY") == std::string_view::npos && !trim(recipient).starts_with("AGE-")) return;
  throw Error({.summary = "a recipient is a secret key", .hint = "give its public key: age-keygen -y prints it"});
}

void add_recipients(std::vector<std::string>& recipients, std::string_view text, std::string_view separator,
                    std::string_view origin) {
  const size_t before = recipients.size();
  for (const std::string_view part : split(text, separator)) {
    if (part.find("PRIVATE KEY") != std::string_view::npos) {
      throw Error(
          {.summary = "a recipient is a secret key", .detail = std::string(origin), .hint = "give its public key"});
    }
    if (!trim(part).empty() && !trim(part).starts_with('#')) recipients.emplace_back(trim(part));
  }
  if (recipients.size() == before)
    throw Error({.summary = "no recipient is given",
                 .detail = std::string(origin),
                 .hint = "give an age or SSH public key, an OpenPGP key, or a Vault transit key's URL"});
}

/// A list of a person's SSH keys often has one that age cannot use, and age skips that too.
void skip_unsupported_ssh_keys(std::vector<std::string>& lines, const std::string& path) {
  if (std::ranges::all_of(lines, secrets::age::is_unsupported_ssh_key)) return;
  std::erase_if(lines, [&](const std::string& line) {
    if (!secrets::age::is_unsupported_ssh_key(line)) return false;
    report({.summary = "an SSH key that age cannot encrypt to is skipped",
            .detail = fmt::format("{}: {:.60}", path, line),
            .hint = "its owner needs an ssh-ed25519 or ssh-rsa key there to open the file",
            .severity = Severity::kWarning});
    return true;
  });
}

/// Checks each line first: it goes into gpg's arguments and messages, and a file that was named by mistake may hold a
/// password.
void add_recipients_file(std::vector<std::string>& recipients, const std::string& path, const secrets::Keyring& keys) {
  const SourcePtr file = secrets::EditableText(path, read_file(path)).source();
  refuse_utf16(*file);
  refuse_cr_line_ends(*file);
  std::vector<std::string> lines;
  add_recipients(lines, file->text(), "\n", path);
  skip_unsupported_ssh_keys(lines, path);
  if (const auto stranger = secrets::naming(path, [&] { return secrets::first_non_recipient(lines, keys); })) {
    const std::vector<std::string_view> all = split(file->text(), "\n");
    const auto line = std::ranges::find_if(all, [&](std::string_view one) { return trim(one) == *stranger; });
    throw Error({.summary = "a line of a recipients file is not a recipient",
                 .detail = fmt::format("{}:{}", path, line - all.begin() + 1),
                 .hint = "write an age or SSH public key, a transit key's URL, or the fingerprint or address of a key "
                         "that gpg has imported"});
  }
  recipients.insert(recipients.end(), lines.begin(), lines.end());
}

bool names_sops(const Arguments& arguments) {
  return arguments.value("sops-config") ||
         std::ranges::any_of(sops_flags(), [&](const Flag& flag) { return arguments.value(flag.name).has_value(); });
}

}  // namespace

FlagGroup target_flags() { return {"Encrypting", kTargetFlags}; }
FlagGroup sops_reading_flags() { return {"Files", kReadingFlags}; }
FlagGroup sops_writing_flags() { return {"SOPS", sops_flags()}; }

secrets::EncryptionTarget target_of(const Arguments& arguments, secrets::Keyring& keys) {
  secrets::EncryptionTarget target{
      .added = arguments.values("add-recipient"),
      .removed = arguments.values("remove-recipient"),
      .only_vault_id = arguments.value("only-vault-id"),
      .sops = secrets::SopsOptions{.config_path = arguments.value("sops-config").value_or(""),
                                   .aws_profile = arguments.value("aws-profile").value_or(""),
                                   .encryption_context = arguments.value("encryption-context").value_or("")},
      .allows_plain = arguments.is_set("plain")};
  for (const std::vector<std::string>* keys_named : {&target.added, &target.removed}) {
    std::ranges::for_each(*keys_named, refuse_secret_key);
  }
  const auto name = arguments.value("format");
  if (name) target.format = secrets::format_named(*name);
  if (name && !target.format) {
    throw Error({.summary = "unknown format", .detail = *name, .hint = "choose ansible-vault, gpg, age or sops"});
  }
  if (const auto id = arguments.value("encrypt-vault-id")) target.password = keys.password_to_encrypt(id);
  if (arguments.value("armor"))
    target.armor = arguments.is_set("armor") ? secrets::Armor::kText : secrets::Armor::kBinary;
  for (const auto& [flag, value] : arguments.given()) {
    if (flag == "recipient") add_recipients(target.recipients, without_byte_order_mark(value), "\n", "-recipient");
    if (flag == "recipients-file") add_recipients_file(target.recipients, value, keys);
    if (lists_recipients(flag)) add_recipients(target.recipients, without_byte_order_mark(value), ",", flag);
  }
  for (const Flag& flag : kWritingFlags) {
    const std::optional<std::string> value = arguments.value(flag.name);
    if (!value || (flag.value.empty() && !arguments.is_set(flag.name))) continue;
    if (value->empty())
      throw Error({.summary = "a flag's value is empty",
                   .detail = fmt::format("-{}", flag.name),
                   .hint = "give it a value, or leave it out"});
    target.sops.settings[replace_all(flag.name, "-", "_")] = *value;
  }
  return target;
}

std::optional<secrets::FileSyntax> input_syntax(const Arguments& arguments) {
  const std::optional<std::string> name = arguments.value("input-type");
  if (!name) return std::nullopt;
  if (const auto syntax = secrets::syntax_named(*name)) return syntax;
  throw Error({.summary = "unknown input type", .detail = *name, .hint = "choose yaml, json, dotenv, ini or binary"});
}

Format choose_format(const Arguments& arguments, const secrets::EncryptionTarget& target, const std::string& name,
                     const std::string& output, const secrets::Keyring& keys) {
  if (target.format) return *target.format;
  if (names_sops(arguments)) return Format::kSops;
  if (!target.recipients.empty()) return secrets::format_for(target.recipients, keys);
  if (output.ends_with(".gpg") || output.ends_with(".pgp") || output.ends_with(".asc")) return Format::kOpenPgp;
  if (target.passphrase || output.ends_with(".age")) return Format::kAge;
  for (const char* flag : {"vault-password-file", "vault-id", "ask-vault-pass", "encrypt-vault-id", "name"}) {
    if (arguments.value(flag)) return Format::kAnsibleVault;
  }
  return secrets::sops::policy_for_new(name, target, keys).groups.empty() ? Format::kAnsibleVault : Format::kSops;
}

}  // namespace inlay::cli
