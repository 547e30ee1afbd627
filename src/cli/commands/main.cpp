#include <sys/prctl.h>

#include <algorithm>
#include <new>

#include "base/strings.h"
#include "base/suggest.h"
#include "base/trace.h"
#include "cli/commands/commands.h"
#include "cli/help.h"
#include "cli/terminal.h"

namespace inlay::cli {
namespace {

using Words = std::span<const std::string_view>;

bool is_flag(std::string_view word, std::string_view name) {
  return word.starts_with('-') && trim_start(word, "-") == name;
}

bool asks_for_help(std::string_view word) { return word == "help" || is_flag(word, "help") || is_flag(word, "h"); }

int run(const Command& command, Words words) {
  try {
    const std::optional<Arguments> arguments = parse_arguments(command, words);
    if (arguments) return command.run(*arguments);
    print(Stream::kOut, help_page(command));
    return 0;
  } catch (const Error& error) {
    report(error);
  } catch (const std::bad_alloc&) {
    report({.summary = "out of memory", .hint = "give inlay more memory, or less input"});
  } catch (const std::exception&) {
    // A library's own message may quote a secret.
    report({.summary = "internal error", .hint = "this is a fault in inlay: please report the command that caused it"});
  }
  return command.error_status;
}

/// The commands of sops, ansible-vault, Vault and Nomad that inlay has under another name.
constexpr std::pair<std::string_view, std::string_view> kCounterparts[] = {
    {"view", "secret decrypt"},         {"create", "secret edit"},  {"encrypt_string", "secret encrypt"},
    {"updatekeys", "secret rekey"},     {"rotate", "secret rekey"}, {"exec-env", "exec -env-from"},
    {"exec-file", "exec -export-file"}, {"vault", "vault-agent"},   {"validate", "job check"}};

/// Suggests the command that the user meant by `typed`, which follows `group` unless that is empty. A subcommand that
/// is typed alone, such as `encrypt`, gives its full name.
std::string command_meant(const std::vector<Command>& commands, std::string_view group, std::string_view typed) {
  for (const auto& [theirs, ours] : kCounterparts) {
    if (typed == theirs &&
        (group.empty() || ours.starts_with(group) || (group == "secret" && ours.starts_with("exec"))))
      return std::string(ours);
  }
  Suggester suggester(typed);
  for (const Command& command : commands) {
    const std::vector<std::string_view> name = split(command.name, " ");
    if (group.empty() && name.back() == typed) return std::string(command.name);
    if (group.empty()) suggester.consider(name.front());
    if (name.front() == group) suggester.consider(name.back());
  }
  return group.empty() || suggester.best().empty() ? suggester.best() : fmt::format("{} {}", group, suggester.best());
}

int refuse_command(const std::vector<Command>& commands, std::string_view group, std::string_view typed) {
  constexpr Literal kSeeList = "run 'inlay help' for the list of commands";
  if (typed.starts_with('-')) {
    report({.summary = "flags go after the command", .hint = kSeeList});
    return 1;
  }
  report({.summary = "unknown command",
          .detail = fmt::format("inlay has no command \"{}\"", trim(fmt::format("{} {}", group, typed))),
          .suggestion = command_meant(commands, group, typed),
          .hint = group == "job"
                      ? Literal("'inlay help job' lists the job commands of inlay; for all else, use 'nomad job'")
                      : kSeeList});
  return 1;
}

void print_trace(std::string_view line) {
  try {
    print(Stream::kErr, "trace: " + printable(replace_all(line, "\n", " ")) + "\n");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a closed trace must not stop the work
  }
}

int dispatch(std::vector<std::string_view> words) {
  const std::vector<Command> commands = all_commands();
  if (!words.empty() && (is_flag(words.front(), "version") || (words.size() == 1 && words.front() == "-v")))
    words.front() = "version";
  if (!words.empty() && asks_for_help(words.front())) {
    if (words.size() == 2 && is_flag(words.back(), "markdown")) {
      print(Stream::kOut, command_reference(commands));
      return 0;
    }
    words.erase(words.begin());
    words.emplace_back("-help");
  }

  std::string_view group;
  for (const Command& command : commands) {
    const std::vector<std::string_view> name = split(command.name, " ");
    const auto matched = static_cast<size_t>(std::ranges::mismatch(name, words).in1 - name.begin());
    if (matched == name.size()) return run(command, Words(words).subspan(matched));
    if (matched > 0) group = name.front();
  }

  const size_t next = group.empty() ? 0 : 1;
  if (words.size() > next && !asks_for_help(words[next])) {
    return refuse_command(commands, group, words[next]);
  }
  const bool asked = words.size() > next;
  print(asked ? Stream::kOut : Stream::kErr, overview(commands, group));
  return asked ? 0 : 1;
}

}  // namespace
}  // namespace inlay::cli

int main(int argc, char** argv) {
  // No core dump, wherever the system sends them, and no debugger. Unlike a limit, it is not handed on to programs.
  ::prctl(PR_SET_DUMPABLE, 0L);
  if (inlay::environment("INLAY_TRACE") == "1") inlay::trace_output = inlay::cli::print_trace;
  try {
    std::vector<std::string_view> words(argv + 1, argv + argc);
    // Where the caller expects another program and adds no word of ours, the link's name stands for the command.
    const std::string_view link = inlay::split(argv[0], "/").back();
    if (link == "inlay-client") words.insert(words.begin(), "ansible-client");
    if (link == "consul-template" || link == "envconsul") words.insert(words.begin(), link);
    return inlay::cli::dispatch(std::move(words));
  } catch (const inlay::Error&) {
    return 1;  // The output is closed or full, so there is nowhere to say so.
  }
}
