#include "secrets/gpg_run.h"

#include <algorithm>

#include "base/strings.h"

namespace inlay::secrets::openpgp {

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

}  // namespace inlay::secrets::openpgp
