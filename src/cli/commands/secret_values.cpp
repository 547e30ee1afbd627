#include <unistd.h>

#include "base/staged_file.h"
#include "cli/commands/secret_setup.h"
#include "cli/editor.h"
#include "cli/prompt.h"
#include "cli/target_flags.h"
#include "cli/terminal.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "formats/json.h"
#include "secrets/inline_file.h"
#include "secrets/replace.h"
#include "secrets/size_limit.h"
#include "secrets/sops_file.h"

namespace inlay::cli {
namespace {

using secrets::EncryptedFile;

constexpr Flag kGetFlags[] = {{"json", "", "Prints the value as JSON"}};
constexpr Flag kSetFlags[] = {{"json", "", R"(Reads the value as JSON: a number, a boolean, a list, a map or "")"}};
constexpr Flag kEditFlags[] = {{"passphrase", "", "Asks for a passphrase, for age or OpenPGP", "symmetric"}};

int get(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::string& path = arguments.operands()[0];
  const secrets::KeyPath key = secrets::KeyPath::parse(arguments.operands()[1]);
  const secrets::FileContext context = setup.context(path);
  const secrets::Printing printing = arguments.is_set("json") ? secrets::Printing::kJson : secrets::Printing::kBare;
  std::string value;
  secrets::naming(context.name, [&] {
    const Descriptor file = secrets::open_for_reading(path);
    secrets::ByteStream stream(file.get(), path);
    value = secrets::require_encrypted(secrets::read_encrypted(stream), context)->get(key, printing);
  });
  print(Stream::kOut, is_terminal(Stream::kOut) && !value.ends_with('\n') ? value + "\n" : value);
  return 0;
}

/// Plain YAML gets its first inline value.
std::unique_ptr<EncryptedFile> open_to_set(const std::string& bytes, const secrets::FileContext& context) {
  if (std::unique_ptr<EncryptedFile> file = secrets::open_encrypted(bytes, context)) return file;
  const secrets::Syntax syntax = context.syntax.value_or(secrets::syntax_by_ending(context.name));
  const bool may_be_yaml = syntax == secrets::Syntax::kYaml || syntax == secrets::Syntax::kBinary;
  return (may_be_yaml ? secrets::open_inline_file : secrets::require_encrypted)(bytes, context);
}

/// `KEY=VALUE`, as typed for `vault kv put`, would store the secret as a key, in the clear.
void refuse_value_in_key(std::string_view key) {
  bool in_brackets = false;
  for (const char c : key) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (c != '=' || in_brackets) continue;
    throw Error({.summary = "the key has = in it",
                 .hint = R"(give the value on standard input; write a name that has = like ["cn=admin"])"});
  }
}

int set(const Arguments& arguments) {
  refuse_value_in_key(arguments.operands()[1]);
  SecretSetup setup(arguments);
  const std::string& path = arguments.operands()[0];
  const secrets::KeyPath key = secrets::KeyPath::parse(arguments.operands()[1]);
  std::string before = secrets::read_encrypted(path);
  const SourcePtr typed = make_source("standard input", read_secret_value(), Secrecy::kSecret);
  const secrets::Node value =
      secrets::node_of(arguments.is_set("json") ? formats::parse_json(typed) : Value::text(typed->text()));
  std::string after;
  secrets::naming(path, [&] {
    // Another writer may come first, and then its change is kept too.
    for (;; before = secrets::read_encrypted(path)) {
      after = open_to_set(before, setup.context(path))->set(key, value);
      if (after == before || secrets::replace_if_unchanged(path, before, after)) return;
    }
  });
  if (secrets::sops::shows_text_at(std::move(after), key, path)) {
    report(
        {.summary = "the value is stored unencrypted, as the file's SOPS settings ask",
         .detail = fmt::format("{}: {}", path, key.written),
         .hint =
             "if it is a secret, do not commit the file: move it with 'inlay secret edit' to a key that is encrypted",
         .severity = Severity::kWarning});
  }
  return 0;
}

std::string file_name_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

void save_edit(const std::string& path, const std::optional<std::string>& before, const std::string& after) {
  if (secrets::replace_if_unchanged(path, before, after)) return;
  const std::string aside = path_from(
      folder_of(path), fmt::format("edited-{}.{}", crypto::to_hex(crypto::random_bytes(3)), file_name_of(path)));
  write_file(aside, after);
  throw Error({.summary = "the file changed while you edited it, and is left as it is now",
               .detail = fmt::format("your version is in {}, encrypted", aside),
               .hint = "compare the two with 'inlay secret decrypt'"});
}

/// Runs the editor until `seal` takes what it saved. Nothing when the text is unchanged.
std::optional<std::string> edit_text(const std::string& path, const std::string& draft,
                                     FunctionRef<std::string(const std::string&)> seal) {
  const std::string name(secrets::without_cipher_ending(file_name_of(path)));
  const Editor editor(name.empty() ? "secret" : name, draft);
  while (true) {
    const std::string edited = editor.run();
    if (edited == draft) return std::nullopt;
    try {
      return seal(edited);
    } catch (const Error& error) {
      report(error);
    }
    if (!confirm("Open the editor again?"))
      throw Error({.summary = "the edit is dropped, and the file is left as it was",
                   .hint = "run the command again to start over"});
  }
}

std::optional<std::string> edit_new(const std::string& path, SecretSetup& setup) {
  const secrets::FileContext context = setup.context(path);
  const secrets::Format format = setup.prepare_new(path, path);
  // Whatever would keep the text from being saved is found before it is typed.
  secrets::encrypt("", format, {context.name, context.keys, context.target, secrets::Syntax::kBinary});
  const StagedFile trial(path);
  return edit_text(path, "", [&](const std::string& text) { return secrets::encrypt(text, format, context); });
}

int edit(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::string& path = arguments.operands()[0];
  const std::optional<std::string> before = secrets::read_encrypted_if_present(path);
  secrets::naming(path, [&] {
    std::optional<std::string> after;
    if (before) {
      const std::unique_ptr<EncryptedFile> file = secrets::require_encrypted(*before, setup.context(path));
      after = edit_text(path, file->draft(), [&](const std::string& text) { return file->revise(text); });
    } else {
      after = edit_new(path, setup);
    }
    after ? save_edit(path, before, *after) : print(Stream::kOut, printable(path) + " is unchanged.\n");
  });
  return 0;
}

}  // namespace

