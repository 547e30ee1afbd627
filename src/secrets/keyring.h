#pragma once
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/override.h"

namespace inlay::secrets {

/// A password or an identity, loaded by its first use. A failure to load is kept too.
class Key {
 public:
  Key(std::string id, std::string origin, std::function<std::string()> load)
      : id_(std::move(id)), origin_(std::move(origin)), load_(std::move(load)) {}

  /// The vault id of a password.
  const std::string& id() const { return id_; }
  /// For messages: a path, a variable or a block.
  const std::string& origin() const { return origin_; }
  const std::string& text();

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
  /// Ansible's `ID@SOURCE`, or `SOURCE` alone.
  static PasswordSource parse(std::string_view vault_id);

  /// Empty for the default id.
  std::string id;
  /// A file, a program or `prompt`.
  std::string source;
  /// The file that names it, if that file may start no program.
  std::string untrusted_file;
};

/// A request to a transit key of Vault, as a SOPS file names it.
struct TransitRequest {
  std::string address;
  /// Such as `transit/decrypt/sops`.
  std::string path;
  std::string field;
  std::string value;
  /// The field of the reply that is wanted.
  std::string answer;
};

/// The keys that flags and the configuration name. Those of the environment are the Keyring's to find.
struct KeySettings {
  std::vector<PasswordSource> vault_passwords;
  std::vector<std::string> identity_files;
  std::string passphrase_file;
  std::string gpg_homedir;

  /// From `key` blocks.
  std::vector<PasswordSource> configured_password_files;
  std::vector<Key> configured_passwords;
  std::vector<Key> configured_identities;
  /// For those of `identity_files` that are named by a file which may start no program: that file.
  std::map<std::string, std::string> untrusted_identity_files;

  /// Asks the user for a secret.
  std::function<std::string(const std::string& question)> ask;
  /// Whether to ask even though no flag said so.
  bool interactive = false;
  /// Whether the `ansible.cfg` of the working directory may run a password script.
  bool trusts_local_ansible_cfg = true;
  /// Refuses an address that is not a configured cluster's.
  std::function<std::string(const TransitRequest&)> transit;
};

/// Gives `identities` back. Throws if one is an age plugin's and `untrusted_file`, which names them, is not empty.
std::string without_untrusted_plugin(std::string identities, const std::string& untrusted_file);

/// What a password is asked for: one that encrypts is asked for twice.
enum class Purpose { kOpen, kSeal };

/// Who may ask the user for a secret: inlay and the programs that it runs, such as gpg's agent, those alone, or none.
enum class Asking { kAllowed, kByProgramsOnly, kNever };

struct AnsibleSettings;

/// All keys of a run. None is read, fetched or asked for before something needs it. It belongs to one thread, but see
/// `for_each`.
class Keyring {
 public:
  explicit Keyring(KeySettings settings);
  Keyring(const Keyring&) = delete;
  Keyring& operator=(const Keyring&) = delete;
  ~Keyring();

  /// Calls `work` for each index, on all cores, and throws one Error with every failure. A call that needs a key that
  /// is not loaded yet is dropped and made again on this thread, so `work` must be safe to repeat.
  void for_each(size_t count, FunctionRef<void(size_t)> work);
  /// Has `for_each` make the current call on the keyring's own thread.
  static void require_own_thread();

  /// The ansible-vault password with this id, such as a `key` block's.
  const std::string& password(const std::string& id);
  /// The password to encrypt with: that with `id`, or else the only one there is.
  VaultPassword password_to_encrypt(const std::optional<std::string>& id);
  bool has_passwords();
  /// The passwords to try on data with this vault id, the likeliest first.
  std::vector<Key*> passwords_for(const std::string& id);
  /// Loads a new password, and from now on tries it too.
  VaultPassword add_password(const PasswordSource& source);

  /// Each is the text of an age identity file or an SSH private key.
  std::deque<Key>& identities();
  /// The same, with SOPS's key commands run for this recipient if there is one.
  std::vector<Key*> identities_for(const std::string& recipient);

  /// For age and OpenPGP: the file's, or else one that is asked for.
  std::deque<Key>& passphrases() { return passphrases_; }
  /// Loads a passphrase from `file`, or asks if that is empty, and from now on tries it too.
  std::string add_passphrase(const std::string& file);

  const KeySettings& settings() const { return settings_; }
  const AnsibleSettings& ansible();
  std::string transit(const TransitRequest& request);
  /// What `find` first gave under this name. Any thread may call it.
  std::string remembered(const std::string& name, FunctionRef<std::string()> find);

  Asking asking() const { return asking_; }
  /// It holds until the result goes.
  [[nodiscard]] Override<Asking> limit_asking(Asking asking) { return {asking_, asking}; }

 private:
  std::deque<Key>& passwords();
  Key password_key(const PasswordSource& source, Purpose purpose);
  Key passphrase_key(const std::string& file, Purpose purpose);
  std::string ask(const std::string& what, Purpose purpose) const;
  std::string read_key_file(const std::string& path);

  KeySettings settings_;
  std::unique_ptr<const AnsibleSettings> ansible_;
  std::optional<std::deque<Key>> passwords_;
  /// How many of them a flag, a setting or a block names.
  size_t named_passwords_ = 0;
  std::optional<std::deque<Key>> identities_;
  std::deque<Key> passphrases_;
  std::map<std::string, Key> transit_answers_;
  std::map<std::string, std::deque<Key>> identities_by_recipient_;
  std::mutex remembered_mutex_;
  std::map<std::string, std::string> remembered_;
  Purpose prompts_ = Purpose::kOpen;
  Asking asking_ = Asking::kAllowed;
};

}  // namespace inlay::secrets
