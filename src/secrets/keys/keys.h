#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/functional.h"
#include "secrets/keys/format.h"
#include "value/value.h"

/// The keys of a run: passwords, identities and passphrases, wherever they come from, and the kinds of SOPS key.
/// `Keyring` is the way in.
namespace inlay::secrets {

/// A password or an identity, loaded by its first use. A failure to load is kept too.
class LazyKey {
 public:
  LazyKey(std::string id, std::string origin, std::function<std::string()> load)
      : id_(std::move(id)), origin_(std::move(origin)), load_(std::move(load)) {}

  /// Gives the vault id of a password.
  const std::string& id() const { return id_; }
  /// What messages call the key: a path, a variable or a block.
  const std::string& origin() const { return origin_; }
  const std::string& text();
  void forget_failure() { failure_.reset(); }

 private:
  std::string id_;
  std::string origin_;
  std::function<std::string()> load_;
  std::optional<std::string> text_;
  std::optional<Error> failure_;
  bool loading_ = false;
};

struct VaultPassword {
  std::string id;
  std::string text;

  bool operator==(const VaultPassword&) const = default;
};

/// Where an ansible-vault password comes from.
struct PasswordSource {
  /// Reads Ansible's `ID@SOURCE`, or `SOURCE` alone.
  static PasswordSource parse(std::string_view vault_id);

  /// The vault id, which is empty for the default one.
  std::string id;
  /// A file, a program or `prompt`.
  std::string source;
  /// The file that names this source, if that file may start no program.
  std::string untrusted_file;
};

class Keyring;

/// A kind of master key of SOPS. Its functions get the key's `fields`, which are its entry in a file's metadata.
struct SopsKeyKind {
  /// A flag that lists keys of one kind, with the words of its help.
  struct ListFlag {
    std::string_view name;
    std::string_view value;
    std::string_view help;
  };

  /// The name of its list in the metadata, that in a creation rule, and the variable that lists such keys.
  std::string_view name;
  std::string_view name_in_rule;
  const char* variable;
  /// Its name is empty for a kind without a flag.
  ListFlag flag;
  /// Tells its keys among those of `-recipient`. It is null for a kind that cannot be told by its spelling.
  bool (*is_recipient)(std::string_view recipient);
  /// The format of a new file whose recipients are all of this kind.
  Format format = Format::kSops;
  /// The field that holds a key as the user writes it. The functions are for a key that is stored otherwise:
  /// `fields_of_entry` reads one that a creation rule writes as a map.
  std::string_view field;
  Value (*fields_of)(std::string_view recipient);
  Value (*fields_of_entry)(const Value& entry);
  std::string (*recipient_of)(const Value& fields);
  /// They make and open the field `enc`. Both are null for a kind that is left to the sops program.
  std::function<std::string(const Value& fields, std::string_view share, Keyring& keys)> wrap;
  std::function<std::string(const Value& fields, Keyring& keys)> unwrap;
  /// Gives a key that is about to be wrapped with the fields that only its service knows. It may be null.
  std::function<Value(const Value& fields)> complete;
  /// Whether SOPS gives such a key the field `created_at`.
  bool is_dated = true;
  /// Whether the sops program must not see such a key, since it would send a token wherever the file says.
  bool is_hidden_from_program = false;
};

/// The keys that flags and the configuration name. Those of the environment are the Keyring's to find.
struct KeySettings {
  std::vector<PasswordSource> vault_passwords;
  std::vector<std::string> identity_files;
  std::string passphrase_file;
  std::string gpg_homedir;

  /// These three come from `key` blocks.
  std::vector<PasswordSource> configured_password_files;
  std::vector<LazyKey> configured_passwords;
  std::vector<LazyKey> configured_identities;
  /// Maps each of `identity_files` to the file that names it, if that file may start no program.
  std::map<std::string, std::string> untrusted_identity_files;

  /// Asks the user for a secret.
  std::function<std::string(const std::string& question)> ask;
  /// Whether to ask even though no flag said so.
  bool interactive = false;
  /// Whether the `ansible.cfg` of the working directory may run a password script.
  bool trusts_local_ansible_cfg = true;
  /// Rows from services. `make_keyring` adds them to the standard kinds, in place of any of the same name.
  std::vector<SopsKeyKind> sops_key_kinds;
};

/// Gives `identities` back. Throws if one belongs to an age plugin and `untrusted_file`, which names them, is not
/// empty.
std::string without_untrusted_plugin(std::string identities, const std::string& untrusted_file);

/// What a password is asked for: one that encrypts is asked for twice.
enum class PasswordUse { kOpen, kSeal };

/// Who may ask the user for a secret: inlay and the programs that it runs, such as gpg's agent, those alone, or none.
enum class Asking { kAllowed, kByProgramsOnly, kNever };

struct AnsibleSettings;

/// All keys of a run. None is read, fetched or asked for before something needs it. It belongs to one thread, but see
/// `for_each`.
class Keyring {
 public:
  /// Gives the plaintext of a key file that is itself encrypted, and the bytes of any other.
  using OpenKeyFile = std::string (*)(const std::string& bytes, const std::string& path, Keyring& keys);

