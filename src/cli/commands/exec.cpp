#include "exec/exec.h"

#include <algorithm>
#include <cstdlib>

#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "config/blocks.h"
#include "formats/go/duration.h"
#include "project/exec_values.h"
#include "secrets/keys/keys.h"

namespace inlay::cli {
namespace {

constexpr Flag kExecFlags[] = {
    {"export", "NAME=EXPRESSION", "Sets a variable to the value of an HCL expression; repeatable"},
    {"export-file", "NAME=EXPRESSION", "Puts the value in a file in memory, and its path in the variable; repeatable"},
    {"env-from", "FILE", "Sets each variable of a dotenv, YAML or JSON file, encrypted or not; repeatable"},
    {"pass-key", "ID", "Hands Ansible the vault password with this id; repeatable"},
    {"pass-env", "NAME", "Hands on a credential that inlay used, such as VAULT_TOKEN; a glob; repeatable"},
    {"mask", "", "Hides secrets in the program's output (default: true, but the run fails if that alters data)"},
    {"on-expiry", "stop|restart|signal", "What to do when a lease cannot be renewed (default: stop)"},
    {"reload-signal", "SIGNAL", "What -on-expiry signal sends (default: SIGHUP)"},
    {"stop-signal", "SIGNAL", "What asks the program to end for a restart or a stop (default: SIGTERM)"},
    {"stop-timeout", "DURATION", "How long it may take before it is killed (default: 30s)"},
};

constexpr Flag kClientFlags[] = {
    {"vault-id", "ID", "The label of the key block (default: default)"},
};

/// This exit status tells Ansible that a client has no such vault id.
constexpr int kUnknownId = 2;
/// `kInsideClient` is set for the programs that a client runs, since ansible.cfg may name the client as a source of its
/// own passwords.
constexpr const char* kInsideClient = "INLAY_CLIENT";

/// The keys of the `exec` block, each under the flag of the same name.
class Options {
 public:
  Options(const Arguments& arguments, const config::MergedBlock& block) : arguments_(arguments), block_(block) {}

  std::string text(const std::string& key) const { return arguments_.value(flag_of(key)).value_or(block_.text(key)); }

  Range where(const std::string& key) const {
    return arguments_.value(flag_of(key)) ? Range() : block_.setting(key)->where();
  }

  std::vector<std::string> list(std::string_view key, std::string_view flag) const {
    std::vector<std::string> all = block_.texts(key);
    for (std::string& value : arguments_.values(flag)) all.push_back(std::move(value));
    return all;
  }

  int signal(const std::string& key) const { return exec::signal_named(text(key), where(key)); }

  exec::Masking masking() const {
    if (!arguments_.value("mask") && block_.setting("mask")->origin() == "default") return exec::Masking::kIfLog;
    return arguments_.is_set("mask", block_.is_true("mask")) ? exec::Masking::kOn : exec::Masking::kOff;
  }

  exec::OnExpiry on_expiry() const {
    const std::string action = text("on_expiry");
    if (action == "restart") return exec::OnExpiry::kRestart;
    if (action == "signal") return exec::OnExpiry::kSignal;
    if (action == "stop") return exec::OnExpiry::kStop;
    throw Error({.summary = "unknown action for an expiring lease",
                 .where = where("on_expiry"),
                 .detail = action,
                 .hint = "choose restart, signal or stop"});
  }

  std::chrono::nanoseconds stop_timeout() const {
    if (const auto timeout = formats::parse_duration(text("stop_timeout"))) return *timeout;
    throw Error({.summary = "-stop-timeout is not a duration", .hint = "write it like 30s or 1m30s"});
  }

 private:
  static std::string flag_of(const std::string& key) { return replace_all(key, "_", "-"); }

  const Arguments& arguments_;
  config::MergedBlock block_;
};

int run_program(const Arguments& arguments) {
  exec::MemoryFiles files;
  Session session(session_options(arguments));
  const config::MergedBlock block = *session.configuration().root().block("exec");
  const Options options(arguments, block);
  project::ExecValues values(session, {data_options(arguments), arguments.values("env-from"),
                                       arguments.values("export"), arguments.values("export-file")});

  exec::ExecRequest task{.argv = arguments.operands(),
                         .evaluate = [&](Reader& reader) { return values.evaluate(reader); },
                         .passed_credentials = options.list("pass_env", "pass-env"),
                         .masking = options.masking(),
                         .on_expiry = options.on_expiry(),
                         .reload_signal = options.signal("reload_signal"),
                         .stop_signal = options.signal("stop_signal"),
                         .stop_timeout = options.stop_timeout(),
                         .warn = [](const Diagnostic& warning) { report(warning); },
                         .forget_keys = [&] { session.forget_keys(); }};
  for (const std::string& id : options.list("pass_keys", "pass-key")) {
    task.passwords.emplace_back(id, session.keyring().password(id));
  }
  try {
    return exec::supervise(task, session.sources(), session.services(), files);
  } catch (const exec::NotStarted& failure) {
    report(failure);
    return failure.status();
  }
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

std::vector<Command> exec_commands() {
  return {
      {
          .name = "exec",
          .operands = {"-- PROGRAM [ARGUMENT...]", 1, Operands::kMany},
          .summary = "Run a program with secrets in its environment or in memory-only files",
          .description = R"(
Runs a program with the variables and files of the exec block and of the flags. It gets the signals
that inlay gets, and inlay ends with its status. Secrets in its output are hidden. Leases are renewed
while it runs and revoked at its end. The tokens and keys that inlay used are not handed on.)",
          .example = R"(
inlay exec -env-from prod.env.age -- ./server -port 8080
inlay exec -export 'PGPASSWORD=vault("secret/db", "password")' -- psql -h db
inlay exec -pass-key prod -- ansible-playbook site.yml)",
          .flags = with_session_flags({{"Flags", kExecFlags}, data_flags(), variable_flags()}),
          .run = run_program,
      },
      {
          .name = "ansible-client",
          .summary = "Print a key block's password, as a vault password client of Ansible",
          .description = R"(
Prints the password of a key block. A link to inlay named inlay-client runs this command, so Ansible
can call it. Exits 2 if no block has the id. The configuration is ./inlay.hcl, or INLAY_CONFIG.)",
          .example = R"(
ansible-playbook site.yml --vault-id prod@/usr/bin/inlay-client)",
          .flags = {{"Flags", kClientFlags}, config_flags(), variable_flags()},
          .run = answer_ansible,
      },
  };
}

}  // namespace inlay::cli
