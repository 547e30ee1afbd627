// The rows of the blocks of `inlay.hcl` that belong to no service. `blocks.cpp` reads those blocks.
#include <span>
#include <string_view>
#include <vector>

#include "config/reader.h"
#include "layers/schema.h"

namespace inlay::config {
namespace {

constexpr Row key_row(std::string_view path, Shape shape, std::string_view doc, std::string_view fallback = "") {
  return {.path = path, .shape = shape, .doc = doc, .fallback = fallback};
}

constexpr Row kKeyRows[] = {
    key_row("key", Shape::kLabelledBlock,
            "This block gives inlay a key for encrypted data. For ansible-vault, its label is the vault id. See "
            "docs/encrypted-files.md."),
    secret(key_row("key.*.password", Shape::kString,
                   "This password opens the ansible-vault data that has the block's id.")),
    key_row("key.*.password_file", Shape::kPath, "This file holds that password, or is a program that prints it."),
    secret(key_row("key.*.identity", Shape::kString, "This age identity opens age and SOPS data.")),
    key_row("key.*.identity_file", Shape::kPath, "This file holds such identities."),
};

constexpr Row kHostRows[] = {
    key_row("host", Shape::kLabelledBlock,
            "This block describes the host that its label names, so that inlay can choose its data and its files. See "
            "docs/data.md."),
    key_row("host.*.groups", Shape::kOneOrMore, "The host is in these groups. `-group` adds more."),
    key_row("host.*.env", Shape::kString, "The host is in this environment, such as `prod`. `-env` replaces it."),
    key_row("host.*.recipient", Shape::kString, "The host's bundles are encrypted to this age or SSH public key."),
    key_row("host.*.vars", Shape::kAny, "This map gives the host variables of its own."),
    key_row("host.*.grains", Shape::kAny, "This map gives the host's grains, for Salt's templates and top files."),

    key_row("data", Shape::kRepeatedBlock,
            "This block adds a layer to the data that templates see. A later block wins over an earlier one, and flags "
            "win over all blocks. See docs/data.md."),
    key_row("data.*.role", Shape::kPath,
            "The layer has the defaults and the variables of the Ansible role in this folder."),
    key_row("data.*.inventory", Shape::kPathList,
            "The layer has the hosts, groups and variables of these Ansible inventories."),
    key_row("data.*.playbook_dir", Shape::kPath,
            "The playbook is in this folder, with its `group_vars`, roles and files."),
    key_row("data.*.facts", Shape::kPath, "This folder is Ansible's fact cache."),
    key_row("data.*.file_roots", Shape::kPathList, "Salt's imports and `salt://` paths start from these folders."),
    key_row("data.*.pillar", Shape::kPath, "The layer is the Salt pillar in this folder or file."),
    key_row("data.*.saltenv", Shape::kString, "That pillar belongs to this Salt environment."),
    key_row("data.*.grains", Shape::kPath, "This YAML or JSON file holds Salt's grains."),
    key_row("data.*.paths", Shape::kPathList,
            "The layer has the values of these YAML, JSON or dotenv files, or of the files in these folders."),
    key_row("data.*.pipe", Shape::kString,
            "The layer's files go through these stages, such as `gpg | yaml`, in place of the usual ones."),
    key_row("data.*.values", Shape::kAny, "The layer has the values of this map."),
    key_row("data.*.hosts", Shape::kOneOrMore,
            "The block applies only to hosts whose name matches one of these globs."),
    key_row("data.*.groups", Shape::kOneOrMore,
            "The block applies only to hosts in a group that matches one of these globs."),
    key_row("data.*.env", Shape::kOneOrMore,
            "The block applies only to hosts whose environment matches one of these globs."),

    key_row("stage", Shape::kLabelledBlock,
            "This block makes a program into a stage, which a pipe can name by the block's label. See docs/pipes.md."),
    key_row("stage.*.command", Shape::kList,
            "This is the program with its arguments. It reads standard input and writes standard output."),
    Row{.path = "stage.*.timeout",
        .shape = Shape::kDuration,
        .preset = "5m",
        .doc = "The program is killed after this long, and the render fails."},
    Row{.path = "stage.*.sensitive",
        .shape = Shape::kBool,
        .preset = "false",
        .doc = "With true, the output is secret even if the input is not, as for a program that decrypts."},
};

constexpr Row kExecRows[] = {
    Row{.path = "exec",
        .shape = Shape::kBlock,
        .names = "data",
        .doc = "This block describes the program that `inlay exec` or `inlay watch` runs. See docs/exec.md."},
    key_row("exec.command", Shape::kList,
            "This is the program with its arguments, unless the command line gives one after `--`."),
    key_row("exec.env", Shape::kMap, "The program gets these environment variables."),
    key_row("exec.files", Shape::kMap,
            "Each value is put into a file in memory, and the variable of that name holds the file's path."),
    key_row("exec.env_from", Shape::kPathList,
            "The program gets each variable of these dotenv, YAML or JSON files, which may be encrypted."),
    key_row("exec.pass_keys", Shape::kOneOrMore, "Ansible gets the ansible-vault passwords that have these ids."),
    key_row("exec.pass_env", Shape::kOneOrMore,
            "The program gets those of inlay's own credentials, such as `VAULT_TOKEN`, whose names match these globs."),
    key_row(
        "exec.inherit_env", Shape::kOneOrMore,
        "The program inherits the variables of inlay's environment that match these globs. With `[]` it inherits none.",
        "*"),
    key_row("exec.drop_env", Shape::kOneOrMore,
            "The program does not inherit the variables that match these globs, whatever `inherit_env` says."),
    key_row("exec.stdout", Shape::kPath,
            "The program's standard output is appended to this file. A new file gets mode 0600."),
    key_row("exec.stderr", Shape::kPath,
            "The program's standard error is appended to this file. A new file gets mode 0600."),
    Row{.path = "exec.mask",
        .shape = Shape::kBool,
        .preset = "true",
        .doc =
            "inlay hides secrets in the program's output unless this is false. Setting it to true declares the output "
            "a log, so that altering it is never an error."},
    key_row("exec.on_change", Shape::kString,
            "This says what happens to the program when a value changes: `none`, `restart` or `signal`. The default is "
            "`none` under `exec`, and `restart` under `watch`."),
    key_row("exec.splay", Shape::kDuration,
            "inlay waits a random time, up to this long, before each restart or signal.", "0s"),
    key_row("exec.signal_group", Shape::kBool,
            "With true, signals also reach the program's children, as a program that runs through `sh -c` needs."),
    key_row("exec.keep_leases", Shape::kBool, "With true, inlay does not revoke the leases when the program ends."),
    Row{.path = "exec.on_expiry",
        .shape = Shape::kString,
        .preset = "stop",
        .doc = "This says what happens to the program when a lease is about to end, if `on_change` is `none`: `stop`, "
               "`restart` or `signal`."},
    Row{.path = "exec.reload_signal",
        .shape = Shape::kString,
        .preset = "SIGHUP",
        .doc = "The program gets this signal when `on_change` or `on_expiry` is `signal`."},
    Row{.path = "exec.stop_signal",
        .shape = Shape::kString,
        .preset = "SIGTERM",
        .doc = "inlay asks the program to end with this signal. Unless it is set, `watch` passes on the signal that "
               "stops inlay itself."},
    Row{.path = "exec.stop_timeout",
        .shape = Shape::kDuration,
        .preset = "30s",
        .doc = "The program is killed if it has not ended this long after `stop_signal`."},
};

constexpr Row kEnvTemplateRows[] = {
    key_row("exec.env_template", Shape::kLabelledBlock,
            "This block sets the environment variable that its label names to the result of a Go template. See "
            "docs/go-templates.md."),
    key_row("exec.env_template.*.source", Shape::kPath, "This file holds the template."),
    key_row("exec.env_template.*.content", Shape::kString, "This is the template itself, in place of `source`."),
    key_row("exec.env_template.*.left_delimiter", Shape::kString, "The template's actions start with this text.", "{{"),
    key_row("exec.env_template.*.right_delimiter", Shape::kString, "The template's actions end with this text.", "}}"),
    key_row("exec.env_template.*.deny_functions", Shape::kOneOrMore,
            "The template may not name the functions that match these globs."),
    key_row("exec.env_template.*.sandbox", Shape::kPath,
            "The template's function `file` may read only below this folder."),
    key_row("exec.env_template.*.strict_keys", Shape::kBool,
            "With true, a key that a map lacks is an error even under `if`."),
};

constexpr Row kFileRows[] = {
    Row{.path = "file",
        .shape = Shape::kLabelledBlock,
        .names = "each host data",
        .doc = "This block describes a file that `apply`, `watch` and bundles put on a host. Its label is the "
               "destination, unless it has a `path`. See docs/files.md."},
    key_row("file.*.path", Shape::kString,
            "The file is written here. A path that ends in `/` gets the name of the source."),
    key_row("file.*.source", Shape::kPath,
            "The content comes from this template or file. A folder gives one managed file for each file below it."),
    key_row("file.*.content", Shape::kString, "This is the content itself, in place of `source`."),
    key_row("file.*.pipe", Shape::kString,
            "The source goes through these stages, such as `gpg | jinja`, in place of those that its name calls for. "
            "`raw` copies it as it is."),
    key_row("file.*.left_delimiter", Shape::kString, "The actions of a Go template start with this text.", "{{"),
    key_row("file.*.right_delimiter", Shape::kString, "The actions of a Go template end with this text.", "}}"),
    key_row("file.*.deny_functions", Shape::kOneOrMore,
            "A Go template may not name the functions that match these globs."),
    key_row("file.*.sandbox", Shape::kPath, "A Go template's function `file` may read only below this folder."),
    key_row("file.*.strict_keys", Shape::kBool,
            "With true, a key that a map lacks is an error in a Go template, even under `if`."),
    key_row("file.*.vars", Shape::kOpenBlock, "The template gets these variables, which win over all other data."),
    key_row("file.*.for_each", Shape::kAny,
            "The block makes one file for each item of this map or list, and sees it as `each.key` and `each.value`."),
    key_row("file.*.hosts", Shape::kOneOrMore, "The file is only for hosts whose name matches one of these globs."),
    key_row("file.*.groups", Shape::kOneOrMore,
            "The file is only for hosts in a group that matches one of these globs."),
    key_row("file.*.env", Shape::kOneOrMore,
            "The file is only for hosts whose environment matches one of these globs."),
    key_row("file.*.mode", Shape::kAny,
            "The file gets this octal mode, such as `\"0640\"`. Without it, a file keeps its mode, and a new one gets "
            "0600 if it holds a secret and 0644 if not, or 0700 and 0755 if its source is executable."),
    key_row("file.*.owner", Shape::kString,
            "The file belongs to the user with this name or number. Without it, a file keeps its owner."),
    key_row("file.*.group", Shape::kString,
            "The file belongs to the group with this name or number. Without it, a file keeps its group."),
    key_row("file.*.folder_mode", Shape::kAny, "The file's folder gets this mode, if inlay has to make it.", "0755"),
    key_row("file.*.folder_owner", Shape::kString, "The file's folder gets this owner, if inlay has to make it."),
    key_row("file.*.folder_group", Shape::kString, "The file's folder gets this group, if inlay has to make it."),
    key_row("file.*.make_folders", Shape::kBool,
            "With false, a missing folder is an error, and inlay does not make it.", "true"),
    key_row("file.*.validate", Shape::kList,
            "This command must accept the new content before the file is replaced. `%s` stands for the path of that "
            "content."),
    key_row("file.*.on_change", Shape::kList,
            "This command runs after the file's content, mode or owner has changed, or after the file was pruned."),
    key_row("file.*.mend", Shape::kBool,
            "With true, `watch` restores the file at once when something else changes or removes it."),
    key_row("file.*.gather", Shape::kDuration,
            "Under `watch`, this replaces the `gather` of the `watch` block for this file."),
    key_row("file.*.gather_max", Shape::kDuration,
            "Under `watch`, this replaces the `gather_max` of the `watch` block for this file."),
    key_row("file.*.timeout", Shape::kDuration, "`validate` and `on_change` may each run for this long.", "5m"),
    key_row("file.*.command_env", Shape::kMap,
            "`validate` and `on_change` get these environment variables, which may hold secrets."),
    key_row("file.*.inherit_env", Shape::kOneOrMore,
            "Those commands inherit the variables of inlay's environment that match these globs.", "*"),
    key_row("file.*.drop_env", Shape::kOneOrMore,
            "Those commands do not inherit the variables that match these globs, whatever `inherit_env` says."),
    key_row("file.*.backup", Shape::kBool,
            "With true, inlay keeps each old content in a file with the time in its name. It never removes those, and "
            "they hold the old secrets."),
    key_row("file.*.backup_suffix", Shape::kString,
            "inlay keeps just the last old content, under the file's name with this ending, such as `.bak`."),
    key_row("file.*.in_place", Shape::kBool,
            "With true, inlay overwrites the file instead of replacing it. A bind-mounted file needs that, but it is "
            "not atomic."),
};

constexpr Row kJobsRows[] = {
    key_row("jobs", Shape::kLabelledBlock,
            "This block gives options to the job files that match its label, which is a glob. Flags win over it. See "
            "docs/job-repositories.md."),
    key_row("jobs.*.namespace", Shape::kString, "The jobs run in this namespace, unless they name their own."),
    key_row("jobs.*.region", Shape::kString, "The jobs run in this region, unless they name their own."),
    key_row("jobs.*.secrets", Shape::kString,
            "This says how secrets reach the jobs' tasks: `variables`, `cluster` or `inline`. The default is "
            "`variables`, or `cluster` for a job that already runs that way."),
    key_row("jobs.*.var_files", Shape::kPathList, "The jobs' variables get their values from these files."),
    key_row("jobs.*.vars", Shape::kOpenBlock,
            "The jobs' variables get these values, which win over `var_files`. They cannot come from a source."),
    key_row("jobs.*.sensitive_vars", Shape::kOneOrMore, "The variables with these names are secret."),
    key_row("jobs.*.allow_exposed", Shape::kOneOrMore,
            "The tasks with these names may have secrets in their `config`, or in files outside `secrets/`."),
};

// The defaults are not presets, which would show a watch block in every configuration.
constexpr Row kWatchRows[] = {
    key_row("watch", Shape::kBlock,
            "This block sets how `inlay watch` follows changes, and how it runs as a service. See docs/watch.md."),
    key_row("watch.gather", Shape::kDuration,
            "inlay renders once changes have paused for this long. With `0s` it renders at once.", "250ms"),
    key_row("watch.gather_max", Shape::kDuration,
            "inlay renders after this long even if changes go on. The default is four times `gather`."),
    key_row("watch.poll", Shape::kDuration,
            "inlay reads this often from sources that cannot tell it of a change, such as Vault.", "30s"),
    key_row("watch.max_queries", Shape::kInteger,
            "inlay keeps at most this many blocking queries open to one server, and polls for the rest.", "32"),
    key_row("watch.listen", Shape::kString,
            "inlay serves `/health`, `/ready` and `/metrics` at this `IP:PORT`. A port alone is on 127.0.0.1."),
    key_row("watch.log_format", Shape::kString, "The log is written as `text` or as `json`.", "text"),
    key_row("watch.leases_on_exit", Shape::kString,
            "With `keep`, leased credentials stay valid when inlay stops. With `revoke`, it revokes them.", "keep"),
    key_row("watch.reload_signal", Shape::kString,
            "This signal makes inlay load its configuration again. With `\"\"`, no signal does.", "SIGHUP"),
    key_row("watch.stop_signal", Shape::kString, "This signal stops inlay, as SIGINT and SIGTERM do."),
    key_row("watch.pid_file", Shape::kPath, "This file holds inlay's process id while it runs."),
    key_row("watch.exit_on_failure", Shape::kDuration,
            "inlay exits with 1 once a problem has lasted this long. Without it, inlay keeps trying."),
};

}  // namespace

const Key& inlay_schema() {
  static const std::vector<Row> of_services = service_rows();
  static const std::span<const Row> tables[] = {of_services,      kKeyRows,  kHostRows, kExecRows,
                                                kEnvTemplateRows, kFileRows, kJobsRows, kWatchRows};
  static const Key schema = make_schema(tables);
  return schema;
}

}  // namespace inlay::config
