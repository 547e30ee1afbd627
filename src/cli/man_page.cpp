#include "cli/man_page.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "cli/help.h"

namespace inlay::cli {
namespace {

/// Text in which nothing is a request, and dashes and quotes can be copied into a shell.
std::string escaped(std::string_view text) {
  std::string roff(trim(text));
  for (const auto& [from, to] :
       {std::pair{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n.", "\n\\&."}}) {
    roff = replace_all(roff, from, to);
  }
  return roff.starts_with('.') ? "\\&" + roff : roff;
}

constexpr std::string_view kConventions = R"(.SH EXIT STATUS
0 on success, and 1 for an error.
With \-detailed\-exitcode, a plan gives 2 when there is something to do.
.BR inlay\-job\-plan (1)
and
.BR inlay\-job\-run (1)
keep Nomad's statuses, and
.BR inlay\-exec (1)
gives its program's.
.SH ENVIRONMENT
.TP
.B INLAY_CONFIG
The configuration file or folder, when there is no \-config.
.TP
.B INLAY_TRACE
With the value 1, prints each round of reading and each request on standard error.
.TP
.B NO_COLOR
Turns colours off.
.PP
The variables of vault, consul, nomad, kubectl, ansible\-vault, sops and gpg, such as VAULT_ADDR, work as they do there.
.BR inlay\-doctor (1)
says what inlay makes of them.
.SH FILES
.TP
.I ./inlay.hcl
The configuration, unless another is named.
.TP
.I ~/.local/state/inlay
What inlay remembers of managed files, unless there is \-state or XDG_STATE_HOME.
)";

std::string page_name(const Command& command) { return "inlay-" + replace_all(command.name, " ", "-"); }

std::string opening(std::string_view name, std::string_view summary, std::string_view usage) {
  return fmt::format(".TH {} 1 \"\" inlay\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}\n", ascii_upper(name),
                     escaped(name), escaped(summary), escaped(usage));
}

ManPage command_page(const Command& command) {
  std::string roff = opening(page_name(command), command.summary, usage_line(command));
  roff += ".SH DESCRIPTION\n" + replace_all(escaped(command.description), "\n\n", "\n.PP\n") + "\n";
  for (const FlagGroup& group : command.flags) {
    roff += ".SH " + ascii_upper(group.title) + "\n";
    for (const Flag& flag : group.flags) {
      roff += fmt::format(".TP\n\\fB\\-{}\\fR \\fI{}\\fR\n{}\n", escaped(flag.name), escaped(flag.value),
                          escaped(flag_help(flag)));
    }
  }
  roff += ".SH EXAMPLE\n.EX\n" + escaped(command.example) + "\n.EE\n.SH SEE ALSO\n.BR inlay (1)\n";
  return {page_name(command) + ".1", roff};
}

ManPage index_page(std::span<const Command> commands) {
  std::string roff = opening("inlay", kPurpose, "inlay COMMAND [flags] [arguments]");
  roff +=
      ".SH DESCRIPTION\nA flag takes one dash or two, and = or a space before its value. It may stand before or after "
      "the arguments.\nResults go to standard output, and all else to standard error.\n.SH COMMANDS\n";
  for (const Command& command : commands) {
    roff += fmt::format(".TP\n.BR {} (1)\n{}\n", escaped(page_name(command)), escaped(command.summary));
  }
  return {"inlay.1", roff.append(kConventions)};
}

}  // namespace

std::vector<ManPage> man_pages(std::span<const Command> commands) {
  std::vector<ManPage> pages = {index_page(commands)};
  for (const Command& command : commands) pages.push_back(command_page(command));
  return pages;
}

}  // namespace inlay::cli
