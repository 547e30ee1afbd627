#include "cli/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "cli/markdown.h"
#include "cli/terminal.h"

namespace inlay::cli {
namespace {

std::string heading(std::string_view title) { return "\n" + styled(Stream::kOut, Style::kBold, title) + "\n"; }

struct HelpEntry {
  std::string term;
  std::string meaning;
  /// A heading that stands above this entry, if it opens a group.
  std::string_view title;
};

/// Two columns. A term that is too long for the first has a line to itself.
std::string definition_list(const std::vector<HelpEntry>& rows) {
  const size_t longest_term = page_width() * 3 / 10;
  size_t column = 0;
  for (const HelpEntry& row : rows) {
    if (row.term.size() <= longest_term) column = std::max(column, row.term.size());
  }
  const std::string margin(2 + column + 2, ' ');
  std::string text;
  for (const auto& [term, meaning, title] : rows) {
    if (!title.empty()) text += heading(title);
    std::string lines = wrapped(meaning, page_width(), margin);
    text += term.size() > column ? fmt::format("  {}\n{}", term, lines) : lines.replace(2, term.size(), term);
  }
  return text;
}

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
    for (const Flag& flag : group.all()) {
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

constexpr std::string_view kCommandsIntroduction = R"(# Commands

<!-- Made by `inlay help -markdown > docs/commands.md`. Edit the command table, not this page. -->

This page lists every command with its flags. `inlay COMMAND -help` prints the same for one command.
[The command line](command-line.md) explains how to write flags, and what the exit statuses and the JSON reports hold.
[Concepts](concepts.md) explains words such as source, reference, issue and lease.

In a usage line, a part in brackets may be left out, and a name that ends in `...` may be repeated. The groups of flags that
many commands take are listed once, under [Shared flags](#shared-flags).
)";

std::string flag_term(const Flag& flag) { return std::string(trim(fmt::format("-{} {}", flag.name, flag.value))); }

std::string flag_table(const FlagGroup& group) {
  std::vector<std::vector<std::string>> rows = {{"Flag", "Meaning"}};
  for (const Flag& flag : group.all())
    rows.push_back({markdown_code(flag_term(flag)), markdown_prose(flag_help(flag))});
  return markdown_table(rows);
}

/// Gives each group that several commands take, unless it is so short that repeating it is easier to read than a link.
std::vector<FlagGroup> shared_groups(std::span<const Command> commands) {
  constexpr size_t kMostRepeatedRows = 8;
  std::vector<FlagGroup> shared;
  std::map<const Flag*, size_t> uses;
  for (const Command& command : commands) {
    for (const FlagGroup& group : command.flags) {
      const size_t size = group.all().size();
      if (size > 1 && ++uses[group.all().data()] == std::max<size_t>(2, kMostRepeatedRows / size + 1))
        shared.push_back(group);
    }
  }
  std::ranges::sort(shared, {}, &FlagGroup::title);
  return shared;
}

std::string shared_heading(const FlagGroup& group) { return fmt::format("{} (shared flags)", group.title); }

std::string command_section(const Command& command, const std::vector<FlagGroup>& shared) {
  std::string text = fmt::format("\n### {}\n\n{}\n", command.name, markdown_code(usage_line(command)));
  for (const std::string_view paragraph : split(trim(command.description), "\n\n"))
    text += "\n" + markdown_prose(paragraph) + "\n";
  text += fmt::format("\n{0}sh\n{1}\n{0}\n", backticks_around(command.example, 3), trim(command.example));
  std::vector<std::string> links;
  for (const FlagGroup& group : command.flags) {
    const auto same = std::ranges::find(shared, group.all().data(), [](const auto& one) { return one.all().data(); });
    if (same != shared.end()) {
      links.push_back(markdown_link(markdown_prose(same->title), shared_heading(*same)));
      continue;
    }
    if (group.title != "Flags") text += fmt::format("\n**{}**\n", markdown_prose(group.title));
    text += "\n" + flag_table(group);
  }
  return links.empty() ? text : fmt::format("{}\nIt takes these shared flags: {}.\n", text, join(links, ", "));
}

struct Choice {
  std::string word;
  std::string help;
};

/// The words so far, each with a space after it, as a glob: `job plan *-secrets `.
using Typed = std::string;

struct Choices {
  /// Commands, and the values that a flag or an operand chooses among. No file is offered beside them.
  std::map<Typed, std::vector<Choice>> words;
  /// These are offered for a word that starts with a dash.
  std::map<Typed, std::vector<Choice>> flags;
};

/// `alternatives_in` gives nothing unless `usage` is like `text|json`.
std::vector<Choice> alternatives_in(std::string_view usage) {
  if (usage.find('|') == std::string_view::npos || usage != ascii_lower(usage)) return {};
  std::vector<Choice> choices;
  for (const std::string_view word : split(usage, "|")) choices.push_back({std::string(word), ""});
  return choices;
}

void add_name(Choices& all, const Command& command, const Typed& before) {
  const std::vector<std::string_view> words = split(command.name, " ");
  const Typed group = words.size() > 1 ? fmt::format("{}{} ", before, words.front()) : before;
  if (group != before && !all.words.contains(group))
    all.words[before].push_back({std::string(words.front()), fmt::format("Commands of {}", words.front())});
  all.words[group].push_back({std::string(words.back()), std::string(command.summary)});
}

Choices choices_of(std::span<const Command> commands) {
  Choices all;
  all.words[""].push_back({"help", "List the commands, or explain one"});
  for (const Command& command : commands) {
    add_name(all, command, "");
    add_name(all, command, "help ");
    all.words[fmt::format("{} ", command.name)] = alternatives_in(command.operands.usage);

    std::vector<Choice>& flags = all.flags[fmt::format("{} *", command.name)];
    flags.push_back({"-help", "Shows the flags and an example"});
    for (const FlagGroup& flag_group : command.flags) {
      for (const Flag& flag : flag_group.all()) {
        flags.push_back({fmt::format("-{}", flag.name), std::string(flag.help)});
        all.words[fmt::format("{} *-{} ", command.name, flag.name)] = alternatives_in(flag.value);
      }
    }
  }
  std::erase_if(all.words, [](const auto& entry) { return entry.second.empty(); });
  return all;
}

/// The arms of a `case` on the words so far. Each fills the array `choices`.
std::string case_arms(const Choices& all, std::string (*spell)(const Choice&)) {
  std::string arms;
  const auto add = [&](const Typed& typed, const std::vector<Choice>& choices, std::string_view guard) {
    const auto spelled =
        vector_of<std::string>(choices, [&](const Choice& choice) { return single_quoted(spell(choice)); });
    arms += fmt::format("    {}) {}choices=({}) ;;\n", replace_all(single_quoted(typed), "*", "'*'"), guard,
                        join(spelled, " "));
  };
  for (const auto& [typed, choices] : all.words) add(typed, choices, "");
  for (const auto& [typed, choices] : all.flags) add(typed, choices, "[[ $word == -* ]] && ");
  return arms;
}

std::string bash_script(const Choices& all) {
  return fmt::format(R"(_inlay() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[*]:1:COMP_CWORD-1}} choices=()
  case ${{before:+$before }} in
{}  esac
  [[ $word == --* ]] && choices=("${{choices[@]/#/-}}")
  mapfile -t COMPREPLY < <(compgen -W "${{choices[*]}}" -- "$word")
}}
complete -o default -F _inlay inlay
)",
                     case_arms(all, [](const Choice& choice) { return choice.word; }));
}

