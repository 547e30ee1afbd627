#include <unistd.h>

#include <set>

#include "base/file.h"
#include "base/process.h"
#include "config/config.h"
#include "doctor/doctor.h"
#include "project/project.h"

namespace inlay::doctor {
namespace {

using Status = Check::Status;

struct OptionalProgram {
  const char* name;
  std::string_view purpose;
};

constexpr OptionalProgram kOptionalPrograms[] = {
    {"gpg", "OpenPGP data"},
    {"ssh-keygen", "bundles"},
    {"age", "age keys that have a passphrase, a plugin or post-quantum cryptography"},
    {"sops", "SOPS files with cloud KMS keys"},
    {"nomad", "'job run -output' without a server"},
};

/// Empty when that is known only once a host is chosen or a source is read.
std::string program_of(const config::Setting& command) {
  try {
    const Value words = command.constant();
    return words.items().empty() || words.has_secret() ? "" : words.items().front().as_text();
  } catch (const Error&) {
    return "";
  }
}

std::optional<std::string> locate_program(const std::string& name, const std::string& folder) {
  if (name.find('/') == std::string::npos) return find_program(name);
  const std::string path = path_from(folder, name);
  return ::access(path.c_str(), X_OK) == 0 ? std::optional(path) : std::nullopt;
}

}  // namespace

std::vector<Check> check_programs() {
  std::vector<Check> checks;
  for (const auto& [name, purpose] : kOptionalPrograms) {
    const std::optional<std::string> path = find_program(name);
    checks.push_back({name, path ? Status::kOk : Status::kAbsent,
                      path.value_or(fmt::format("not on PATH; needed only for {}", purpose))});
  }
  return checks;
}

std::vector<Check> check_configured_programs(const Session& session) {
  std::vector<Check> checks;
  std::set<std::string> seen;
  const auto look_for = [&](const std::optional<config::Setting>& command, Status if_missing, Literal hint) {
    const std::string name = command ? program_of(*command) : "";
    if (name.empty() || !seen.insert(name).second) return;
    const std::optional<std::string> path = locate_program(name, command->folder());
    checks.push_back(
        path ? Check{name, Status::kOk, fmt::format("{}, for {}", *path, command->origin())}
             : Check{name, if_missing, fmt::format("not found, though {} runs it", command->origin()), hint});
  };
  const config::Section root = session.configuration().root();
  for (const config::Section& stage : root.blocks("stage"))
    look_for(stage.setting("command"), Status::kError, "install it, or correct its name");
  for (const config::Section& file : root.blocks("file")) {
    for (const char* key : {"validate", "on_change"})
      look_for(file.setting(key), Status::kWarning,
               "install it or correct its name, unless the file is for other hosts");
  }
  return checks;
}

}  // namespace inlay::doctor
