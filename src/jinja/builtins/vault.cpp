#include "base/file.h"
#include "base/strings.h"
#include "jinja/builtins/builtins.h"
#include "jinja/data_objects.h"
#include "jinja/interpreter.h"
#include "secrets/ansible_vault/ansible_vault.h"
#include "secrets/cipher/cipher.h"
#include "secrets/keys/ansible_settings.h"

/// The filters and tests of ansible-vault.
namespace inlay::jinja {
namespace {

using secrets::kAnsibleVault;

std::string password_of(const BuiltinCall& call) {
  if (trim(call.text(1)).empty()) throw_bad_argument("the password is empty");
  return std::string(call.text(1));
}

/// Deriving a key is slow by design, so later rounds take the first one's result.
std::string once(const BuiltinCall& call, std::initializer_list<std::string_view> inputs,
                 FunctionRef<std::string()> make) {
  constexpr size_t kStepsOfDerivation = 10'000;
  spend(kStepsOfDerivation);
  std::string key;
  for (const std::string_view input : inputs) key += fmt::format("{}:{}", input.size(), input);
  spend_on_bytes(key.size());
  return call.interpreter().environment().context.reader->once(key, [&] { return Value::text(make()); }).as_text();
}

std::string salt_of(const BuiltinCall& call) {
  if (call.given(2)) return std::string(call.text(2));
  const std::optional<std::string> configured = secrets::AnsibleSettings::load().encrypt_salt;
  return configured ? *configured : call.random_bytes(32);
}

Slot vault(const BuiltinCall& call) {
  const std::string_view plaintext = call.text(0);
  check_text_size(4.0 * static_cast<double>(plaintext.size()));
  if (call.flag(4))
    throw_unserved_option("wrap_object is not supported: write `!vault |` and indent the result under it");
  if (call.given(2) && call.text(2).empty()) throw_bad_argument("the salt is empty");
  const std::string_view named = call.text(3, "filter_default");
  const std::string_view id = named.empty() ? secrets::kDefaultVaultId : named;
  const std::string password = password_of(call);
  const std::string salt = salt_of(call);
  return Object::text(once(call, {"vault", plaintext, id, password, salt},
                           [&] { return secrets::seal_ansible_vault(plaintext, {id, password, salt}); }));
}

/// As in Ansible, no other password is tried, whatever the environment names.
std::string opened_with(std::string_view message, std::string_view password) {
  std::optional<std::string> plaintext = secrets::open_ansible_vault(message, password);
  if (plaintext) return *std::move(plaintext);
  throw Error({.summary = "wrong password, or the data was changed or cut short",
               .hint = "give unvault the password that the data was encrypted with",
               .cause = Cause::kUnavailable});
}

/// `written_ciphertext` gives nothing unless the subject is a `!vault` value.
std::optional<std::string_view> written_ciphertext(const BuiltinCall& call) {
  const std::optional<std::string_view> ciphertext = ciphertext_of(call.slot(0));
  if (ciphertext) observe(call.slot(0).unobserved().mark());
  return ciphertext;
}

Slot unvault(const BuiltinCall& call) {
  const std::optional<std::string_view> written = written_ciphertext(call);
  const std::string_view message = written && kAnsibleVault.recognises(*written) ? *written : call.text(0);
  const std::string password = password_of(call);
  if (!kAnsibleVault.recognises(message)) return secret_text(call, message);
  return secret_text(call, once(call, {"unvault", message, password}, [&] { return opened_with(message, password); }));
}

Slot is_vault_encrypted(const BuiltinCall& call) {
  const std::optional<std::string_view> written = written_ciphertext(call);
  if (!written) look(call.slot(0));
  return Object::boolean(written && kAnsibleVault.recognises(*written));
}

Slot is_vaulted_file(const BuiltinCall& call) {
  const std::string bytes = read_file(std::string(call.text(0)));
  spend_on_bytes(bytes.size());
  return Object::boolean(kAnsibleVault.recognises(bytes));
}

constexpr Builtin kVaultFilters[] = {
    {"unvault(vault, secret, vault_id?)",
     "Decrypts ansible-vault data with the password `secret`. The result is secret.", unvault,
     Builtin::Trait::kTakesCiphertext},
    {"vault(data, secret, salt?, vault_id?, wrap_object?)",
     "Encrypts the data in ansible-vault's format with the password `secret`. `wrap_object` must be false.", vault},
};

constexpr Builtin kVaultTests[] = {
    {"vault_encrypted(value)", "Is true if the value was written as a `!vault` value. It needs no key.",
     is_vault_encrypted, Builtin::Trait::kTakesCiphertext},
    {"vaulted_file(path)", "Is true if the file at this path is encrypted with ansible-vault.", is_vaulted_file},
};

}  // namespace

Builtins vault_filters() { return kVaultFilters; }
Builtins vault_tests() { return kVaultTests; }

}  // namespace inlay::jinja
