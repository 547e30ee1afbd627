#include "secrets/check.h"

#include <algorithm>
#include <atomic>

#include "base/strings.h"
#include "secrets/age.h"
#include "secrets/byte_stream.h"
#include "secrets/git.h"
#include "secrets/sops_rules.h"
#include "secrets/transfer.h"

namespace inlay::secrets {
namespace {

/// Repositories keep these in `.gpg` files too.
bool is_public_openpgp(std::string_view start) {
  constexpr std::string_view kPublicKeyOrSignature = "\x98\x99\xC6\x88\x89\xC2";
  return start.starts_with("-----BEGIN PGP PUBLIC KEY") || start.starts_with("-----BEGIN PGP SIGNATURE") ||
         (start.size() > 3 && kPublicKeyOrSignature.find(start[0]) != std::string_view::npos &&
          start.find('\0') != std::string_view::npos);
}

/// Empty when the file may be plain.
std::string why_encrypted(const FoundFile& file, std::string_view start, const CheckOptions& options,
                          const Target& target) {
  if (file.named) return "it is named on the command line";
  if (matches_any(file.path, options.required)) return "it matches -require";
  const std::string name = ascii_lower(file.path.substr(file.path.rfind('/') + 1));
  if (start.empty() || name == ".sops.yaml" || name == ".sops.yml" || is_public_openpgp(start)) return "";
  if (matches_any(name, {"*.age", "*.gpg", "*.pgp", "*.vault", "*.enc", "*.enc.*", "*?.sops.*"}))
    return "its name says so";
  if (matches_any(file.path, {"group_vars", "host_vars"}) && matches_any(name, {"vault", "vault.yml", "vault.yaml"})) {
    return "Ansible's vault files have this name";
  }
  const bool has_rule = sops::find_creation_rule(file.path, target.sops).has_path_regex();
  return has_rule ? "a path_regex of .sops.yaml matches it" : "";
}

void check_age_layout(const std::string& path) {
  const Descriptor file = open_for_reading(path);
  ByteStream stream(file.get(), path);
  age::check_layout(stream);
}

/// Whether it is encrypted.
bool check_file(const FoundFile& file, const CheckOptions& options, const FileContext& context) {
  const Descriptor staged = file.blob.empty() ? Descriptor() : git::open_blob(file.blob);
  const std::string content = staged ? fmt::format("/proc/self/fd/{}", staged.get()) : file.path;
  const std::string start = read_start(content);
  if (kAge.recognises(start)) {
    options.opens ? decrypt_file(content, "/dev/null", context) : check_age_layout(content);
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

}  // namespace

size_t check_files(const std::vector<FoundFile>& files, const CheckOptions& options, const FileContext& context) {
  std::atomic<size_t> encrypted = 0;
  context.keys.for_each(files.size(), [&](size_t i) {
    const FileContext own = context.for_file(files[i].path);
    naming(own.name, [&] { encrypted += check_file(files[i], options, own) ? 1 : 0; });
  });
  return encrypted;
}

}  // namespace inlay::secrets
