#include "secrets/sops_program.h"

#include "base/file.h"
#include "base/private_folder.h"
#include "base/process.h"
#include "base/staged_file.h"
#include "base/strings.h"

namespace inlay::secrets::sops {
namespace {

/// What `sops edit` gives when the editor changed nothing.
constexpr int kUnchanged = 200;

std::string run_sops(Process process, const std::string& action, Syntax syntax, const FileContext& context) {
  if (!find_program("sops")) {
    throw Error({.summary = "the sops program is not on PATH",
                 .detail = "a key of a cloud service needs it",
                 .hint = "install sops 3.10 or later",
                 .cause = Cause::kUnavailable});
  }
  const std::string type(name_of(syntax));
  process.argv.insert(process.argv.begin(), {"sops", action, "--input-type", type, "--output-type", type});
  if (context.ignores_mac && action != "encrypt") process.argv.insert(process.argv.begin() + 2, "--ignore-mac");
  process.environment["SOPS_DISABLE_VERSION_CHECK"] = "1";
  if (const std::string& home = context.keys.settings().gpg_homedir; !home.empty())
    process.environment["GNUPGHOME"] = home;
  process.timeout = std::chrono::minutes(10);
  ProcessResult result = run_process(process);
  if (result.succeeded() || result.status == kUnchanged) return std::move(result.out);
  // Only its report on the keys is safe to show: others can quote a value.
  const bool is_about_keys = result.err.find("data key") != std::string::npos;
  throw Error(
      {.summary = "the sops program failed",
       .detail = is_about_keys ? std::string(trim(result.err)) : fmt::format("it gave status {}", result.status),
       .hint = "check that sops itself can use the file's keys",
       .cause = Cause::kUnavailable});
}

void refuse_transit_keys(const Policy& policy) {
  if (!policy.has_transit_key()) return;
  throw Error({.summary = "cannot write a file with both a cloud key and a Vault transit key",
               .detail = "the sops program would send the Vault token to whatever address a file names",
               .hint = "check the address, and run sops yourself"});
}

}  // namespace

std::string decrypt_with_program(std::string_view file, Syntax syntax, const FileContext& context) {
  return run_sops({.argv = {"/dev/stdin"}, .in = Channel::feed(file)}, "decrypt", syntax, context);
}

std::string revise_with_program(std::string_view file, std::string_view draft, Syntax syntax, const Policy& policy,
                                const FileContext& context) {
  refuse_transit_keys(policy);
  const PrivateFolder folder;
  write_file(folder.path("file"), file);
  write_file(folder.path("draft"), draft);
  run_sops({.argv = {"file"},
            .environment = {{"SOPS_EDITOR", "cp draft"}, {"TMPDIR", folder.path("")}},
            .folder = folder.path("")},
           "edit", syntax, context);
  return read_file(folder.path("file"));
}

std::string encrypt_with_program(std::string_view plaintext, Syntax syntax, const Policy& policy,
                                 const FileContext& context) {
  refuse_transit_keys(policy);
  Process process{.argv = {"--filename-override", context.name}, .in = Channel::feed(plaintext)};
  if (!policy.config_path.empty()) process.environment["SOPS_CONFIG"] = policy.config_path;
  for (const auto& [name, value] : context.target.sops.settings) {
    process.argv.push_back(fmt::format("--{}={}", replace_all(name, "_", "-"), value));
  }
  return run_sops(std::move(process), "encrypt", syntax, context);
}

}  // namespace inlay::secrets::sops
