#include "base/file.h"
#include "base/staged_file.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "value/text.h"

namespace inlay::cli {
namespace {

constexpr Flag kRenderFlags[] = {
    {"out", "PATH", "Writes to this file, whole or not at all"},
    {"mode", "MODE",
     "The mode of that file, such as 0640 (default: the one that it has, or 0600 for a new file with a secret)"},
    {"redact", "", "Prints (sensitive) in place of each secret"},
};

int render_command(const Arguments& arguments) {
  const std::string& path = arguments.operands().front();
  const std::string out = arguments.value("out").value_or("-");
  const std::optional<mode_t> mode = mode_of_flag(arguments.value("mode"));
  if (mode && out == "-") throw Error({.summary = "-mode is for the file that -out names", .hint = "add -out PATH"});
  Session session(session_options(arguments));
  Templating templating(session, data_options(arguments));
  SourceReading run(session);
  const Value result = run.settle([&](Reader& reader) { return templating.render_file(path, reader); }).value;

  const bool is_redacted = arguments.is_set("redact");
  const Value shown = is_redacted ? redacted(result) : result;
  if (out != "-") {
    if (shown.has_secret()) refuse_secret_in_public_file(out, mode);
    write_file(out, shown.as_text(), {.new_file_mode = shown.has_secret() ? 0600U : 0666U, .mode = mode});
  } else {
    print(Stream::kOut, shown.as_text());
  }
  if (!is_redacted) run.keep();
  return 0;
}

}  // namespace

std::vector<Command> render_commands() {
  return {{
      .name = "render",
      .operands = {"FILE", 1, 1,
                   "render one file at a time; give variables with -data FILE, and the result's path with -out"},
      .summary = "Send a template or an encrypted file through a pipe",
      .description =
          "Renders a file and prints the result, secrets included. Give - to read standard input.\n\nThe file goes "
          "through a pipe, which is a list of stages. -pipe names them. Without it, a first line such as #!gpg|jinja "
          "does, and otherwise the endings of the file's name do, the last one first. So .j2 means jinja, .tpl and "
          ".tftpl mean hcl, .ctmpl means consul-template, which runs a Go template, and .j2.gpg means 'gpg | "
          "jinja'.\n\nThe stages hcl, jinja, salt-jinja, consul-template, base64, to-base64, "
          "raw and those of stage blocks work on text. The stages yaml, json and dotenv turn text into data. The "
          "stages gpg, age, ansible-vault, sops and decrypt work on either.",
      .example = R"(
inlay render app.conf.tftpl -var port=8080 -out app.conf
inlay render roles/solr/templates/realm.j2 -role roles/solr -env prod -vault-password-file pw
inlay render foo.conf.gpg -pipe 'gpg | jinja' -pillar pillar -host web1 -env prod)",
      .flags = with_session_flags({{"Flags", kRenderFlags}, pipe_flags(), data_flags(), variable_flags()}),
      .run = render_command,
  }};
}

}  // namespace inlay::cli
