#include "secrets/tree.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "base/file.h"
#include "base/strings.h"
#include "base/wide_text.h"
#include "secrets/age/age.h"
#include "secrets/cipher/cipher.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/file.h"
#include "secrets/git.h"
#include "secrets/secrets.h"
#include "secrets/sops/policy.h"

namespace inlay::secrets {
namespace {

class FileCollector {
 public:
  explicit FileCollector(std::vector<std::string> excluded) : excluded_(std::move(excluded)) {
    excluded_.insert(excluded_.end(), {".git", ".hg", ".svn"});
  }

  void add_named(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) throw_errno("cannot read a file", path, "check the path");
    if (S_ISDIR(status.st_mode)) return add_folder(path);
    if (seen_.emplace(status.st_dev, status.st_ino).second) files_.push_back({path, true});
  }

  std::vector<FoundFile> take() { return std::move(files_); }

 private:
  void add_folder(const std::string& folder) {
    const auto names = names_in_folder(folder);
    if (!names) throw_errno("cannot list a folder", folder, "leave it out with -exclude");
    for (const std::string& name : *names) {
      const std::string path = folder == "." ? name : path_from(folder, name);
      struct stat status{};
      if (matches_any(path, excluded_) || ::stat(path.c_str(), &status) != 0) continue;
      if (S_ISDIR(status.st_mode) && !is_link(path)) add_folder(path);
      if (S_ISREG(status.st_mode) && seen_.emplace(status.st_dev, status.st_ino).second)
        files_.push_back({path, false});
    }
  }

  std::vector<std::string> excluded_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  std::vector<FoundFile> files_;
};

/// Repositories keep public keys and signatures in `.gpg` files too.
bool is_public_openpgp(std::string_view start) {
  constexpr std::string_view kPublicKeyOrSignature = "\x98\x99\xC6\x88\x89\xC2";
  return start.starts_with("-----BEGIN PGP PUBLIC KEY") || start.starts_with("-----BEGIN PGP SIGNATURE") ||
         (start.size() > 3 && kPublicKeyOrSignature.find(start[0]) != std::string_view::npos &&
          start.find('\0') != std::string_view::npos);
}

/// Gives the reason why a file must be encrypted, or an empty text when it may be plain.
std::string why_encrypted(const FoundFile& file, std::string_view start, const CheckOptions& options,
                          const EncryptionTarget& target) {
  if (file.named) return "it is named on the command line";
  if (matches_any(file.path, options.required)) return "it matches -require";
  const std::string name = ascii_lower(file.path.substr(file.path.rfind('/') + 1));
  if (start.empty() || name == ".sops.yaml" || name == ".sops.yml" || is_public_openpgp(start)) return "";
  if (matches_any(name, {"*.age", "*.gpg", "*.pgp", "*.vault", "*.enc", "*.enc.*", "*?.sops.*"}))
    return "its name says so";
  if (matches_any(file.path, {"group_vars", "host_vars"}) && matches_any(name, {"vault", "vault.yml", "vault.yaml"})) {
    return "Ansible's vault files have this name";
  }
  const sops::CreationRule rule = sops::find_creation_rule(file.path, target.sops);
  if (!rule.has_path_regex()) return "";
  const bool is_staged = target.sops.staged_configs.contains(absolute_path(rule.config_path));
  return fmt::format("a path_regex of {}.sops.yaml matches it", is_staged ? "the staged " : "");
}

/// Checks one file, and tells whether it is encrypted.
bool check_file(const FoundFile& file, const CheckOptions& options, const FileContext& context) {
  const Descriptor staged = file.blob.empty() ? Descriptor() : git::open_blob(file.blob);
  const std::string content = staged ? fmt::format("/proc/self/fd/{}", staged.get()) : file.path;
  auto stream = ByteStream::of_file(content);
  const std::string start(stream.peek(kStartBytes));
  if (age::kCipher.recognises(start)) {
    options.opens ? decrypt_file(content, "/dev/null", context) : age::check_layout(stream);
    return true;
  }
  if (const auto encrypted = open_encrypted(read_candidate(file, content).value_or(""), context)) {
    encrypted->check_without_keys();
    if (options.opens) encrypted->plaintext();
    return true;
  }
  const std::string reason = why_encrypted(file, start, options, context.target);
  if (reason.empty()) return false;
  throw Error({.summary = "a file that should be encrypted is plain",
               .detail = reason,
               .hint = staged
                           ? Literal("encrypt it with 'inlay secret encrypt -in-place' and 'git add' it again, since "
                                     "the staged version counts; or leave it out with -exclude")
                           : "encrypt it with 'inlay secret encrypt -in-place', or leave it out with -exclude"});
}

Readers readers_of_rule(const sops::CreationRule& rule, const Keyring& keys) {
  const sops::SopsPolicy policy = sops::policy_of_rule(rule, keys);
  return {.groups = policy.recipients(), .threshold = policy.groups.empty() ? 1 : policy.threshold()};
}

std::vector<std::string> named_only_by(const Readers& one, const Readers& other, Keyring& keys) {
  std::vector<std::string> names = one.named(keys);
  std::erase_if(names, [&](const std::string& name) { return names_reader({.groups = other.groups}, name, keys); });
  return names;
}

void compare_with_rule(FileReaders& file, const FileContext& context) {
  Keyring& keys = context.keys;
  file.rule = sops::find_creation_rule(file.path, context.target.sops);
  const Readers wanted = readers_of_rule(file.rule, keys);
  if (wanted.groups.empty()) return;
  file.not_in_rule = named_only_by(file.readers, wanted, keys);
  file.only_in_rule = named_only_by(wanted, file.readers, keys);
  const auto is_same_group = [&](const std::vector<std::string>& a, const std::vector<std::string>& b) {
    return named_only_by({.groups = {a}}, {.groups = {b}}, keys).empty() && a.size() == b.size();
  };
  const bool has_same_readers = file.not_in_rule.empty() && file.only_in_rule.empty();
  file.groups_differ = wanted.threshold != file.readers.threshold ||
                       wanted.groups.size() != file.readers.groups.size() ||
                       (has_same_readers && wanted.groups.size() > 1 &&
                        !std::ranges::is_permutation(wanted.groups, file.readers.groups, is_same_group));
}

}  // namespace

