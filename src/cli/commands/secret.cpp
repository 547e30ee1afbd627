#include "cli/commands/secret.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/staged_file.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/prompt.h"
#include "cli/target_flags.h"
#include "cli/terminal.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/file.h"
#include "secrets/inline/inline.h"
#include "secrets/sops/policy.h"

namespace inlay::cli {
namespace {

constexpr const char* kStandardOutput = "/dev/stdout";

constexpr Flag kOutputFlags[] = {
    {"out", "PATH", "Writes to this file, not to standard output", "output"},
    {"in-place", "", "Replaces each file"},
    {"filename-override", "NAME", "Treats the input as if it had this name"},
};

constexpr Flag kDecryptFlags[] = {
    {"mode", "MODE", "The mode of the file that is written, such as 0640 (default: 0600 for a new one)"},
    kIgnoreMacFlag,
};

constexpr Flag kEncryptFlags[] = {
    {"name", "KEY", "Prints one value under this key, to paste into YAML", "stdin-name"},
    kPassphraseFlag,
    kPlainFlag,
};

struct Route {
  std::string source;
  std::string destination;
};

std::vector<Route> routes_of(const Arguments& arguments) {
  const std::vector<std::string> files =
      arguments.operands().empty() ? std::vector<std::string>{"-"} : arguments.operands();
  const std::optional<std::string> out = arguments.value("out");
  if (!arguments.is_set("in-place")) {
    if (files.size() > 1)
      throw Error({.summary = "several files need -in-place", .hint = "or name one file at a time"});
    return {{files[0], out.value_or("-") == "-" ? kStandardOutput : *out}};
  }
  if (out || arguments.value("name") || std::ranges::count(files, "-") > 0) {
    throw Error({.summary = "-in-place needs a file, and goes with neither -out nor -name",
                 .hint = "name the files to replace, or leave -in-place out"});
  }
  std::vector<Route> routes;
  routes.reserve(files.size());
  for (const std::string& file : files) routes.push_back({file, file});
  return routes;
}

/// SOPS goes by the input's name. That of the output stands in where the input has none, or none with a creation rule.
std::string name_for_rules(const Route& route, const secrets::SopsOptions& options) {
  if (route.destination == kStandardOutput || route.destination == route.source) return route.source;
  if (route.source == "-") return route.destination;
  const auto has_rule = [&](const std::string& name) {
    return secrets::sops::find_creation_rule(name, options).matches();
  };
  const bool only_output_has_rule = !has_rule(route.source) && has_rule(route.destination);
  return only_output_has_rule ? route.destination : route.source;
}

/// ansible-vault takes the value itself as this argument, so the error does not quote a name that is no file.
std::string read_value_file(const std::string& path) {
  if (::access(path.c_str(), F_OK) == 0) return read_file(path);
  throw Error(
      {.summary = "the argument is not a file",
       .hint = "give the value on standard input, where it stays out of the shell's history and the process list"});
}

/// A command that waits for typed input would otherwise seem to hang.
void announce_typing(const Route& route) {
  if (route.source == "-" && ::isatty(STDIN_FILENO) == 1)
    print(Stream::kErr, "Reading standard input. End it with Ctrl-D.\n");
}

void encrypt_one(const Route& route, SecretSetup& setup) {
  const secrets::FileContext context = setup.context(name_for_rules(route, setup.target.sops));
  const secrets::Format format = setup.prepare_new(context.name, route.destination);
  if (!setup.target.armor && route.destination == kStandardOutput && is_terminal(Stream::kOut)) {
    setup.target.armor = secrets::Armor::kText;
  }
  if (const std::optional<std::string> key = setup.arguments.value("name")) {
    const std::string value = route.source == "-" ? read_secret_value() : read_value_file(route.source);
    return write_file(route.destination, secrets::encrypt_entry(*key, value, format, context),
                      {.new_file_mode = secrets::kEncryptedFileMode});
  }
  announce_typing(route);
  secrets::naming(context.name, [&] { secrets::encrypt_file(route.source, route.destination, format, context); });
}

int encrypt(const Arguments& arguments) {
  const std::vector<Route> routes = routes_of(arguments);
  SecretSetup setup(arguments);
  for (const Route& route : routes) encrypt_one(route, setup);
  return 0;
}

int decrypt(const Arguments& arguments) {
  const std::vector<Route> routes = routes_of(arguments);
  const std::optional<mode_t> mode = mode_of_flag(arguments.value("mode"));
  if (mode && routes[0].destination == kStandardOutput) {
    throw Error({.summary = "-mode needs a file to write", .hint = "give -out or -in-place too"});
  }
  SecretSetup setup(arguments);
  for (const Route& route : routes) {
    const secrets::FileContext context = setup.context(route.source);
    announce_typing(route);
    secrets::naming(context.name, [&] { secrets::decrypt_file(route.source, route.destination, context, mode); });
  }
  return 0;
}

}  // namespace

SecretSetup::SecretSetup(const Arguments& given)
    : arguments(given), session(wary_session_options(given)), keys(session.keyring()), target(target_of(given, keys)) {}

secrets::FileContext SecretSetup::context(const std::string& path) {
  const std::string name = arguments.value("filename-override").value_or(path == "-" ? "standard input" : path);
  return {name, keys, target, input_syntax(arguments), arguments.is_set("ignore-mac")};
}

secrets::Format SecretSetup::prepare_new(const std::string& name, const std::string& output) {
  const std::string& file = keys.settings().passphrase_file;
  // When there are recipients, `-passphrase-file` is meant for opening a key, not for the new file.
  const bool wants_passphrase = arguments.is_set("passphrase") || (!file.empty() && target.recipients.empty());
  if (wants_passphrase && !target.passphrase) target.passphrase = keys.add_passphrase(file);
  if (!target.armor && output.ends_with(".asc")) target.armor = secrets::Armor::kText;
  const secrets::Format format = choose_format(arguments, target, name, output, keys);
  if (format == secrets::Format::kAnsibleVault) target.password = target.sealing(format, keys).password;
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

std::vector<Command> secret_commands() {
  std::vector<Command> commands = {
      {.name = "secret encrypt",
       .operands = {"[FILE...]", 0, Operands::kMany},
       .summary = "Encrypt a file or a value with ansible-vault, OpenPGP, age or SOPS",
       .description =
           "Encrypts FILE, or standard input. Unless you give -format, the kind of key that you give decides the "
           "format. If you give no key and a creation rule of .sops.yaml matches the file, it becomes a SOPS file.",
       .example = "inlay secret encrypt -in-place -vault-password-file .vault-pass group_vars/all/vault.yml",
       .flags = with_secret_flags(
           {{"Output", kOutputFlags}, {"Values and passphrases", kEncryptFlags}, target_flags(), sops_writing_flags()}),
       .run = encrypt},
      {.name = "secret decrypt",
       .operands = {"[FILE...]", 0, Operands::kMany},
       .summary = "Print the plaintext of an encrypted file",
       .description = "Decrypts FILE, or standard input, in the format that its content shows. A file with single "
                      "encrypted values\n"
                      "is shown whole. Nothing is printed or written until all of the file is verified.",
       .example = "inlay secret decrypt -identity ~/.ssh/id_ed25519 secrets.yaml",
       .flags = with_secret_flags({{"Output", kOutputFlags}, {"Plaintext", kDecryptFlags}}),
       .run = decrypt},
  };
  for (const auto family :
       {secret_value_commands, secret_edit_commands, secret_tree_commands, secret_reader_commands, secret_git_commands})
    std::ranges::move(family(), std::back_inserter(commands));
  return commands;
}

}  // namespace inlay::cli
