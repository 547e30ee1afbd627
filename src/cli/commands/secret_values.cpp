#include <unistd.h>

#include "cli/commands/secret.h"
#include "cli/target_flags.h"
#include "cli/terminal.h"
#include "formats/json.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/inline/inline.h"

namespace inlay::cli {
namespace {

using secrets::EncryptedFile;

constexpr Flag kDocumentFlag = {
    "document", "DOCUMENT",
    "Chooses one of several YAML documents, by its number from 1 or by kind and name, as in Secret/db"};
constexpr Flag kGetFlags[] = {{"json", "", "Prints the value as JSON"}, kDocumentFlag, kIgnoreMacFlag};
constexpr Flag kSetFlags[] = {
    {"json", "", R"(Reads the value as JSON: a number, a boolean, a list, a map or "")"},
    kDocumentFlag,
    kPlainFlag,
    kIgnoreMacFlag,
};
constexpr Flag kUnsetFlags[] = {kDocumentFlag, kPlainFlag, kIgnoreMacFlag};

secrets::KeyPath key_of(const Arguments& arguments) {
  return secrets::KeyPath::parse(arguments.operands()[1], arguments.value("document").value_or(""));
}

/// Applies `change` again if another writer came first, so that both changes are kept.
void change_file(const std::string& path, std::string before, FunctionRef<std::string(const std::string&)> change) {
  secrets::naming(path, [&] {
    for (;; before = secrets::read_encrypted(path)) {
      const std::string after = change(before);
      if (after == before || secrets::replace_if_unchanged(path, before, after)) return;
    }
  });
}

int get(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::string& path = arguments.operands()[0];
  const secrets::KeyPath key = key_of(arguments);
  const secrets::FileContext context = setup.context(path);
  const secrets::Printing printing = arguments.is_set("json") ? secrets::Printing::kJson : secrets::Printing::kBare;
  const std::string value = secrets::naming(context.name, [&] {
    auto stream = secrets::ByteStream::of_file(path);
    return secrets::require_encrypted(secrets::read_encrypted(stream), context)->get(key, printing);
  });
  print(Stream::kOut, is_terminal(Stream::kOut) && !value.ends_with('\n') ? value + "\n" : value);
  return 0;
}

/// Opens a file for `set`. Plain YAML is taken too, and gets its first inline value.
std::unique_ptr<EncryptedFile> open_to_set(const std::string& bytes, const secrets::FileContext& context) {
  if (std::unique_ptr<EncryptedFile> file = secrets::open_encrypted(bytes, context)) return file;
  const secrets::FileSyntax syntax = context.syntax.value_or(secrets::syntax_by_ending(context.name));
  const bool may_be_yaml = syntax == secrets::FileSyntax::kYaml || syntax == secrets::FileSyntax::kBinary;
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
  const secrets::KeyPath key = key_of(arguments);
  std::string before = secrets::read_encrypted(path);
  const std::string typed = read_secret_value();
  const secrets::TextNode value = secrets::node_of(
      arguments.is_set("json") ? formats::parse_json(make_source("standard input", typed, Secrecy::kSecret))
                               : Value::text(typed));
  change_file(path, std::move(before),
              [&](const std::string& bytes) { return open_to_set(bytes, setup.context(path))->set(key, value); });
  return 0;
}

int unset(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::string& path = arguments.operands()[0];
  const secrets::KeyPath key = key_of(arguments);
  change_file(path, secrets::read_encrypted(path), [&](const std::string& bytes) {
    return secrets::require_encrypted(bytes, setup.context(path))->unset(key);
  });
  return 0;
}

}  // namespace

std::vector<Command> secret_value_commands() {
  return {
      {.name = "secret get",
       .operands = {"FILE KEY", 2, 2},
       .summary = "Print one value of an encrypted file",
       .description = "Prints the value at KEY, such as db.users[0].password, byte for byte. In a file whose values "
                      "are encrypted one by one, it decrypts only that value.",
       .example = "inlay secret get secrets.yaml db.password",
       .flags = with_secret_flags({{"Output", kGetFlags}}),
       .run = get},
      {.name = "secret set",
       .operands = {"FILE KEY", 2, 2, "give the value on standard input, where it stays out of the shell's history"},
       .summary = "Change or add one value of an encrypted file",
       .description = "Sets the value at KEY to the bytes of standard input, or asks for it on a terminal. Only that "
                      "value's lines change and, in a SOPS file, the MAC and the date. In a plain YAML file, it adds a "
                      "value that is encrypted by itself.",
       .example = "printf %s \"$PASSWORD\" | inlay secret set secrets.yaml db.password",
       .flags = with_secret_flags({{"Input", kSetFlags}, target_flags()}),
       .run = set},
      {.name = "secret unset",
       .operands = {"FILE KEY", 2, 2},
       .summary = "Remove one value of an encrypted file",
       .description = "Removes the value, list or map at KEY. All other values keep their ciphertext.",
       .example = "inlay secret unset secrets.yaml db.old_password",
       .flags = with_secret_flags({{"Input", kUnsetFlags}, target_flags()}),
       .run = unset},
  };
}

}  // namespace inlay::cli
