#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <ranges>

#include "base/file.h"
#include "base/staged_file.h"
#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "secrets/age/age.h"
#include "secrets/encrypted_file/message.h"
#include "secrets/secrets.h"
#include "secrets/tree.h"

namespace inlay::secrets {
namespace {

std::string fingerprint(std::string_view bytes) { return crypto::to_hex(crypto::digest(crypto::Hash::kSha256, bytes)); }

/// The hashes of the ciphertexts that an unfinished run set out to write. An age file does not name its recipients, so
/// nothing else tells one that is done from one that the user has no key for.
class Journal {
 public:
  explicit Journal(const EncryptionTarget& target) {
    const std::optional<std::string> home = state_home();
    if (!home) return;
    const std::string run = fmt::format("{}\n{}\n{}\n{}", working_folder(), join(target.recipients, ","),
                                        join(target.added, ","), join(target.removed, ","));
    path_ = path_from(*home, "rekey-" + fingerprint(run).substr(0, 32));
    if (::access(path_.c_str(), R_OK) == 0) text_ = read_file(path_);
    was_interrupted_ = text_.starts_with(kFirstLine);
    if (!was_interrupted_) text_ = kFirstLine;
  }

  bool was_interrupted() const { return was_interrupted_; }

  bool has(std::string_view bytes) const { return text_.find(fingerprint(bytes)) != std::string::npos; }
  void add(std::string_view bytes) { text_ += fingerprint(bytes) + "\n"; }

  /// The rekey goes on without the journal where there is nowhere to keep it.
  void save() const {
    std::error_code failure;
    std::filesystem::create_directories(folder_of(path_), failure);
    if (!failure && ::access(folder_of(path_).c_str(), W_OK) == 0) write_file(path_, text_);
  }

  void discard() const { ::unlink(path_.c_str()); }

 private:
  static constexpr std::string_view kFirstLine = "inlay rekey journal 1\n";