/// The script works both as a file of `fpath` and when it is sourced.
std::string zsh_script(const Choices& all) {
  const auto described = [](const Choice& choice) {
    return choice.help.empty() ? choice.word : choice.word + ":" + choice.help;
  };
  return fmt::format(R"(#compdef inlay
_inlay() {{
  local word=$words[CURRENT] before=${{(j: :)words[2,CURRENT-1]}}
  local -a choices
  case ${{before:+$before }} in
{}  esac
  [[ $word == --* ]] && choices=(-$^choices)
  if (( $#choices )); then _describe inlay choices; else _files; fi
}}
if [[ $funcstack[1] == _inlay ]]; then _inlay; else compdef _inlay inlay; fi
)",
                     case_arms(all, described));
}

std::string fish_script(const Choices& all) {
  std::string script = R"fish(function __inlay_after
    string match -q -- $argv[1] (string join '' -- (commandline -opc)[2..]' ' '')
end
function __inlay_flag -a typed name help
    complete -c inlay -n "__inlay_after '$typed'" -o $name -d $help
    complete -c inlay -n "__inlay_after '$typed'; and string match -q -- '--*' (commandline -ct)" -l $name -d $help
end
)fish";
  const auto quoted = [](std::string_view text) {
    return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
  };
  for (const auto& [typed, choices] : all.words) {
    for (const auto& [word, help] : choices)
      script += fmt::format("complete -c inlay -f -n '__inlay_after \"{}\"' -a {} -d {}\n", typed, word, quoted(help));
  }
  for (const auto& [typed, choices] : all.flags) {
    for (const auto& [word, help] : choices) {
      script += fmt::format("__inlay_flag '{}' {} {}\n", typed, word.substr(1), quoted(help));
    }
  }
  return script;
}

}  // namespace