std::vector<Command> secret_value_commands() {
  return {
      {.name = "secret get",
       .operands = {"FILE KEY", 2, 2},
       .summary = "Print one value of an encrypted file",
       .description =
           "Prints the value at KEY, such as db.users[0].password, byte for byte. Of inline values, only the\n"
           "one asked for is decrypted.",
       .example = "inlay secret get secrets.yaml db.password",
       .flags = with_secret_flags({{"Output", kGetFlags}}),
       .run = get},
      {.name = "secret set",
       .operands = {"FILE KEY", 2, 2, "give the value on standard input, where it stays out of the shell's history"},
       .summary = "Change or add one value of an encrypted file",
       .description =
           "Sets the value at KEY to the bytes of standard input, or asks for it on a terminal. Only that\n"
           "value's lines change, and the MAC and date of a SOPS file. In plain YAML it adds an inline value.",
       .example = "printf %s \"$PASSWORD\" | inlay secret set secrets.yaml db.password",
       .flags = with_secret_flags({{"Input", kSetFlags}, target_flags()}),
       .run = set},
      {.name = "secret edit",
       .operands = {"FILE", 1, 1},
       .summary = "Edit an encrypted file in $EDITOR",
       .description =
           "Opens the plaintext in $EDITOR, from a private folder that is removed afterwards, and encrypts what\n"
           "you save. Inline values show as \"!encrypt:1 VALUE\"; write \"!encrypt VALUE\" for a new one. A file\n"
           "that does not exist is created.",
       .example = "inlay secret edit -vault-password-file .vault-pass group_vars/all/vault.yml",
       .flags = with_secret_flags({target_flags(), {"A new file", kEditFlags}, sops_writing_flags()}),
       .run = edit},
  };
}

}  // namespace inlay::cli