  std::string path_;
  std::string text_;
  bool was_interrupted_ = false;
};

struct RekeyedFile {
  /// The old bytes, which are missing for a file that is not encrypted.
  std::optional<std::string> before;
  /// The new bytes, which are missing for a file that is passed over.
  std::optional<std::string> after;
  /// The new content of a file too large to hold. `before` and `after` then have only its start.
  std::unique_ptr<StagedFile> staged;
  Readers readers_before;
  /// These readers lack the age headers that were made anew, since those are for the target's recipients alone.
  Readers readers_after;
};

RekeyedFile rekey_whole(const FoundFile& found, const FileContext& context, const Journal& journal) {
  std::optional<std::string> bytes = found.named ? read_encrypted(found.path) : read_candidate(found, found.path);
  if (!bytes) return {};
  const std::unique_ptr<EncryptedFile> file = (found.named ? require_encrypted : open_encrypted)(*bytes, context);
  if (!file) return {};
  try {
    std::optional<std::string> after = file->rekey();
    return {std::move(bytes), std::move(after)};
  } catch (const Error&) {
    if (!journal.has(*bytes)) throw;
    return {bytes, bytes};
  }
}

RekeyedFile rekey_streamed(const std::string& path, const FileContext& context, const Journal& journal) {
  auto stream = ByteStream::of_file(path);
  const std::string before(stream.peek(kStartBytes));
  if (!context.target.applies_to(before, context.keys)) return {before};
  try {
    auto staged = std::make_unique<StagedFile>(path);
    std::string after;
    const auto next_sealing = [&](const Sealing& old) { return context.target.sealing_after(old, context.keys); };
    age::reseal_stream(stream, next_sealing, context.keys, [&](std::string_view piece) {
      after += piece.substr(0, kStartBytes - after.size());
      staged->write(piece);
    });
    return {before, after, std::move(staged)};
  } catch (const Error&) {
    if (!journal.has(before)) throw;
    return {before, before};
  }
}

RekeyedFile prepare(const FoundFile& found, const FileContext& shared, const Journal& journal) {
  const FileContext context = shared.for_file(found.path);
  const bool streams = context.target.format.value_or(Format::kAge) == Format::kAge &&
                       is_large_age(found.path, context.target.armor.value_or(Armor::kBinary));
  RekeyedFile change = streams ? rekey_streamed(found.path, context, journal) : rekey_whole(found, context, journal);
  const bool is_sops = !streams && change.before && format_of(*change.before) == Format::kSops;
  if (!change.before || (!is_sops && context.target.removed.empty())) return change;
  change.readers_after = change.readers_before = readers_of_file(found, context).value_or(Readers());
  if (change.after && !streams) change.readers_after = require_encrypted(*change.after, context)->readers();
  if (change.after && context.target.replaces_readers_of(Format::kAge, context.keys))
    change.readers_after.age_headers.clear();
  return change;
}

/// Gives an empty text when none of the removed recipients can open the file.
std::string why_still_open(const std::string& path, const Readers& readers, const FileContext& context) {
  for (const std::string& recipient : context.target.removed) {
    if (names_reader(readers, recipient, context.keys)) return fmt::format("{} is open to {}", path, recipient);
    if (may_hide_reader(readers, recipient, context.keys)) {
      return fmt::format("{} does not name its readers, and may be open to {}", path, recipient);
    }
  }
  return "";
}

void refuse_unknown_recipients(const std::vector<FoundFile>& files, const std::vector<RekeyedFile>& changes,
                               const FileContext& context) {
  for (const std::string& recipient : context.target.removed) {
    const bool is_in_a_file = std::ranges::any_of(changes, [&](const RekeyedFile& change) {
      return names_reader(change.readers_before, recipient, context.keys) ||
             may_hide_reader(change.readers_before, recipient, context.keys);
    });
    if (is_in_a_file || !rules_listing(recipient, files, context).empty()) continue;
    throw Error({.summary = "the recipient to remove is in no file and no creation rule",
                 .detail = recipient,
                 .hint = "check its spelling: 'inlay secret readers' lists who can open each file"});
  }
}

void count_readers_only_in(const Readers& one, const Readers& other, std::map<std::string, size_t>& counts,
                           Keyring& keys) {
  if (other.groups.empty()) return;
  for (const std::string& name : one.groups | std::views::join) {
    if (!names_reader({.groups = other.groups}, name, keys)) ++counts[name];
  }
}

/// Fills in all of the report but the files that are written.
RekeyReport report_on(const std::vector<FoundFile>& files, const std::vector<RekeyedFile>& changes,
                      const FileContext& context) {
  RekeyReport report;
  for (size_t i = 0; i < files.size(); ++i) {
    const RekeyedFile& change = changes[i];
    if (!change.before) continue;
    if (change.after == change.before) report.current.push_back(files[i].path);
    if (std::string reason = why_still_open(files[i].path, change.readers_after, context); !reason.empty()) {
      report.still_open.push_back(std::move(reason));
    } else if (!change.after) {
      report.passed_over.push_back(files[i].path);
    }
    count_readers_only_in(change.readers_after, change.readers_before, report.gained, context.keys);
    count_readers_only_in(change.readers_before, change.readers_after, report.lost, context.keys);
  }
  return report;
}

/// Adds to a failure the files that the removed recipients can open as things now stand.
void add_files_still_open(Error& error, const std::vector<FoundFile>& files, const FileContext& context) {
  if (context.target.removed.empty()) return;
  std::vector<std::string> reasons;
  for (const FoundFile& file : files) {
    try {
      const std::optional<Readers> readers = readers_of_file(file, context.for_file(file.path));
      if (readers) reasons.push_back(why_still_open(file.path, *readers, context));
    } catch (const Error&) {
      reasons.push_back(file.path + " cannot be read, and may be open to anyone who was a reader");
    }
  }
  std::erase(reasons, "");
  if (!reasons.empty()) error.diagnostics().push_back(still_open_failure(std::move(reasons)));
}

void write_change(const std::string& path, const RekeyedFile& change) {
  // The start of an age file tells whether it has changed, since each has a random header.
  const auto has_same_start = [&] { return read_start(path) == change.before; };
  const bool written = change.staged ? change.staged->commit_if(has_same_start)
                                     : replace_if_unchanged(path, change.before, *change.after);
  if (written) return;
  throw Error({.summary = "a file changed while it was being rekeyed",
               .detail = path,
               .hint = "wait until nothing else writes to it"});
}

RekeyReport rekey_all(const std::vector<FoundFile>& files, const FileContext& context, RekeyProgress progress) {
  const EncryptionTarget& target = context.target;
  Journal journal(target);
  std::vector<RekeyedFile> changes(files.size());
  std::mutex mutex;
  size_t done = 0;
  context.keys.for_each(files.size(), [&](size_t i) {
    naming(files[i].path, [&] { changes[i] = prepare(files[i], context, journal); });
    const std::lock_guard lock(mutex);
    progress("Opening", ++done, files.size());
  });
  if (!journal.was_interrupted()) refuse_unknown_recipients(files, changes, context);

  RekeyReport report = report_on(files, changes, context);
  std::vector<size_t> changed;
  for (size_t i = 0; i < files.size(); ++i) {
    if (changes[i].after && changes[i].after != changes[i].before) changed.push_back(i);
  }
  for (const size_t i : changed) journal.add(*changes[i].after);
  const bool may_lock_user_out = changed.size() > 1 && (!target.password || !target.recipients.empty());
  if (may_lock_user_out || !target.removed.empty()) journal.save();
  try {
    for (const size_t i : changed) {
      write_change(files[i].path, changes[i]);
      report.rekeyed.push_back(files[i].path);
      progress("Writing", report.rekeyed.size(), changed.size());
    }
  } catch (Error& error) {
    error.note(fmt::format("{} of {} files were rekeyed, and the others are as they were: run the same command again",
                           report.rekeyed.size(), changed.size()));
    throw;
  }
  journal.discard();
  return report;
}

}  // namespace

RekeyReport rekey_files(const std::vector<FoundFile>& files, const FileContext& context, RekeyProgress progress) {
  try {
    return rekey_all(files, context, progress);
  } catch (Error& error) {
    add_files_still_open(error, files, context);
    throw;
  }
}

Diagnostic still_open_failure(std::vector<std::string> files) {
  return {.summary = "a removed recipient is not shut out of every file",
          .hint =
              "mend any error above and run this again; a file that does not name its readers, such as one of age, "
              "needs its full new list in -recipient or -recipients-file",
          .notes = std::move(files)};
}

}  // namespace inlay::secrets