std::string usage_line(const Command& command) {
  return std::string(trim(
      fmt::format("inlay {} {}{}", command.name, command.flags.empty() ? "" : "[flags] ", command.operands.usage)));
}

std::string flag_help(const Flag& flag) {
  return flag.alias.empty() ? std::string(flag.help) : fmt::format("{} (also -{})", flag.help, flag.alias);
}

std::string overview(std::span<const Command> commands, std::string_view group) {
  const std::string prefix = group.empty() ? "" : fmt::format("{} ", group);
  std::vector<HelpEntry> rows;
  std::string_view task;
  for (const Command& command : commands) {
    if (!command.name.starts_with(prefix)) continue;
    const bool opens_task = std::exchange(task, command.task) != command.task;
    rows.push_back({std::string(command.name), std::string(command.summary), opens_task ? task : ""});
  }
  return fmt::format(
      "{2}\n"
      "Usage: inlay {0}COMMAND [flags] [arguments]\n{1}\n"
      "Run 'inlay {0}COMMAND -help' for its flags and an example.\n",
      prefix, definition_list(rows), wrapped(fmt::format("inlay {}.", kPurpose), page_width()));
}

std::string help_page(const Command& command) {
  std::string page = fmt::format("Usage: {}\n", usage_line(command));
  for (const std::string_view paragraph : split(trim(command.description), "\n\n"))
    page += "\n" + wrapped(paragraph, page_width());
  page += heading("Example") + "  " + replace_all(trim(command.example), "\n", "\n  ") + "\n";
  for (const FlagGroup& group : command.flags) {
    const auto rows = vector_of<HelpEntry>(
        group.all(), [&](const Flag& flag) { return HelpEntry{flag_term(flag), flag_help(flag)}; });
    page += heading(group.title) + definition_list(rows);
  }
  return page;
}

std::string command_reference(std::span<const Command> commands) {
  const std::vector<FlagGroup> shared = shared_groups(commands);
  std::vector<std::vector<std::string>> index = {{"Task", "Command", "Use it to"}};
  std::string sections;
  std::string_view task;
  for (const Command& command : commands) {
    const bool opens_task = std::exchange(task, command.task) != command.task;
    index.push_back({opens_task ? markdown_prose(task) : "", markdown_link(markdown_code(command.name), command.name),
                     markdown_prose(command.summary)});
    if (opens_task) sections += fmt::format("\n## {}\n", markdown_prose(task));
    sections += command_section(command, shared);
  }
  sections += "\n## Shared flags\n";
  for (const FlagGroup& group : shared)
    sections += fmt::format("\n### {}\n\n{}", markdown_prose(shared_heading(group)), flag_table(group));
  return fmt::format("{}\n{}{}", kCommandsIntroduction, markdown_table(index), sections);
}

std::vector<ManPage> man_pages(std::span<const Command> commands) {
  std::vector<ManPage> pages = {index_page(commands)};
  for (const Command& command : commands) pages.push_back(command_page(command));
  return pages;
}

std::string completion_script(std::span<const Command> commands, std::string_view shell) {
  if (shell == "bash") return bash_script(choices_of(commands));
  if (shell == "zsh") return zsh_script(choices_of(commands));
  if (shell == "fish") return fish_script(choices_of(commands));
  throw Error({.summary = "unknown shell", .detail = std::string(shell), .hint = "choose bash, zsh or fish"});
}

}  // namespace inlay::cli