bool matches_any(const std::string& path, const std::vector<std::string>& patterns) {
  const std::string rooted = "/" + path;
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    if (pattern.starts_with("./")) pattern.remove_prefix(2);
    return ::fnmatch(fmt::format("*/{}", trim(pattern, "/")).c_str(), rooted.c_str(), FNM_LEADING_DIR) == 0;
  });
}

std::vector<FoundFile> find_files(const std::vector<std::string>& paths, const std::vector<std::string>& excluded) {
  FileCollector collector(excluded);
  for (const std::string& path : paths) {
    if (!matches_any(path, excluded)) collector.add_named(path);
  }
  return collector.take();
}

bool FoundFile::is_prose() const {
  const std::string lower = ascii_lower(path);
  return !named && (lower.ends_with(".md") || lower.ends_with(".rst"));
}

std::optional<std::string> read_candidate(const FoundFile& file, const std::string& content) {
  const std::string start = read_start(content);
  if (cipher_of(start) == nullptr) {
    const std::optional<WideText> wide = as_wide_text(start);
    const std::string_view text = wide ? wide->text : start;
    if (!wide && start.find('\0') != std::string::npos) return std::nullopt;
    // SOPS makes JSON of a whole text.
    if (file.is_prose() && cipher_of(text) == nullptr && !text_start(text).starts_with('{')) return std::nullopt;
  }
  std::string bytes = read_encrypted(content);
  if (file.is_prose() && !format_of(bytes) && !as_wide_text(start)) return std::nullopt;
  return bytes;
}

std::unique_ptr<EncryptedFile> open_found(const FoundFile& file, const FileContext& context) {
  return open_encrypted(read_candidate(file, file.path).value_or(""), context);
}

std::optional<Readers> readers_of_file(const FoundFile& file, const FileContext& context) {
  auto stream = ByteStream::of_file(file.path);
  if (age::kCipher.recognises(stream.peek(kStartBytes))) return readers_of_age_header(age::stanzas_of(stream));
  const std::unique_ptr<EncryptedFile> encrypted = open_found(file, context);
  return encrypted ? std::optional(encrypted->readers()) : std::nullopt;
}

size_t check_files(const std::vector<FoundFile>& files, const CheckOptions& options, const FileContext& context) {
  std::atomic<size_t> encrypted = 0;
  context.keys.for_each(files.size(), [&](size_t i) {
    const FileContext own = context.for_file(files[i].path);
    naming(own.name, [&] { encrypted += check_file(files[i], options, own) ? 1 : 0; });
  });
  return encrypted;
}

std::vector<FileReaders> survey_readers(const std::vector<FoundFile>& files, const FileContext& context) {
  std::vector<FileReaders> survey(files.size());
  context.keys.for_each(files.size(), [&](size_t i) {
    naming(files[i].path, [&] {
      std::optional<Readers> readers = readers_of_file(files[i], context.for_file(files[i].path));
      if (!readers) return;
      survey[i] = {files[i].path, *std::move(readers)};
      if (!survey[i].readers.groups.empty()) compare_with_rule(survey[i], context);
    });
  });
  std::erase_if(survey, [](const FileReaders& file) { return file.path.empty(); });
  return survey;
}

std::vector<sops::CreationRule> rules_listing(const std::string& recipient, const std::vector<FoundFile>& files,
                                              const FileContext& context) {
  std::set<std::string> folders;
  std::set<std::string> configs;
  for (const FoundFile& file : files) {
    if (absolute_path(file.path).ends_with("/.sops.yaml")) configs.insert(absolute_path(file.path));
    if (!folders.insert(folder_of(file.path)).second) continue;
    const std::string config = sops::find_config(file.path, context.target.sops);
    if (!config.empty()) configs.insert(absolute_path(config));
  }
  std::vector<sops::CreationRule> rules;
  for (const std::string& config : configs) {
    std::ranges::copy_if(sops::creation_rules_in(config, context.target.sops), std::back_inserter(rules),
                         [&](const sops::CreationRule& rule) {
                           return names_reader(readers_of_rule(rule, context.keys), recipient, context.keys);
                         });
  }
  return rules;
}

}  // namespace inlay::secrets
