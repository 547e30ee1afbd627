#include "cli/completion.h"

#include <map>

#include "base/error.h"
#include "base/strings.h"

namespace inlay::cli {
namespace {

struct Choice {
  std::string word;
  std::string help;
};

/// What may follow each start of a command line: "" and "job" lead to commands, "job plan" to flags.
struct Choices {
  std::map<std::string, std::vector<Choice>> commands;
  std::map<std::string, std::vector<Choice>> flags;
};

Choices choices_of(std::span<const Command> commands) {
  Choices all;
  for (const Command& command : commands) {
    const std::vector<std::string_view> words = split(command.name, " ");
    const std::string group(words.size() > 1 ? words.front() : "");
    if (!group.empty() && !all.commands.contains(group)) all.commands[""].push_back({group, "Commands of " + group});
    all.commands[group].push_back({std::string(words.back()), std::string(command.summary)});

    std::vector<Choice>& flags = all.flags[std::string(command.name)];
    flags.push_back({"-help", "Shows the flags and an example"});
    for (const FlagGroup& flag_group : command.flags) {
      for (const Flag& flag : flag_group.flags)
        flags.push_back({fmt::format("-{}", flag.name), std::string(flag.help)});
    }
  }
  return all;
}

std::string single_quoted(std::string_view text) { return "'" + replace_all(text, "'", R"('\'')") + "'"; }

/// The arms of a `case` on the words so far, each with a space after it. Each fills the array `choices`.
std::string case_arms(const Choices& all, std::string (*spell)(const Choice&)) {
  std::string arms;
  const auto add = [&](const std::string& pattern, const std::vector<Choice>& choices, std::string_view guard) {
    std::vector<std::string> spelled;
    spelled.reserve(choices.size());
    for (const Choice& choice : choices) spelled.push_back(single_quoted(spell(choice)));
    arms += fmt::format("    {}) {}choices=({}) ;;\n", pattern, guard, join(spelled, " "));
  };
  for (const auto& [group, choices] : all.commands) add(single_quoted(group.empty() ? "" : group + " "), choices, "");
  for (const auto& [name, choices] : all.flags) add(single_quoted(name + " ") + "*", choices, "[[ $word == -* ]] && ");
  return arms;
}

std::string bash_script(const Choices& all) {
  return fmt::format(R"(_inlay() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[*]:1:COMP_CWORD-1}} choices=()
  case ${{before:+$before }} in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "${{choices[*]}}" -- "$word")
}}
complete -o default -F _inlay inlay
)",
                     case_arms(all, [](const Choice& choice) { return choice.word; }));
}

std::string zsh_script(const Choices& all) {
  return fmt::format(R"(#compdef inlay
local word=$words[CURRENT] before=${{(j: :)words[2,CURRENT-1]}}
local -a choices
  case ${{before:+$before }} in
{}  esac
if (( $#choices )); then _describe inlay choices; else _files; fi
)",
                     case_arms(all, [](const Choice& choice) { return choice.word + ":" + choice.help; }));
}

std::string fish_script(const Choices& all) {
  std::string script = R"(function __inlay_after
    string match -q -- $argv[1] (string join '' (commandline -opc)[2..]' ' '')
end
)";
  const auto quoted = [](std::string_view text) {
    return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
  };
  for (const auto& [group, choices] : all.commands) {
    for (const auto& [word, help] : choices) {
      script += fmt::format("complete -c inlay -f -n '__inlay_after \"{}{}\"' -a {} -d {}\n", group,
                            group.empty() ? "" : " ", word, quoted(help));
    }
  }
  for (const auto& [name, choices] : all.flags) {
    for (const auto& [word, help] : choices) {
      script += fmt::format("complete -c inlay -n '__inlay_after \"{} *\"' -o {} -d {}\n", name, word.substr(1),
                            quoted(help));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(std::span<const Command> commands, std::string_view shell) {
  if (shell == "bash") return bash_script(choices_of(commands));
  if (shell == "zsh") return zsh_script(choices_of(commands));
  if (shell == "fish") return fish_script(choices_of(commands));
  throw Error({.summary = "unknown shell", .detail = std::string(shell), .hint = "choose bash, zsh or fish"});
}

}  // namespace inlay::cli
