#include "cli/commands/secret_setup.h"

#include <unistd.h>

#include "base/file.h"
#include "cli/config_flags.h"
#include "cli/key_flags.h"
#include "cli/prompt.h"
#include "cli/target_flags.h"
#include "cli/variable_flags.h"

namespace inlay::cli {

SecretSetup::SecretSetup(const Arguments& given)
    : arguments(given), session(wary_session_options(given)), keys(session.keyring()), target(target_of(given, keys)) {}

secrets::FileContext SecretSetup::context(const std::string& path) {
  const std::string name = arguments.value("filename-override").value_or(path == "-" ? "standard input" : path);
  return {name, keys, target, input_syntax(arguments), arguments.is_set("ignore-mac")};
}

secrets::Format SecretSetup::prepare_new(const std::string& name, const std::string& output) {
  const std::string& file = keys.settings().passphrase_file;
  // Beside recipients, the file is rather for a key that opens something.
  const bool wants_passphrase = arguments.is_set("passphrase") || (!file.empty() && target.recipients.empty());
  if (wants_passphrase && !target.passphrase) target.passphrase = keys.add_passphrase(file);
  if (!target.armor && output.ends_with(".asc")) target.armor = secrets::Armor::kText;
  const secrets::Format format = choose_format(arguments, target, name, output);
  if (format == secrets::Format::kAnsibleVault) target.password = target.lock(format, keys).password;
  return format;
}

std::vector<std::string> paths_or_here(const Arguments& arguments) {
  return arguments.operands().empty() ? std::vector<std::string>{"."} : arguments.operands();
}

std::vector<FlagGroup> with_secret_flags(std::vector<FlagGroup> own) {
  own.insert(own.end(), {key_flags(), sops_reading_flags(), config_flags(), variable_flags()});
  return own;
}

std::string read_secret_value() {
  const bool is_typed = ::isatty(STDIN_FILENO) == 1;
  std::string value = is_typed ? prompt("Value: ") : read_all(STDIN_FILENO, "standard input");
  if (value.empty() || value == "\n" || value == "\r\n") {
    throw Error(
        {.summary = "no value was given",
         .hint = R"(check what feeds standard input; for an empty value, give "" to 'inlay secret set -json')"});
  }
  if (is_typed && prompt("Value, again: ") != value)
    throw Error({.summary = "the two values differ", .hint = "run the command again"});
  return value;
}

}  // namespace inlay::cli
