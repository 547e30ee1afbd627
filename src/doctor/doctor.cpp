#include "doctor/doctor.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/process.h"
#include "config/config.h"
#include "project/project.h"

namespace inlay::doctor {
namespace {

std::vector<Check> check_configuration(const layers::Layers& layers) {
  std::vector<Check> checks;
  checks.reserve(layers.files.size());
  for (const layers::LoadedFile& file : layers.files) checks.push_back({"file", CheckStatus::kOk, file.source->name()});
  for (const layers::Finding& finding : layers.printable_findings())
    checks.push_back(failed_check("file", finding.diagnostic));
  if (checks.empty()) return {{"file", CheckStatus::kAbsent, "no -config, INLAY_CONFIG or ./inlay.hcl"}};
  return checks;
}

struct OptionalProgram {
  const char* name;
  std::string_view purpose;
};

constexpr OptionalProgram kOptionalPrograms[] = {
    {"gpg", "OpenPGP data"},
    {"ssh-keygen", "bundles"},
    {"age", "age keys that have a passphrase, a plugin or post-quantum cryptography"},
    {"sops", "SOPS files with keys of Huawei Cloud"},
    {"nomad", "'job run -output' without a server"},
};

/// Gives the program of a command, or an empty text if that is known only once a host is chosen or a source is read.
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

/// Looks for the programs that inlay itself may run.
std::vector<Check> check_programs() {
  std::vector<Check> checks;
  for (const auto& [name, purpose] : kOptionalPrograms) {
    const std::optional<std::string> path = find_program(name);
    checks.push_back({name, path ? CheckStatus::kOk : CheckStatus::kAbsent,
                      path.value_or(fmt::format("not on PATH; needed only for {}", purpose))});
  }
  return checks;
}

/// Looks for the programs that the configuration names.
std::vector<Check> check_configured_programs(const Session& session) {
  std::vector<Check> checks;
  std::set<std::string> seen;
  const auto look_for = [&](const std::optional<config::Setting>& command, CheckStatus if_missing, Literal hint) {
    const std::string name = command ? program_of(*command) : "";
    if (name.empty() || !seen.insert(name).second) return;
    const std::optional<std::string> path = locate_program(name, command->folder());
    checks.push_back(
        path ? Check{name, CheckStatus::kOk, fmt::format("{}, for {}", *path, command->origin())}
             : Check{name, if_missing, fmt::format("not found, though {} runs it", command->origin()), hint});
  };
  const config::MergedBlock root = session.configuration().root();
  for (const config::MergedBlock& stage : root.blocks("stage"))
    look_for(stage.setting("command"), CheckStatus::kError, "install it, or correct its name");
  for (const config::MergedBlock& file : root.blocks("file")) {
    for (const char* key : {"validate", "on_change"})
      look_for(file.setting(key), CheckStatus::kWarning,
               "install it or correct its name, unless the file is for other hosts");
  }
  return checks;
}

std::vector<Check> check_servers(sources::Services& services) {
  std::vector<Check> all;
  for (const sources::Service* service : sources::all_services()) {
    const sources::DoctorRules& rules = service->diagnose;
    if (rules.check == nullptr) continue;
    for (const auto& block : services.blocks(*service)) {
      sources::ClusterChecks checks(all, services, *block);
      if (!rules.is_named(*block)) {
        checks.add(CheckStatus::kAbsent,
                   fmt::format("not configured: neither {} nor a block names one", rules.variable));
        continue;
      }
      try {
        rules.check(checks, services.settings(*block));
      } catch (const Error& error) {
        all.push_back(failed_check(checks.name(), error.first()));
      }
    }
  }
  return all;
}

}  // namespace

Check failed_check(std::string name, const Diagnostic& failure) {
  std::string detail(failure.summary.view());
  if (!failure.where || !failure.where.file->secret()) {
    if (!failure.detail.empty()) detail += ": " + failure.detail;
    if (!failure.suggestion.empty()) detail += fmt::format("\ndid you mean \"{}\"?", failure.suggestion);
  }
  if (failure.where) detail += "\nat " + failure.where.place();
  for (const std::string& note : failure.notes) detail += "\n" + note;

  CheckStatus status = failure.severity == Severity::kError ? CheckStatus::kError : CheckStatus::kWarning;
  const std::string_view summary = failure.summary.view();
  if (summary == sources::kNotForDoctor.view() || summary == kFoundProgram.view()) status = CheckStatus::kUnchecked;
  return {std::move(name), status, std::move(detail), failure.hint};
}

std::vector<CheckGroup> examine(FunctionRef<project::SessionOptions()> options) {
  CheckGroup configuration{"configuration", "Configuration"};
  CheckGroup programs{"program", "Programs", check_programs()};
  std::optional<Session> session;
  try {
    session.emplace(options());
  } catch (const Error& error) {
    // Without a configuration, nobody can tell which servers and keys are meant.
    for (const Diagnostic& failure : error.diagnostics()) configuration.checks.push_back(failed_check("file", failure));
    return {configuration, programs};
  }
  session->services().set_mode(sources::Services::Mode::kDoctor);
  configuration.checks = check_configuration(session->configuration().layers());
  std::ranges::move(check_configured_programs(*session), std::back_inserter(programs.checks));
  const CheckGroup servers{"server", "Servers", check_servers(session->services())};
  const CheckGroup keys{"key", "Keys", check_keys(*session)};
  return {configuration, servers, keys, programs};
}

}  // namespace inlay::doctor
