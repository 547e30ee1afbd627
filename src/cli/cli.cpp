#include "cli/cli.h"

#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "cli/help.h"
#include "formats/go/literals.h"

namespace inlay::cli {
namespace {

/// `-`, `-7` and `-pow(2, 3)` are operands.
bool looks_like_flag(std::string_view word) {
  const size_t dashes = word.find_first_not_of('-');
  const bool is_call = word.find('(') < word.find('=');
  return (dashes == 1 || dashes == 2) && is_letter(word[dashes]) && !is_call;
}

constexpr Literal kSeeHelp = "add -help for the command's flags and an example";

/// A flag of sops or Ansible, and what does its work in one of inlay's commands.
struct FlagCounterpart {
  std::string_view command;
  std::string_view theirs;
  std::string_view ours;
};

constexpr FlagCounterpart kFlagCounterparts[] = {
    {"secret encrypt", "i", "-in-place"},
    {"secret decrypt", "extract", "inlay secret get"},
    {"secret decrypt", "output-type", "inlay secret get -json"},
    {"render", "e", "-var"},
    {"render", "extra-vars", "-var"},
};

const Flag& find_flag(const Command& command, std::string_view name) {
  Suggester suggester(name);
  for (const FlagGroup& group : command.flags) {
    for (const Flag& flag : group.all()) {
      if (flag.name == name || flag.alias == name) return flag;
      suggester.consider(flag.name);
    }
  }
  std::string meant = suggester.best().empty() ? "" : "-" + suggester.best();
  for (const FlagCounterpart& row : kFlagCounterparts) {
    if (row.command == command.name && row.theirs == name) meant = row.ours;
  }
  throw Error({.summary = "unknown flag",
               .detail = fmt::format("inlay {} has no flag -{}", command.name, name),
               .suggestion = std::move(meant),
               .hint = command.operands.usage.starts_with("[--")
                           ? Literal("put -- before the program and its own flags")
                           : kSeeHelp});
}

/// A switch takes Go's spellings, since Nomad's flags take them.
std::string switch_value(const Flag& flag, std::string_view written) {
  if (const std::optional<bool> is_on = formats::parse_go_bool(written)) return *is_on ? "true" : "false";
  throw Error({.summary = "a switch takes only true or false",
               .detail = fmt::format("-{}", flag.name),
               .hint = "give it alone to turn it on, or with =false to turn it off"});
}

void check_operand_count(const Command& command, size_t count, Literal hint_for_surplus) {
  if (count >= command.operands.least && count <= command.operands.most) return;
  // An extra operand is not quoted: it may be the secret half of a mistyped flag.
  throw Error(
      {.summary = count < command.operands.least ? Literal("an argument is missing") : "too many arguments",
       .detail = "usage: " + usage_line(command),
       .hint = count < command.operands.least || hint_for_surplus.view().empty() ? kSeeHelp : hint_for_surplus});
}

}  // namespace

bool Arguments::is_set(std::string_view flag, bool otherwise) const {
  const auto last = value(flag);
  return last ? *last == "true" : otherwise;
}

std::optional<std::string> Arguments::value(std::string_view flag) const {
  std::vector<std::string> all = values(flag);
  if (all.empty()) return std::nullopt;
  return std::move(all.back());
}

std::optional<int64_t> Arguments::count(std::string_view flag) const {
  const auto text = value(flag);
  if (!text) return std::nullopt;
  if (const auto number = number_from<int64_t>(*text); number >= 0) return number;
  throw Error({.summary = "a flag needs a whole number from 0 up",
               .detail = fmt::format("-{}", flag),
               .hint = "write it in digits alone"});
}

std::vector<std::string> Arguments::values(std::string_view flag) const {
  std::vector<std::string> found;
  for (const Given& given : given_) {
    if (given.flag == flag) found.push_back(given.value);
  }
  return found;
}

std::optional<Arguments> parse_arguments(const Command& command, std::span<const std::string_view> words) {
  std::vector<Arguments::Given> given;
  std::vector<std::string> operands;
  Literal hint_for_surplus = command.operands.hint_for_surplus;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--" || (command.operands.end_the_flags && !looks_like_flag(*word))) {
      operands.insert(operands.end(), *word == "--" ? word + 1 : word, words.end());
      break;
    }
    if (!looks_like_flag(*word)) {
      operands.emplace_back(*word);
      continue;
    }
    const std::string_view spelled = trim_start(*word, "-");
    const std::string_view name = spelled.substr(0, spelled.find('='));
    if (name == "help" || name == "h") return std::nullopt;

    const Flag& flag = find_flag(command, name);
    const bool attached = name.size() < spelled.size();
    if (flag.value.empty()) {
      given.push_back({flag.name, attached ? switch_value(flag, spelled.substr(name.size() + 1)) : "true"});
      if (word + 1 != words.end() && (word[1] == "true" || word[1] == "false"))
        hint_for_surplus = "a switch takes its value after =, as in -json=false";
    } else if (attached) {
      given.push_back({flag.name, std::string(spelled.substr(name.size() + 1))});
    } else if (++word != words.end()) {
      given.push_back({flag.name, std::string(*word)});
    } else {
      throw Error({.summary = "a flag lacks its value",
                   .detail = fmt::format("-{} takes {}", flag.name, flag.value),
                   .hint = "put the value after it, with a space or ="});
    }
  }
  check_operand_count(command, operands.size(), hint_for_surplus);
  return Arguments(std::move(given), std::move(operands));
}

}  // namespace inlay::cli
