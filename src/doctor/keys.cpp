#include "secrets/keys/keys.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/process.h"
#include "base/strings.h"
#include "doctor/doctor.h"
#include "project/project.h"
#include "secrets/age/age.h"
#include "secrets/keys/ansible_settings.h"
#include "secrets/secrets.h"

namespace inlay::doctor {
namespace {

constexpr std::string_view kAskedFor = "the prompt";
/// An RSA key would fill the screen.
constexpr size_t kLongestRecipient = 80;

bool is_plain_file_that_all_may_read(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || (status.st_mode & S_IROTH) == 0) return false;
  return (status.st_mode & S_IXUSR) == 0 && !secrets::format_of(read_file(path));
}

Check loaded_key(std::string name, secrets::LazyKey& key) {
  if (key.origin() == kAskedFor) return {std::move(name), CheckStatus::kUnchecked, "it is asked for when it is needed"};
  try {
    key.text();
    if (!is_plain_file_that_all_may_read(key.origin()))
      return {std::move(name), CheckStatus::kOk, "from " + key.origin()};
    return {std::move(name), CheckStatus::kWarning, fmt::format("from {}, which everyone may read", key.origin()),
            "make it private with chmod 600"};
  } catch (const Error& error) {
    return failed_check(std::move(name), error.first());
  }
}

std::vector<secrets::LazyKey*> all_passwords(secrets::Keyring& keys) {
  const secrets::KeySettings& settings = keys.settings();
  std::set<std::string> ids = {keys.ansible().default_id};
  for (const auto* sources :
       {&settings.vault_passwords, &keys.ansible().sources, &settings.configured_password_files}) {
    for (const secrets::PasswordSource& source : *sources) ids.insert(source.id);
  }
  for (const secrets::LazyKey& key : settings.configured_passwords) ids.insert(key.id());
  std::vector<secrets::LazyKey*> all;
  for (const std::string& id : ids) {
    std::ranges::copy_if(keys.passwords_for(id), std::back_inserter(all),
                         [&](const secrets::LazyKey* key) { return key->id() == id; });
  }
  return all;
}

std::vector<Check> check_passwords(secrets::Keyring& keys) {
  if (!keys.has_passwords())
    return {{"ansible-vault", CheckStatus::kAbsent, "no flag, setting of Ansible or key block gives a password"}};
  std::vector<Check> checks;
  for (secrets::LazyKey* key : all_passwords(keys))
    checks.push_back(loaded_key(fmt::format("ansible-vault \"{}\"", key->id()), *key));
  return checks;
}

Check check_identity(secrets::LazyKey& key) {
  Check check = loaded_key("age", key);
  if (check.status != CheckStatus::kOk && check.status != CheckStatus::kWarning) return check;
  std::vector<secrets::age::AgeIdentity> identities;
  try {
    identities = secrets::age::parse_identities(key.text());
  } catch (Error& error) {
    error.note("in " + key.origin());
    return failed_check("age", error.first());
  }
  if (identities.empty())
    return {"age", CheckStatus::kError, key.origin() + " holds no identity", "make one with age-keygen or ssh-keygen"};
  for (const secrets::age::AgeIdentity& identity : identities) {
    if (!identity.unwrap && !find_program("age")) {
      return {"age", CheckStatus::kWarning, key.origin() + " has a passphrase, or is a plugin's or post-quantum",
              "install the age program, which alone can use it"};
    }
    const std::string& recipient = identity.recipient;
    if (!recipient.empty() && recipient.size() <= kLongestRecipient) check.detail += "; for " + recipient;
  }
  return check;
}

std::vector<Check> check_identities(secrets::Keyring& keys) {
  std::vector<Check> checks;
  for (secrets::LazyKey& key : keys.identities()) checks.push_back(check_identity(key));
  if (checks.empty())
    return {{"age", CheckStatus::kAbsent, "no flag, variable, usual file or key block gives an identity"}};
  return checks;
}

/// A key of `gpg --with-colons` (doc/DETAILS in GnuPG).
struct GpgKey {
  std::string id;
  std::string user;
  bool has_ended = false;
  bool has_secret = false;
};

std::vector<GpgKey> gpg_keys_in(std::string_view listing, const std::string& home) {
  constexpr size_t kValidity = 1;
  constexpr size_t kId = 4;
  constexpr size_t kText = 9;
  std::vector<GpgKey> keys;
  for (const std::string_view line : split(listing, "\n")) {
    const std::vector<std::string_view> fields = split(line, ":");
    if (fields.size() <= kText) continue;
    if (fields[0] == "pub")
      keys.push_back({.id = std::string(fields[kId]), .has_ended = fields[kValidity].find_first_of("er") == 0});
    if (keys.empty()) continue;
    if (fields[0] == "uid" && keys.back().user.empty()) keys.back().user = fields[kText];
    if (fields[0] == "grp" &&
        ::access(fmt::format("{}/private-keys-v1.d/{}.key", home, fields[kText]).c_str(), F_OK) == 0)
      keys.back().has_secret = true;
  }
  return keys;
}

/// Listing secret keys would start gpg's agent, so their files are looked for instead.
std::vector<Check> check_gpg_keys(secrets::Keyring& keyring) {
  const std::string& given = keyring.settings().gpg_homedir;
  const std::string home = given.empty() ? environment("GNUPGHOME").value_or(secrets::expand_path("~/.gnupg")) : given;
  const Check none = {"gpg", CheckStatus::kAbsent, "no secret key in " + home};
  if (::access(path_from(home, "private-keys-v1.d").c_str(), F_OK) != 0) return {none};
  if (!find_program("gpg"))
    return {{"gpg", CheckStatus::kWarning, "no gpg program can use the keys in " + home, "install gpg"}};
  const ProcessResult listed =
      run_process({.argv = {"gpg", "--batch", "--homedir=" + home, "--no-autostart", "--trust-model=always",
                            "--with-colons", "--with-keygrip", "--list-keys"}});
  if (!listed.succeeded())
    return {{"gpg", CheckStatus::kUnchecked, "gpg did not list the keys in " + home, "try 'gpg --list-secret-keys'"}};

  std::vector<Check> checks;
  for (const GpgKey& key : gpg_keys_in(listed.out, home)) {
    if (!key.has_secret) continue;
    const std::string detail = fmt::format("from {}; {} {}", home, key.id, key.user);
    checks.push_back(key.has_ended
                         ? Check{"gpg", CheckStatus::kWarning, detail + "; expired or revoked, so it only decrypts",
                                 "extend it with 'gpg --quick-set-expire', or rekey to another"}
                         : Check{"gpg", CheckStatus::kOk, detail});
  }
  return checks.empty() ? std::vector{none} : checks;
}

std::vector<Check> check_passphrase(secrets::Keyring& keys) {
  if (keys.settings().passphrase_file.empty()) return {};
  return {loaded_key("passphrase", keys.passphrases().front())};
}

}  // namespace

std::vector<Check> check_keys(Session& session) {
  std::vector<Check> all;
  for (const auto& [name, check] : {std::pair{"ansible-vault", &check_passwords},
                                    {"age", check_identities},
                                    {"gpg", check_gpg_keys},
                                    {"passphrase", check_passphrase}}) {
    try {
      std::ranges::move(check(session.keyring()), std::back_inserter(all));
    } catch (const Error& error) {
      all.push_back(failed_check(name, error.first()));
    }
  }
  return all;
}

}  // namespace inlay::doctor
