#include "cli/bundle_flags.h"

#include "base/folders.h"
#include "files/state.h"

namespace inlay::cli {
namespace {

constexpr Flag kBundleFlags[] = {
    {"signers", "FILE", "Who may sign bundles: an OpenSSH allowed-signers file"},
    {"cluster", "NAME", "The consul block to use for consul://PREFIX"},
};

}  // namespace

FlagGroup receiver_flags() { return {"Bundles", kBundleFlags}; }

bundle::Trust trust_of(const Arguments& arguments) {
  const std::optional<std::string> signers = arguments.value("signers");
  if (signers) return {*signers, arguments.value("host").value_or("")};
  throw Error({.summary = "a bundle's signature must be checked",
               .hint = "give -signers FILE, whose lines are like: deploy@example.com ssh-ed25519 AAAA..."});
}

std::string bundle_state_folder(const Arguments& arguments) {
  if (std::optional<std::string> given = arguments.value("state")) return *std::move(given);
  return files::default_state_folder("bundle " + absolute_path(arguments.value("root").value_or("/")));
}

}  // namespace inlay::cli
