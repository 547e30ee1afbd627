#include <unistd.h>

#include <filesystem>
#include <functional>

#include "base/file.h"
#include "base/functional.h"
#include "base/staged_file.h"
#include "base/strings.h"
#include "cli/commands/secret.h"
#include "cli/prompt.h"
#include "cli/target_flags.h"
#include "cli/terminal.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/git.h"

namespace inlay::cli {
namespace {

constexpr Flag kEditFlags[] = {kPlainFlag, kIgnoreMacFlag};
constexpr Flag kNewFileFlags[] = {kPassphraseFlag};

std::string file_name_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

/// Keeps a version that cannot take the file's place: beside the file, or else wherever there is room. It gives a
/// sentence that says where.
std::string keep_elsewhere(const std::string& path, std::string_view ending, std::string_view encrypted) {
  const std::string name =
      fmt::format("edited-{}.{}{}", crypto::to_hex(crypto::random_bytes(3)), file_name_of(path), ending);
  std::vector<std::string> folders = {folder_of(path), environment("TMPDIR").value_or("/var/tmp"), "/tmp", "/dev/shm"};
  if (const std::optional<std::string> home = state_home()) folders.insert(folders.begin() + 1, *home);
  std::string failure;
  for (const std::string& folder : folders) {
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    try {
      write_file(path_from(folder, name), encrypted);
      return fmt::format("your version is in {}, encrypted", path_from(folder, name));
    } catch (const Error& error) {
      failure = error.first().detail;
    }
  }
  return "your version could not be kept anywhere: " + failure;
}

void save_edit(const std::string& path, const std::optional<std::string>& before, const std::string& after) {
  try {
    if (secrets::replace_if_unchanged(path, before, after)) return;
  } catch (Error& error) {
    error.note(keep_elsewhere(path, "", after) + ": copy it over the file once that can be written");
    throw;
  }
  throw Error({.summary = "the file changed while you edited it, and is left as it is now",
               .detail = keep_elsewhere(path, "", after),
               .hint = "compare the two with 'inlay secret decrypt'"});
}

/// What is edited, and how it is encrypted.
struct Editing {
  Editor::Choice editor;
  std::string draft;
  /// The draft of a conflict, or of a file that needs mending, is saved even if it is not changed.
  bool is_always_saved = false;
  std::function<std::string(const std::string&)> seal;
  /// Encrypts a text that `seal` refuses as a whole, so that it can be kept.
  std::function<std::string(const std::string&)> seal_whole;
};

[[noreturn]] void give_up(const std::string& path, const Editing& editing, const std::string& edited) {
  throw Error({.summary = "the edit is not saved, and the file is left as it was",
               .detail = keep_elsewhere(path, ".enc", editing.seal_whole(edited)),
               .hint = "'inlay secret decrypt' shows that text; delete its file once you have made the edit again"});
}

/// Gives nothing, after saying why, for a text that is refused.
std::optional<std::string> try_to_seal(const std::string& path, const Editing& editing, const std::string& edited,
                                       secrets::EncryptionTarget& target) {
  try {
    return editing.seal(edited);
  } catch (const secrets::UnencryptedSecret& error) {
    report(error);
  } catch (const Error& error) {
    report(error);
    return std::nullopt;
  }
  if (::isatty(STDIN_FILENO) == 0) give_up(path, editing, edited);
  if (ask_yes_or_no("Save it unencrypted?", YesOrNo::kNo) != YesOrNo::kYes) return std::nullopt;
  const Override allowed(target.allows_plain, true);
  return try_to_seal(path, editing, edited, target);
}

/// Runs the editor until what it saved can be encrypted. Gives nothing when the text is unchanged.
std::optional<std::string> edit_until_sealed(const std::string& path, const Editing& editing,
                                             secrets::EncryptionTarget& target) {
  const std::string name(secrets::without_cipher_ending(file_name_of(path)));
  const Editor editor(name.empty() ? "secret" : name, editing.draft);
  while (true) {
    const std::string edited = editor.run(editing.editor);
    if (edited == editing.draft && !editing.is_always_saved) return std::nullopt;
    if (std::optional<std::string> sealed = try_to_seal(path, editing, edited, target)) return sealed;
    const std::optional<YesOrNo> again = ask_yes_or_no("Open the editor again?", YesOrNo::kYes);
    if (!again) give_up(path, editing, edited);
    if (again == YesOrNo::kNo) {
      throw Error({.summary = "the edit is dropped, and the file is left as it was",
                   .hint = "run the command again to start over"});
    }
  }
}

Editing editing_of_new_file(const std::string& path, SecretSetup& setup) {
  const secrets::FileContext context = setup.context(path);
  const secrets::Format format = setup.prepare_new(path, path);
  const auto seal_whole = [context, format](const std::string& text) {
    secrets::EncryptionTarget everything = context.target;
    everything.sops.settings = {{"unencrypted_suffix", "_unencrypted"}};
    return secrets::encrypt(text, format, {context.name, context.keys, everything, secrets::FileSyntax::kBinary});
  };
  // Whatever would keep the text from being saved is found before it is typed.
  secrets::encrypt("", format, {context.name, context.keys, context.target, secrets::FileSyntax::kBinary});
  const StagedFile trial(path);
  return {.editor = format == secrets::Format::kSops ? Editor::Choice::kAsSops : Editor::Choice::kUsual,
          .seal = [context, format](const std::string& text) { return secrets::encrypt(text, format, context); },
          .seal_whole = seal_whole};
}

/// Gives the versions to join, while the file is as a failed merge left it: our side, or both between markers.
std::optional<secrets::MergeVersions> conflict_in(const std::string& path, const std::string& bytes) {
  const bool has_markers = secrets::find_conflict_marker(bytes) != std::string::npos;
  std::optional<secrets::MergeVersions> versions = secrets::git::unmerged_versions(path);
  if (versions && (has_markers || bytes == versions->ours)) return versions;
  return has_markers ? std::optional(secrets::sides_of(bytes)) : std::nullopt;
}

void refuse_conflict_markers(const std::string& path, const std::string& text) {
  const secrets::EditableText draft(path, text);
  const size_t marker = secrets::find_conflict_marker(draft.text());
  if (marker == std::string::npos) return;
  throw Error({.summary = "a conflict is not resolved",
               .where = Range::of(draft.source(), marker, marker),
               .hint = "keep the lines that you want, and delete the three lines of markers"});
}

Editing editing_of_file(const std::string& path, const std::string& bytes, SecretSetup& setup) {
  const secrets::FileContext context = setup.context(path);
  const std::optional<secrets::MergeVersions> versions = conflict_in(path, bytes);
  secrets::Conflict opened;
  if (versions) {
    secrets::require_encrypted(versions->ours, context);
    opened = secrets::open_conflict(*versions, context);
  } else {
    opened.file = secrets::require_encrypted(bytes, context);
    opened.draft = opened.file->draft();
  }
  const std::shared_ptr<secrets::EncryptedFile> file = std::move(opened.file);
  const bool is_sops = secrets::format_of(versions ? versions->ours : bytes) == secrets::Format::kSops;
  return {.editor = is_sops ? Editor::Choice::kAsSops : Editor::Choice::kUsual,
          .draft = std::move(opened.draft),
          .is_always_saved = versions || context.ignores_mac,
          .seal =
              [file, path, is_conflict = versions.has_value()](const std::string& text) {
                if (is_conflict) refuse_conflict_markers(path, text);
                return file->revise(text);
              },
          .seal_whole = [file](const std::string& text) { return file->sealed_whole(text); }};
}

int edit(const Arguments& arguments) {
  SecretSetup setup(arguments);
  const std::string& path = arguments.operands()[0];
  const std::optional<std::string> before = secrets::read_encrypted_if_present(path);
  secrets::naming(path, [&] {
    const Editing editing = before ? editing_of_file(path, *before, setup) : editing_of_new_file(path, setup);
    const std::optional<std::string> after = edit_until_sealed(path, editing, setup.target);
    if (after && after != before) return save_edit(path, before, *after);
    print(Stream::kOut, printable(path) + " is unchanged.\n");
  });
  return 0;
}

}  // namespace

std::vector<Command> secret_edit_commands() {
  return {{
      .name = "secret edit",
      .operands = {"FILE", 1, 1},
      .summary = "Edit an encrypted file in $EDITOR",
      .description = "Opens the plaintext in $EDITOR, and encrypts what you save. The plaintext lies in a private "
                     "folder that is removed afterwards. A value that is encrypted by itself shows as '!encrypt:1 "
                     "VALUE', and you write '!encrypt VALUE' for a new one. A file that does not exist is created. "
                     "After a conflict in git, the editor shows both sides.",
      .example = "inlay secret edit -vault-password-file .vault-pass group_vars/all/vault.yml",
      .flags = with_secret_flags(
          {{"Editing", kEditFlags}, target_flags(), {"A new file", kNewFileFlags}, sops_writing_flags()}),
      .run = edit,
  }};
}

}  // namespace inlay::cli
