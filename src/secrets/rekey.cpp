#include "secrets/rekey.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "base/folders.h"
#include "base/staged_file.h"
#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "secrets/age.h"
#include "secrets/replace.h"
#include "secrets/size_limit.h"

namespace inlay::secrets {
namespace {

std::string fingerprint(std::string_view bytes) { return crypto::to_hex(crypto::digest(crypto::Hash::kSha256, bytes)); }

/// The hashes of the ciphertexts that an unfinished run set out to write. An age file does not name its recipients, so
/// nothing else tells one that is done from one that the user has no key for.
class Journal {
 public:
  explicit Journal(const Target& target) {
    const std::optional<std::string> home = state_home();
    if (!home) return;
    const std::string run = fmt::format("{}\n{}\n{}\n{}", working_folder(), join(target.recipients, ","),
                                        join(target.added, ","), join(target.removed, ","));
    path_ = path_from(*home, "rekey-" + fingerprint(run).substr(0, 32));
    if (::access(path_.c_str(), R_OK) == 0) text_ = read_file(path_);
    if (!text_.starts_with(kFirstLine)) text_ = kFirstLine;
  }

  bool has(std::string_view bytes) const { return text_.find(fingerprint(bytes)) != std::string::npos; }
  void add(std::string_view bytes) { text_ += fingerprint(bytes) + "\n"; }

  /// The rekey goes on without it where there is nowhere to keep it.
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
};

struct Change {
  /// Nothing for a file that is not encrypted.
  std::optional<std::string> before;
  /// Nothing for one that is passed over.
  std::optional<std::string> after;
  /// The new content of a file too large to hold. The two above then have only its start.
  std::unique_ptr<StagedFile> staged;
};

Change rekey_whole(const FoundFile& found, const FileContext& context, const Journal& journal) {
  std::optional<std::string> bytes = found.named ? read_encrypted(found.path) : read_candidate(found.path);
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

Change rekey_streamed(const std::string& path, const FileContext& context, const Journal& journal) {
  const Descriptor file = open_for_reading(path);
  ByteStream stream(file.get(), path);
  const std::string before(stream.peek(kStartBytes));
  if (!context.target.applies_to(before)) return {before};
  try {
    auto staged = std::make_unique<StagedFile>(path);
    std::string after;
    const auto next_lock = [&](const Lock& old) { return context.target.lock_after(old, context.keys); };
    age::reseal_stream(stream, next_lock, context.keys, [&](std::string_view piece) {
      after += piece.substr(0, kStartBytes - after.size());
      staged->write(piece);
    });
    return {before, after, std::move(staged)};
  } catch (const Error&) {
    if (!journal.has(before)) throw;
    return {before, before};
  }
}

Change prepare(const FoundFile& found, const FileContext& shared, const Journal& journal) {
  const FileContext context = shared.for_file(found.path);
  const bool streams = context.target.format.value_or(Format::kAge) == Format::kAge &&
                       is_large_age(found.path, context.target.armor.value_or(Armor::kBinary));
  return streams ? rekey_streamed(found.path, context, journal) : rekey_whole(found, context, journal);
}

void write_change(const std::string& path, const Change& change) {
  const bool written = change.staged ? commit_if_unchanged(path, *change.before, *change.staged)
                                     : replace_if_unchanged(path, change.before, *change.after);
  if (written) return;
  throw Error(
      {.summary = "a file changed while it was being rekeyed", .detail = path, .hint = "run the same command again"});
}

}  // namespace

RekeyReport rekey_files(const std::vector<FoundFile>& files, const FileContext& context, Progress progress) {
  Journal journal(context.target);
  std::vector<Change> changes(files.size());
  std::mutex mutex;
  size_t done = 0;
  context.keys.for_each(files.size(), [&](size_t i) {
    naming(files[i].path, [&] { changes[i] = prepare(files[i], context, journal); });
    const std::lock_guard lock(mutex);
    progress("Opening", ++done, files.size());
  });

  RekeyReport report;
  std::vector<size_t> changed;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto& [before, after, staged] = changes[i];
    if (before && !after) report.passed_over.push_back(files[i].path);
    if (before && after == before) report.current.push_back(files[i].path);
    if (after && after != before) changed.push_back(i);
  }
  for (const size_t i : changed) journal.add(*changes[i].after);
  if (changed.size() > 1 && (!context.target.password || !context.target.recipients.empty())) journal.save();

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

}  // namespace inlay::secrets
