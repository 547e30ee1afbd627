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

/// The words so far, each with a space after it, as a glob: `job plan *-secrets `.
using Typed = std::string;

struct Choices {
  /// Commands, and the values that a flag or an operand chooses among. No file is offered beside them.
  std::map<Typed, std::vector<Choice>> words;
  /// Offered for a word that starts with a dash.
  std::map<Typed, std::vector<Choice>> flags;
};

/// Nothing unless `usage` is like `text|json`.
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
      for (const Flag& flag : flag_group.flags) {
        flags.push_back({fmt::format("-{}", flag.name), std::string(flag.help)});
        all.words[fmt::format("{} *-{} ", command.name, flag.name)] = alternatives_in(flag.value);
      }
    }
  }
  std::erase_if(all.words, [](const auto& entry) { return entry.second.empty(); });
  return all;
}

std::string single_quoted(std::string_view text) { return "'" + replace_all(text, "'", R"('\'')") + "'"; }

/// The arms of a `case` on the words so far. Each fills the array `choices`.
std::string case_arms(const Choices& all, std::string (*spell)(const Choice&)) {
  std::string arms;
  const auto add = [&](const Typed& typed, const std::vector<Choice>& choices, std::string_view guard) {
    std::vector<std::string> spelled;
    spelled.reserve(choices.size());
    for (const Choice& choice : choices) spelled.push_back(single_quoted(spell(choice)));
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

/// It works both as a file of `fpath` and when it is sourced.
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

std::string completion_script(std::span<const Command> commands, std::string_view shell) {
  if (shell == "bash") return bash_script(choices_of(commands));
  if (shell == "zsh") return zsh_script(choices_of(commands));
  if (shell == "fish") return fish_script(choices_of(commands));
  throw Error({.summary = "unknown shell", .detail = std::string(shell), .hint = "choose bash, zsh or fish"});
}

}  // namespace inlay::cli