  /// `make_keyring` in `secrets/secrets.h` calls this with what the formats provide.
  Keyring(KeySettings settings, OpenKeyFile open_key_file);
  Keyring(const Keyring&) = delete;
  Keyring& operator=(const Keyring&) = delete;
  ~Keyring();

  /// Calls `work` for each index, on all cores, and throws one Error with every failure. A call that needs a key that
  /// is not loaded yet is dropped and made again on this thread, so `work` must be safe to repeat.
  void for_each(size_t count, FunctionRef<void(size_t)> work);
  /// Has `for_each` make the current call on the keyring's own thread.
  static void require_own_thread();

  /// Gives the ansible-vault password with this id, such as a `key` block's.
  const std::string& password(const std::string& id);
  /// Gives the password to encrypt with: that with `id`, or else the only one there is.
  VaultPassword password_to_encrypt(const std::optional<std::string>& id);
  bool has_passwords();
  /// Gives the passwords to try on data with this vault id, the likeliest first.
  std::vector<LazyKey*> passwords_for(const std::string& id);
  /// Loads a new password, and from now on tries it too.
  VaultPassword add_password(const PasswordSource& source);

  /// Each identity is the text of an age identity file or an SSH private key.
  std::deque<LazyKey>& identities();
  /// Gives `identities`, with SOPS's key commands run for this recipient if there is one.
  std::vector<LazyKey*> identities_for(const std::string& recipient);

  /// The passphrases for age and OpenPGP: that of `-passphrase-file`, or else one that is asked for.
  std::deque<LazyKey>& passphrases() { return passphrases_; }
  /// Loads a passphrase from `file`, or asks if that is empty, and from now on tries it too.
  std::string add_passphrase(const std::string& file);

  const KeySettings& settings() const { return settings_; }
  const AnsibleSettings& ansible();
  /// Gives the kind that `recipient` is written as. Any text that no other kind claims is an OpenPGP name.
  const SopsKeyKind& kind_of(std::string_view recipient) const;
  /// Gives what `fetch` first gave or threw under this name. It runs on the keyring's own thread, so it may use a
  /// service.
  const std::string& fetched(const std::string& name, std::function<std::string()> fetch);
  /// Gives what `find` first gave under this name. Any thread may call it.
  std::string remembered(const std::string& name, FunctionRef<std::string()> find);

  Asking asking() const { return asking_; }
  /// Sets who may ask the user, for as long as the result lives.
  [[nodiscard]] Override<Asking> limit_asking(Asking asking) { return {asking_, asking}; }

 private:
  void forget_failures();
  std::deque<LazyKey>& passwords();
  LazyKey password_key(const PasswordSource& source, PasswordUse purpose);
  LazyKey passphrase_key(const std::string& file, PasswordUse purpose);
  std::string ask(const std::string& what, PasswordUse purpose) const;
  std::string read_key_file(const std::string& path);

  KeySettings settings_;
  OpenKeyFile open_key_file_;
  std::unique_ptr<const AnsibleSettings> ansible_;
  std::optional<std::deque<LazyKey>> passwords_;
  /// How many of the passwords a flag, a setting or a block names.
  size_t named_passwords_ = 0;
  std::optional<std::deque<LazyKey>> identities_;
  std::deque<LazyKey> passphrases_;
  std::map<std::string, LazyKey> fetched_;
  std::map<std::string, std::deque<LazyKey>> identities_by_recipient_;
  std::mutex remembered_mutex_;
  std::map<std::string, std::string> remembered_;
  PasswordUse prompts_ = PasswordUse::kOpen;
  Asking asking_ = Asking::kAllowed;
};

/// Gathers why each key failed, for the error that names them all.
class KeyAttempts {
 public:
  /// Gives the key's text, or null with the reason noted when it cannot be loaded.
  const std::string* load(LazyKey& key);
  void note(std::string_view key, std::string_view outcome);
  void note(std::string_view key, const Error& error);

  [[noreturn]] void give_up(std::string detail, Literal hint) const;

 private:
  std::vector<std::string> notes_;
};

}  // namespace inlay::secrets
