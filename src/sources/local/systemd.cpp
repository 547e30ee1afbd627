// The source `systemd_credential`: a file that systemd has put into the service's own folder.
#include "base/file.h"
#include "base/functional.h"
#include "base/strings.h"
#include "sources/local/local.h"

namespace inlay::sources {
namespace {

constexpr Literal kLoadItInTheUnit = "give it to the unit with LoadCredential= or LoadCredentialEncrypted=";

resolve::Result read_systemd_credential(const std::string& folder, const std::string& name) {
  try {
    if (std::optional<std::string> bytes = read_file_if_present(path_from(folder, name)))
      return resolve::SourceAnswer{Value::text(*std::move(bytes))};
  } catch (const Error& error) {
    return resolve::unavailable(error);
  }
  return Diagnostic{.summary = "the service has no such credential",
                    .detail = fmt::format("{} has no \"{}\"", folder, name),
                    .hint = kLoadItInTheUnit,
                    .cause = Cause::kAbsent};
}

/// A run outside the unit is no absence: it would put a fallback in the place of what the unit has written.
std::vector<resolve::Result> read_systemd_credentials(ServiceClient& /*client*/, References references) {
  const std::string folder = environment("CREDENTIALS_DIRECTORY").value_or("");
  if (!is_folder(folder)) {
    throw Error({.summary = "systemd has given this process no credentials",
                 .detail = "CREDENTIALS_DIRECTORY names no folder",
                 .hint = kLoadItInTheUnit,
                 .cause = Cause::kUnavailable});
  }
  return vector_of<resolve::Result>(references,
                                    [&](const Reference& one) { return read_systemd_credential(folder, one.path); });
}

Value systemd_credential(const call::Call& call) {
  const std::string& name = call.text(0);
  if (name.empty() || name == "." || name == ".." ||
      name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    throw Error({.summary = "not the name of a credential",
                 .where = call.where(0),
                 .hint = R"(give the name that the unit gives it, like systemd_credential("vault-token"))"});
  }
  return call.read({.source = "systemd_credential", .path = name});
}

constexpr const Kind* kSystemdKinds[] = {&kSystemdCredentialKind};

}  // namespace

const Service kSystemdService = {
    .name = "systemd",
    .block = BlockForm::kTopLevel,
    .kinds = kSystemdKinds,
    .connect = [](Services& /*services*/, const ClusterBlock& /*block*/) { return std::make_unique<ServiceClient>(); },
};

const Kind kSystemdCredentialKind = {
    .function = {.signature = "systemd_credential(name: string) -> string",
                 .doc = "The bytes of a credential that systemd has given the service, in `$CREDENTIALS_DIRECTORY`.",
                 .example = {R"(systemd_credential("vault-token"))"},
                 .run = systemd_credential,
                 .marking = call::Marking::kSecretAnswer},
    .service = &kSystemdService,
    .fetch = read_systemd_credentials,
};

}  // namespace inlay::sources
