#include <algorithm>

#include "base/strings.h"
#include "cli/commands/secret.h"
#include "cli/terminal.h"
#include "secrets/age/age.h"
#include "secrets/openpgp/gpg.h"
#include "secrets/tree.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

using secrets::FileReaders;

constexpr Flag kReaderFlags[] = {
    {"recipient", "KEY", "Lists only the files that this key opens, and those that do not name their readers"},
    {"json", "", "Prints JSON"},
    kExcludeFlag,
};

std::vector<std::string> format_names(const secrets::Readers& readers) {
  std::vector<std::string> names;
  names.reserve(readers.formats.size());
  for (const secrets::Format format : readers.formats) names.emplace_back(secrets::name_of(format));
  return names;
}

/// An OpenPGP key gets its owner's name, if gpg has that.
std::string with_owner(const std::string& reader, secrets::Keyring& keys) {
  if (!secrets::openpgp::is_key_number(reader)) return reader;
  const std::vector<secrets::openpgp::PublicKey> found = secrets::openpgp::public_keys_named("gpg", reader, keys);
  return found.empty() ? reader : fmt::format("{} {}", reader, found[0].user);
}

std::string groups_holding(const std::string& reader, const secrets::Readers& readers) {
  std::string text;
  for (size_t i = 0; readers.groups.size() > 1 && i < readers.groups.size(); ++i) {
    if (std::ranges::count(readers.groups[i], reader) > 0) text += fmt::format("group {}: ", i + 1);
  }
  return text;
}

std::string readers_text(const FileReaders& file, secrets::Keyring& keys) {
  const secrets::Readers& readers = file.readers;
  std::string text = fmt::format("{} ({}", file.path, join(format_names(readers), ", "));
  if (readers.groups.size() > 1)
    text += fmt::format(", needs {} of {} key groups", readers.threshold, readers.groups.size());
  text += ")\n";
  for (const std::string& reader : readers.named(keys)) {
    const bool is_extra = std::ranges::count(file.not_in_rule, reader) > 0;
    text += fmt::format("  {}{}{}\n", groups_holding(reader, readers), with_owner(reader, keys),
                        is_extra ? fmt::format("  (not in its rule, {})", file.rule.place()) : "");
  }
  for (const std::string& phrase : readers.unnamed()) text += fmt::format("  unknown: {}\n", phrase);
  for (const std::string& reader : file.only_in_rule) {
    text += fmt::format("  missing: {}  (only in its rule, {})\n", with_owner(reader, keys), file.rule.place());
  }
  if (file.groups_differ)
    text += fmt::format("  its key groups differ from those of its rule, {}\n", file.rule.place());
  if (file.lacks_rule()) text += "  no creation rule matches it\n";
  return text;
}

Value json_texts(const std::vector<std::string>& texts) {
  std::vector<Value> items(texts.size());
  std::ranges::transform(texts, items.begin(), json_text);
  return Value::seq(std::move(items));
}

Value readers_json(const FileReaders& file, secrets::Keyring& keys) {
  const secrets::Readers& readers = file.readers;
  std::vector<Value> groups(readers.groups.size());
  std::ranges::transform(readers.groups, groups.begin(), json_texts);
  return Value::map({{"path", json_text(file.path)},
                     {"formats", list_of_texts(format_names(readers))},
                     {"readers", json_texts(readers.named(keys))},
                     {"unknown", json_texts(readers.unnamed())},
                     {"key_groups", Value::seq(std::move(groups))},
                     {"threshold", Value::integer(static_cast<int64_t>(readers.threshold))},
                     {"rule", file.rule.matches() ? json_text(file.rule.place()) : Value()},
                     {"not_in_rule", json_texts(file.not_in_rule)},
                     {"only_in_rule", json_texts(file.only_in_rule)},
                     {"groups_differ", Value::boolean(file.groups_differ)}});
}

/// A mistyped key, a list of keys or the name of a key's file would seem to open nothing.
void check_names_one_key(const std::string& recipient, const secrets::Keyring& keys) {
  const bool is_list = recipient.starts_with("age1") && recipient.find_first_of(", \n") != std::string::npos;
  if (is_list || (!secrets::openpgp::is_key_number(recipient) && secrets::first_non_recipient({recipient}, keys))) {
    throw Error({.summary = "-recipient does not name a key",
                 .hint =
                     "give one public key to each -recipient, as in \"$(cat key.pub)\"; for an OpenPGP key that gpg "
                     "has not imported, give its fingerprint"});
  }
  secrets::age::check_recipient(recipient);
}

int list_readers(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::vector<secrets::FoundFile> found =
      secrets::find_files(paths_or_here(arguments), arguments.values("exclude"));
  std::vector<FileReaders> files = secrets::survey_readers(found, setup.context(""));
  const std::vector<std::string>& wanted = setup.target.recipients;
  for (const std::string& recipient : wanted) check_names_one_key(recipient, setup.keys);
  std::erase_if(files, [&](const FileReaders& file) {
    return !wanted.empty() && file.readers.unnamed().empty() &&
           std::ranges::none_of(wanted, [&](const std::string& one) {
             return secrets::names_reader(file.readers, one, setup.keys) ||
                    secrets::may_hide_reader(file.readers, one, setup.keys);
           });
  });
  if (arguments.is_set("json")) {
    std::vector<Value> items;
    items.reserve(files.size());
    for (const FileReaders& file : files) items.push_back(readers_json(file, setup.keys));
    print(Stream::kOut, json_report({{"files", Value::seq(std::move(items))}}));
    return 0;
  }
  for (const FileReaders& file : files) print(Stream::kOut, printable(readers_text(file, setup.keys)));
  if (files.empty()) print(Stream::kErr, wanted.empty() ? "No file is encrypted.\n" : "No file is open to that key.\n");
  return 0;
}

}  // namespace

std::vector<Command> secret_reader_commands() {
  return {{
      .name = "secret readers",
      .operands = {"[PATH...]", 0, Operands::kMany},
      .summary = "List who can open each encrypted file",
      .description = "Lists who can open each encrypted file under each PATH, or under the working folder, and says "
                     "where that differs from the file's creation rule. It needs no key. An age or ansible-vault file "
                     "does not name its readers, so it is always listed, with its readers as unknown.",
      .example = "inlay secret readers -recipient \"$(cat keys/leaver.pub)\"",
      .flags = with_secret_flags({{"Listing", kReaderFlags}}),
      .run = list_readers,
  }};
}

}  // namespace inlay::cli
