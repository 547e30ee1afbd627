#include "secrets/keys/keys.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/file.h"
#include "base/functional.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/strings.h"
#include "base/turn.h"
#include "crypto/memory.h"
#include "secrets/keys/ansible_settings.h"

namespace inlay::secrets {
namespace {

/// This is set while `for_each` works on several threads, which share the keyring only as long as none changes it.
thread_local bool sharing = false;

/// Throwing this sends a piece of work back to the keyring's own thread.
struct NeedsLoading {};

[[noreturn]] void unavailable(Literal summary, std::string detail, Literal hint) {
  throw Error({.summary = summary, .detail = std::move(detail), .hint = hint, .cause = Cause::kUnavailable});
}

std::string not_empty(std::string_view secret, const std::string& origin) {
  if (secret.empty()) unavailable("the password is empty", origin, "put the password in it, or name another file");
  return std::string(secret);
}

bool is_program(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

std::string output_of(const std::vector<std::string>& argv, const std::string& recipient = {}) {
  Process process{.argv = argv, .in = Channel::inherit(), .err = Channel::inherit()};
  if (!recipient.empty()) process.environment["SOPS_AGE_RECIPIENT"] = recipient;
  ProcessResult result = run_process(process);
  if (!result.succeeded())
    unavailable("the program failed", fmt::format("{} gave status {}", argv[0], result.status),
                "run it by hand to see why");
  return std::move(result.out);
}

std::string run_password_program(const std::string& path, const std::string& id) {
  std::vector<std::string> argv = {path_from(".", path)};
  if (path.ends_with("-client") || path.substr(0, path.rfind('.')).ends_with("-client")) {
    argv.insert(argv.end(), {"--vault-id", id});
  }
  try {
    return std::string(trim(output_of(argv), "\r\n"));
  } catch (Error& error) {
    error.diagnostics().front().detail += " (a password file with an execute bit is run, as in Ansible)";
    throw;
  }
}

std::deque<LazyKey> identities_from_commands(const std::string& recipient) {
  std::deque<LazyKey> keys;
  for (const char* variable : {"SOPS_AGE_KEY_CMD", "SOPS_AGE_SSH_PRIVATE_KEY_CMD"}) {
    if (const auto line = environment(variable)) {
      keys.emplace_back("", variable, [line, recipient] { return output_of(split_command(*line), recipient); });
    }
  }
  return keys;
}

std::string ids_of(const std::deque<LazyKey>& keys) {
  std::vector<std::string> ids;
  ids.reserve(keys.size());
  for (const LazyKey& key : keys) ids.push_back(fmt::format("{} ({})", key.id(), key.origin()));
  return ids.empty() ? "none" : join(ids, ", ");
}

constexpr Literal kNoKey = "no key opens this data";

}  // namespace

const std::string& LazyKey::text() {
  if (text_) return *text_;
  if (failure_) throw Error(*failure_);
  Keyring::require_own_thread();
  if (loading_) unavailable("a key cannot open the data that holds it", "", "encrypt that key under another one");
  const Override guard(loading_, true);
  try {
    return text_.emplace(load_());
  } catch (const Error& error) {
    failure_ = error;
    throw;
  }
}

std::string without_untrusted_plugin(std::string identities, const std::string& untrusted_file) {
  if (!untrusted_file.empty() && identities.find("AGE-PLUGIN-") != std::string::npos) {
    refuse_found_program(untrusted_file, "a plugin of age");
  }
  return identities;
}

PasswordSource PasswordSource::parse(std::string_view vault_id) {
  const size_t at = vault_id.find('@');
  if (at == std::string_view::npos) return {.source = std::string(vault_id)};
  return {std::string(vault_id.substr(0, at)), std::string(vault_id.substr(at + 1))};
}

Keyring::Keyring(KeySettings settings, OpenKeyFile open_key_file)
    : settings_(std::move(settings)), open_key_file_(open_key_file) {
  if (!settings_.passphrase_file.empty() || settings_.interactive) {
    passphrases_.push_back(passphrase_key(settings_.passphrase_file, PasswordUse::kOpen));
  }
}

// A short password lies inside its string, and so in the stack frames that it has passed through.
Keyring::~Keyring() { crypto::wipe_stack(size_t{64} << 10); }

void Keyring::require_own_thread() {
  if (sharing) throw NeedsLoading();
}

void Keyring::forget_failures() {
  for (std::optional<std::deque<LazyKey>>* keys : {&passwords_, &identities_}) {
    if (*keys) std::ranges::for_each(**keys, &LazyKey::forget_failure);
  }
  for (auto& [name, key] : fetched_) key.forget_failure();
}

void Keyring::for_each(size_t count, FunctionRef<void(size_t)> work) {
  static std::recursive_mutex in_use;
  std::optional<TurnLock> alone;
  if (Turn::is_held()) {
    alone.emplace(in_use);
    forget_failures();  // A watcher tries again, and the server that holds a key may have come back.
  }
  std::vector<std::vector<Diagnostic>> failures(count);
  const auto attempt = [&](size_t index) {
    try {
      work(index);
    } catch (const Error& error) {
      failures[index] = error.diagnostics();
    }
  };

  std::vector<size_t> waiting(count);
  std::iota(waiting.begin(), waiting.end(), 0);
  for (int idle_rounds = 0; !waiting.empty();) {
    // One call goes alone: it loads the key, or has gpg's agent ask for the passphrase, that the others will need too.
    attempt(waiting.front());
    waiting.erase(waiting.begin());
    const auto share = [&](size_t turn) {
      const Override guard(sharing, true);
      try {
        attempt(waiting[turn]);
      } catch (const NeedsLoading&) {
        return;
      }
      waiting[turn] = count;
    };
    // There are two threads for each core, since much of gpg's time is spent waiting for its agent.
    parallel_for(waiting.size(), share, sharing ? 1 : 2 * core_count());
    // When loading one key helped none of the other calls, each needs a key of its own.
    if (std::erase(waiting, count) == 0 && ++idle_rounds > 1) break;
  }
  std::ranges::for_each(waiting, attempt);

  std::vector<Diagnostic> all;
  for (const auto& failure : failures) all.insert(all.end(), failure.begin(), failure.end());
  if (!all.empty()) throw Error::all(std::move(all));
}

const AnsibleSettings& Keyring::ansible() {
  if (!ansible_) {
    require_own_thread();
    ansible_ = std::make_unique<AnsibleSettings>(AnsibleSettings::load(settings_));
  }
  return *ansible_;
}

std::string Keyring::ask(const std::string& what, PasswordUse purpose) const {
  if (asking_ != Asking::kAllowed) unavailable("this command asks for no password", "", "give it in a file");
  std::string answer = settings_.ask(what + ": ");
  if (answer.empty()) unavailable("the password is empty", "nothing was typed", "run the command again");
  if (purpose == PasswordUse::kSeal && settings_.ask(what + ", again: ") != answer) {
    unavailable("the two passwords differ", "", "run the command again");
  }
  return answer;
}

std::string Keyring::read_key_file(const std::string& path) {
  return open_key_file_(path == "-" ? read_all(STDIN_FILENO, "standard input") : read_file(path), path, *this);
}

LazyKey Keyring::password_key(const PasswordSource& source, PasswordUse purpose) {
  const std::string id = source.id.empty() ? ansible().default_id : source.id;
  if (source.source == "prompt" || source.source == "prompt_ask_vault_pass") {
    const std::string what = fmt::format("{} password{}", purpose == PasswordUse::kSeal ? "New vault" : "Vault",
                                         id == kDefaultVaultId ? "" : " (" + id + ")");
    return {id, "the prompt",
            [this, what, purpose] { return not_empty(trim(ask(what, std::max(purpose, prompts_))), "the prompt"); }};
  }
  const std::string path = expand_path(source.source);
  return {id, path, [this, id, path, untrusted_file = source.untrusted_file] {
            if (!untrusted_file.empty() && is_program(path)) refuse_found_program(untrusted_file, path);
            return not_empty(is_program(path) ? run_password_program(path, id) : trim(read_key_file(path)), path);
          }};
}

std::deque<LazyKey>& Keyring::passwords() {
  if (passwords_) return *passwords_;
  require_own_thread();
  std::deque<LazyKey> keys;
  const auto add = [&](const std::vector<PasswordSource>& sources) {
    for (const PasswordSource& source : sources) keys.push_back(password_key(source, PasswordUse::kOpen));
  };
  add(settings_.vault_passwords);
  add(ansible().sources);
  add(settings_.configured_password_files);
  for (const LazyKey& key : settings_.configured_passwords) {
    // The password is trimmed as a password file is, so that Ansible reads the same password from the same bytes.
    keys.emplace_back(key.id(), key.origin(), [key] { return not_empty(trim(LazyKey(key).text()), key.origin()); });
  }
  named_passwords_ = keys.size();
  if (keys.empty() && settings_.interactive) add({{.source = "prompt"}});
  return passwords_.emplace(std::move(keys));
}

bool Keyring::has_passwords() { return !passwords().empty() && named_passwords_ > 0; }

std::vector<LazyKey*> Keyring::passwords_for(const std::string& id) {
  std::vector<LazyKey*> keys;
  for (LazyKey& key : passwords()) {
    if (key.id() == id) keys.push_back(&key);
  }
  for (LazyKey& key : passwords()) {
    if (key.id() != id && !ansible().ids_must_match) keys.push_back(&key);
  }
  return keys;
}

const std::string& Keyring::password(const std::string& id) {
  const auto found = std::ranges::find(passwords(), id, &LazyKey::id);
  if (found != passwords().end()) return found->text();
  unavailable("no ansible-vault password has this id", fmt::format("\"{}\" is not among: {}", id, ids_of(passwords())),
              "give it with -vault-id ID@FILE, or in a key block");
}

VaultPassword Keyring::password_to_encrypt(const std::optional<std::string>& id) {
  const Override guard(prompts_, PasswordUse::kSeal);
  if (id) return {*id, password(*id)};
  if (const auto& configured = ansible().encrypt_id) return {*configured, password(*configured)};
  if (passwords().empty()) {
    unavailable("there is no password to encrypt with", "",
                "give -vault-password-file FILE or -ask-vault-pass; for age, OpenPGP or SOPS, give -recipient KEY");
  }
  if (passwords().size() > 1 && settings_.vault_passwords.size() != 1) {
    unavailable("there are several passwords to encrypt with", ids_of(passwords()),
                "choose one with -encrypt-vault-id");
  }
  return {passwords().front().id(), passwords().front().text()};
}

VaultPassword Keyring::add_password(const PasswordSource& source) {
  LazyKey key = password_key(source, PasswordUse::kSeal);
  VaultPassword password{key.id(), key.text()};
  passwords().push_back(std::move(key));
  return password;
}

std::deque<LazyKey>& Keyring::identities() {
  if (identities_) return *identities_;
  require_own_thread();
  std::deque<LazyKey>& keys = identities_.emplace();
  const auto add_file = [&](const std::string& path) {
    const bool is_key = path.find("AGE-SECRET-KEY-") != std::string::npos || path.find("KEY-----") != std::string::npos;
    keys.emplace_back("", is_key ? "an identity file" : path, [this, path, is_key] {
      if (is_key) unavailable("a key is given in place of its path", "", "name its file, or put it in SOPS_AGE_KEY");
      return without_untrusted_plugin(read_key_file(path), settings_.untrusted_identity_files[path]);
    });
  };
  const auto add_if_present = [&](const std::string& path) {
    if (::access(path.c_str(), F_OK) == 0) add_file(path);
  };

  for (const std::string& path : settings_.identity_files) add_file(path);
  if (const auto text = environment("SOPS_AGE_KEY")) keys.emplace_back("", "SOPS_AGE_KEY", [text] { return *text; });
  for (const char* variable : {"SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"}) {
    if (const auto path = environment(variable)) add_file(*path);
  }
  add_if_present(environment("XDG_CONFIG_HOME").value_or(expand_path("~/.config")) + "/sops/age/keys.txt");
  add_if_present(expand_path("~/.ssh/id_ed25519"));
  add_if_present(expand_path("~/.ssh/id_rsa"));
  // The identities that cost a request or a program come last.
  keys.insert(keys.end(), settings_.configured_identities.begin(), settings_.configured_identities.end());
  std::ranges::move(identities_from_commands(""), std::back_inserter(keys));
  return keys;
}

std::vector<LazyKey*> Keyring::identities_for(const std::string& recipient) {
  std::vector<LazyKey*> keys;
  for (LazyKey& key : identities()) keys.push_back(&key);
  std::deque<LazyKey> commands = identities_from_commands(recipient);
  if (recipient.empty() || commands.empty()) return keys;
  keys.resize(keys.size() - commands.size());
  if (!identities_by_recipient_.contains(recipient)) {
    require_own_thread();
    identities_by_recipient_.emplace(recipient, std::move(commands));
  }
  for (LazyKey& key : identities_by_recipient_.at(recipient)) keys.push_back(&key);
  return keys;
}

LazyKey Keyring::passphrase_key(const std::string& file, PasswordUse purpose) {
  if (file.empty()) {
    return {"", "the prompt",
            [this, purpose] { return ask(purpose == PasswordUse::kSeal ? "New passphrase" : "Passphrase", purpose); }};
  }
  return {"", file, [this, file] {
            const std::string text = read_key_file(file);
            return not_empty(trim_end(split(without_byte_order_mark(text), "\n").front(), "\r"), file);
          }};
}

std::string Keyring::add_passphrase(const std::string& file) {
  LazyKey key = passphrase_key(file, PasswordUse::kSeal);
  std::string passphrase = key.text();
  passphrases_.push_back(std::move(key));
  return passphrase;
}

std::string Keyring::remembered(const std::string& name, FunctionRef<std::string()> find) {
  std::unique_lock lock(remembered_mutex_);
  if (const auto found = remembered_.find(name); found != remembered_.end()) return found->second;
  lock.unlock();
  std::string answer = find();
  lock.lock();
  return remembered_.try_emplace(name, std::move(answer)).first->second;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved, inside try_emplace
const std::string& Keyring::fetched(const std::string& name, std::function<std::string()> fetch) {
  if (const auto found = fetched_.find(name); found != fetched_.end()) return found->second.text();
  require_own_thread();
  return fetched_.try_emplace(name, "", "", std::move(fetch)).first->second.text();
}

const SopsKeyKind& Keyring::kind_of(std::string_view recipient) const {
  for (const SopsKeyKind& kind : settings_.sops_key_kinds) {
    if (kind.is_recipient != nullptr && kind.is_recipient(recipient)) return kind;
  }
  return *std::ranges::find(settings_.sops_key_kinds, Format::kOpenPgp, &SopsKeyKind::format);
}

const std::string* KeyAttempts::load(LazyKey& key) {
  try {
    return &key.text();
  } catch (const Error& error) {
    note(key.origin(), error);
    return nullptr;
  }
}

void KeyAttempts::note(std::string_view key, std::string_view outcome) {
  notes_.push_back(fmt::format("tried {}: {}", key, outcome));
}

void KeyAttempts::note(std::string_view key, const Error& error) {
  const Diagnostic& cause = error.first();
  const bool has_detail = !cause.detail.empty() && !(cause.where && cause.where.file->secret());
  const bool says_more = has_detail && cause.summary.view() != kNoKey.view();
  note(key, fmt::format("{}{}{}", cause.summary.view(), says_more ? ": " : "", says_more ? cause.detail : ""));
  for (const std::string& line : cause.notes) notes_.push_back("  " + line);
}

void KeyAttempts::give_up(std::string detail, Literal hint) const {
  throw Error({.summary = kNoKey,
               .detail = std::move(detail),
               .hint = hint,
               .notes = notes_.empty() ? std::vector<std::string>{"there was no key to try"} : notes_,
               .cause = Cause::kUnavailable});
}

}  // namespace inlay::secrets
