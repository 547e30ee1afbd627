#include "exec/exec.h"

#include <algorithm>
#include <cstdlib>

#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/commands/shared_commands.h"
#include "cli/flags.h"
#include "cli/log_stream.h"
#include "cli/program_flags.h"
#include "cli/terminal.h"
#include "config/blocks.h"
#include "secrets/keys/keys.h"

namespace inlay::cli {
namespace {

constexpr Flag kClientFlags[] = {
    {"vault-id", "ID", "The label of the key block (default: default)"},
};

/// This exit status tells Ansible that a client has no such vault id.
constexpr int kUnknownId = 2;
/// `kInsideClient` is set for the programs that a client runs, since ansible.cfg may name the client as a source of its
/// own passwords.
constexpr const char* kInsideClient = "INLAY_CLIENT";

/// The program runs on through a problem.
void warn_of_problem(Diagnostic problem, LogStream& stream) {
  problem.severity = Severity::kWarning;
  stream.write(report_text(problem));
}

/// The output is the program's, so `exec` keeps no log. It says only that it restarts the program.
void warn_of_restart(const watch::LogEvent& event, LogStream& stream) {
  if (event.name.view() != "restarting") return;
  const bool is_for_lease = event.fields.front().value.as_text() == "lease";
  warn_of_problem(
      {.summary = is_for_lease
                      ? Literal("a lease can be renewed no further, so the program is restarted with new values")
                      : "a value has changed, so the program is restarted"},
      stream);
}

int answer_ansible(const Arguments& arguments) {
  if (environment(kInsideClient)) return kUnknownId;
  ::setenv(kInsideClient, "1", 1);

  // To a Session, -vault-id would name a password file.
  std::vector<Arguments::Given> given = arguments.given();
  std::erase_if(given, [](const Arguments::Given& each) { return each.flag == "vault-id"; });
  const Arguments without_id(std::move(given), {});
  Session session(session_options(without_id));
  const std::string id = arguments.value("vault-id").value_or("default");
  const auto has_password = [&](const config::KeyBlock& key) {
    return key.id == id && (key.password || !key.password_file.empty());
  };
  const std::vector<config::KeyBlock> keys = config::key_blocks(session.configuration());
  const auto key = std::ranges::find_if(keys, has_password);
  if (key == keys.end()) {
    report({.summary = "no key block has a password under this id",
            .detail = id,
            .hint = "add one to ./inlay.hcl, or name the file that has it in INLAY_CONFIG"});
    return kUnknownId;
  }
  const std::string password = key->password ? key->password->resolve(session.sources()).as_text()
                                             : session.keyring().add_password({id, key->password_file}).text;
  if (trim(password).empty())
    throw Error({.summary = "the password is empty", .where = key->where, .hint = "check what the key block reads"});
  print(Stream::kOut, fmt::format("{}\n", trim(password)));
  return 0;
}

}  // namespace

int run_program(const Arguments& arguments) {
  exec::MemoryFiles files;
  LogStream stream;
  exec::UserProgram program(files, [&](const Diagnostic& diagnostic) { stream.write(report_text(diagnostic)); });
  auto setup = std::make_unique<ProgramSetup>(arguments);
  if (!setup->has_program()) {
    throw Error(
        {.summary = "there is no program to run", .hint = "name it after --, or set command in the exec block"});
  }
  setup->add_program(program, watch::Reaction::kNone);
  watch::Log log([&](const watch::LogEvent& event) { warn_of_restart(event, stream); },
                 [&](const Diagnostic& problem) { warn_of_problem(problem, stream); });
  const bool keeps_leases = setup->session().configuration().root().block("exec")->is_true("keep_leases");
  try {
    return watch::supervise(std::move(setup), {.log = log, .program = &program},
                            keeps_leases ? watch::EndedLeases::kKept : watch::EndedLeases::kRevoked);
  } catch (const exec::NotStarted& failure) {
    report(failure);
    return failure.status();
  }
}

std::vector<Command> exec_commands() {
  return {
      {
          .name = "exec",
          .operands = {"[-- PROGRAM [ARGUMENT...]]", 0, Operands::kMany},
          .summary = "Run a program with secrets in its environment or in memory-only files",
          .description = "Runs a program with the environment variables and the files that the exec block and the "
                         "flags give it. inlay passes signals on to the program, hides secrets in its output, and "
                         "exits with its status.\n\ninlay renews leases while the program runs, and revokes them when "
                         "it ends. The program does not get the tokens and keys that inlay used. The values are read "
                         "once, unless -on-change makes inlay follow their changes.",
          .example = R"(
inlay exec -env-from prod.env.age -- ./server -port 8080
inlay exec -export 'PGPASSWORD=vault("secret/db", "password")' -- psql -h db
inlay exec -on-change restart -export 'LEVEL=consul_key("app/level")' -- ./server
inlay exec -pass-key prod -- ansible-playbook site.yml)",
          .flags = with_session_flags({program_flags(), following_flags(), data_flags(), variable_flags()}),
          .run = run_program,
      },
      {
          .name = "ansible-client",
          .summary = "Print a key block's password, as a vault password client of Ansible",
          .description = "Prints the password of a key block, for Ansible to read. Ansible calls it through a link to "
                         "inlay that is named inlay-client. It exits with 2 if no block has the id. It reads "
                         "./inlay.hcl, or the configuration that INLAY_CONFIG names.",
          .example = R"(
ansible-playbook site.yml --vault-id prod@/usr/bin/inlay-client)",
          .flags = {{"Flags", kClientFlags}, config_flags(), variable_flags()},
          .run = answer_ansible,
      },
  };
}

}  // namespace inlay::cli
