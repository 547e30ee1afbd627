#include "files/apply.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <stdexcept>

#include "base/process.h"
#include "base/signals.h"
#include "base/strings.h"
#include "base/turn.h"
#include "files/staging.h"
#include "formats/diff.h"
#include "formats/go/duration.h"
#include "value/text.h"

namespace inlay::files {
namespace {

constexpr off_t kMostQuotedBytes = 4000;

struct CommandRun {
  Argv argv;
  std::chrono::milliseconds timeout;
  std::string root;
  /// The command's output is withheld if it could quote a secret that is not to be shown.
  bool withheld;
  EnvironmentChanges environment;
};

std::string end_of_output(int output) {
  std::array<char, kMostQuotedBytes> buffer;
  const off_t size = ::lseek(output, 0, SEEK_END);
  const ssize_t count = ::pread(output, buffer.data(), buffer.size(), std::max<off_t>(0, size - kMostQuotedBytes));
  return std::string(trim({buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))}));
}

/// Says how the command failed, or nothing. Its output goes to memory and not to a pipe, which a daemon that it starts
/// would hold open.
std::optional<std::string> failure_of(const CommandRun& invocation) {
  const Descriptor output(::memfd_create("output", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!output) throw_errno("cannot run a program", "memfd_create", "check the limits on processes and open files");
  EnvironmentChanges environment = invocation.environment;
  environment["INLAY_ROOT"] = invocation.root;
  ProcessResult result;
  try {
    result = run_process({.argv = invocation.argv,
                          .out = Channel::to(output.get()),
                          .err = Channel::to(output.get()),
                          .environment = std::move(environment),
                          .timeout = invocation.timeout});
  } catch (const Error& error) {
    return fmt::format("{}: {}", error.what(), error.first().detail);
  }
  ::fcntl(output.get(), F_ADD_SEALS, F_SEAL_GROW);
  if (result.succeeded()) return std::nullopt;
  std::string failure = shell_line(invocation.argv);
  failure += result.timed_out ? " did not end in " + formats::duration_text(invocation.timeout)
                              : fmt::format(" exited with status {}", result.status);
  const std::string printed = end_of_output(output.get());
  if (printed.empty()) return failure;
  return failure + "\n" + (invocation.withheld ? "its output could quote a secret: -reveal shows it" : printed);
}

/// A program that checks or loads one file may read the others too, and quote any.
bool withholds_output(const State& state, Disclosure disclosure) {
  return disclosure == Disclosure::kHide &&
         std::ranges::any_of(state.files, [](const auto& file) { return file.second.secret; });
}

void validate(const Plan& plan, const Staging& staging, const State& state, Disclosure disclosure) {
  const auto replaces_by_secret = [](const Change& change) {
    return change.destination.status && change.file.content.has_secret();
  };
  const bool others_have_secrets =
      withholds_output(state, disclosure) ||
      (disclosure == Disclosure::kHide && std::ranges::any_of(plan.changes, replaces_by_secret));
  std::vector<Diagnostic> rejections;
  for (size_t i = 0; i < plan.changes.size(); ++i) {
    const File& file = plan.changes[i].file;
    if (!plan.changes[i].writes_content() || file.placement.validate.empty()) continue;
    CommandRun check{file.placement.validate, file.placement.timeout, plan.root,
                     others_have_secrets || (disclosure == Disclosure::kHide && file.content.has_secret()),
                     file.placement.command_env};
    for (std::string& word : check.argv) word = replace_all(word, "%s", staging.candidate(i));
    if (const auto failure = failure_of(check)) {
      rejections.push_back({.summary = "validate rejected a file's new content",
                            .detail = fmt::format("{}: {}", file.placement.path, *failure),
                            .hint = "no file was changed"});
    }
  }
  if (!rejections.empty()) throw Error::all(std::move(rejections));
}

Record record_of(const Change& change, const State& state) {
  const File& file = change.file;
  Record record{.digest = state.digest(file.content.as_text()),
                .secret = file.content.has_secret(),
                .on_change = file.placement.on_change,
                .timeout = file.placement.timeout,
                .owed = !file.placement.on_change.empty() && (change.owed || change.touches_file()),
                .backup = file.placement.backup,
                .term = file.term};
  if (!record.secret) return record;
  if (const Record* known = state.record(file.placement.path);
      file.term && known != nullptr && known->digest == record.digest) {
    record.redacted = known->redacted;  // A file that was kept has lost its marks.
    return record;
  }
  if (std::string redacted = redacted_text(file.content); is_showable(redacted)) record.redacted = std::move(redacted);
  return record;
}

/// Saves what a run that is killed between the files and their reloads must not forget.
void note_intent(const Plan& plan, State& state) {
  const auto must_note = [&](const Change& change) {
    const Record* known = state.record(change.file.placement.path);
    return change.touches_file() && (known == nullptr || !change.file.placement.on_change.empty() ||
                                     (change.file.content.has_secret() && !known->secret));
  };
  if (!state.bundle && std::ranges::none_of(plan.changes, must_note)) return;
  std::map<std::string, std::optional<Record>> before;
  for (const Change& change : plan.changes) {
    if (!change.touches_file()) continue;
    const auto [entry, is_new] = state.files.try_emplace(change.file.placement.path);
    Record& record = entry->second;
    before[entry->first] = is_new ? std::nullopt : std::optional(record);
    if (is_new) {
      record = record_of(change, state);
      // Until it is replaced, the record must not vouch for a file that inlay did not write.
      record.secret = record.secret || change.action == FileAction::kUpdate;
    }
    record.on_change = change.file.placement.on_change;
    record.owed = !record.on_change.empty();
    record.secret = record.secret || change.file.content.has_secret();
  }
  try {
    state.save();
  } catch (const Error&) {
    for (const auto& [path, record] : before) {
      state.files.erase(path);
      if (record) state.files[path] = *record;
    }
    throw;
  }
}

void commit(const Plan& plan, Staging& staging, State& state, Applied& applied) {
  const BlockedSignals held = BlockedSignals::that_end_a_program();
  try {
    const Pause pause;
    for (; applied.done < plan.changes.size(); ++applied.done) staging.commit(applied.done);
  } catch (Error& error) {
    error.note("the files before it are in place and the others are as they were; reloads wait for the next apply");
    applied.failures = error.diagnostics();
  }
  staging.sync_folders();
  for (const Change& change : std::span(plan.changes).first(applied.done)) {
    if (change.is_wanted()) state.files[change.file.placement.path] = record_of(change, state);
  }
}

void save(State& state, Applied& applied) {
  try {
    state.save();
  } catch (const Error& error) {
    applied.failures.push_back(error.first());
  }
}

void reload(const Plan& plan, State& state, Disclosure disclosure, Applied& applied) {
  for (const Reload& reload : plan.reloads) {
    if (auto failure = run_reload(reload, plan.root, state, disclosure)) {
      applied.failures.push_back(*std::move(failure));
      continue;
    }
    applied.reloaded.push_back(reload.command);
    for (const std::string& path : reload.paths) state.files[path].owed = false;
  }
}

/// A file that left has its reload tried once more at most: its service may be gone too.
void forget_departed(const Plan& plan, State& state) {
  for (const std::string& path : plan.forgotten) state.files.erase(path);
  for (const Change& change : plan.changes) {
    const std::string& path = change.file.placement.path;
    if (change.action == FileAction::kLeave) state.files[path].owed = false;
    if (change.action == FileAction::kRemove && !state.files[path].owed) state.files.erase(path);
  }
}

using Kind = ContentDiff::Kind;
using formats::DiffLine;

constexpr std::string_view kHiddenLine = "(hidden)\n";
/// A shorter secret is in too many lines by chance.
constexpr size_t kShortestSought = 4;
/// Past this many searches, old lines are hidden without a search.
constexpr size_t kMostSearches = 1'000'000;

/// Says nothing of the line end of a final secret, which may be inside it.
std::string hunks_of(const std::vector<DiffLine>& lines) {
  return replace_all(formats::unified_hunks(lines), "(sensitive)\n\\ No newline at end of file\n", "(sensitive)\n");
}

/// The lines of the secrets in `content`.
std::set<std::string_view> secret_lines(const Value& content) {
  std::set<std::string_view> lines;
  for (const Segment& segment : segments(content)) {
    if (!segment.mark.secret()) continue;
    for (const std::string_view line : split(segment.bytes, "\n")) {
      if (trim(line).size() >= kShortestSought) lines.insert(trim(line));
    }
  }
  return lines;
}

/// Both sides are free of secrets, but for a value that has only now become one.
ContentDiff between_known(std::string_view before, const std::string& after, const Value& content) {
  if (before == after) return {Kind::kSecretOnly};
  std::vector<DiffLine> lines = formats::diff_texts(before, after);
  const std::set<std::string_view> secrets = secret_lines(content);
  const bool too_many = secrets.size() * lines.size() > kMostSearches;
  for (DiffLine& line : lines) {
    const auto is_in_line = [&](std::string_view secret) { return line.text.find(secret) != std::string_view::npos; };
    if (line.sign == '-' && (too_many || std::ranges::any_of(secrets, is_in_line))) line.text = kHiddenLine;
  }
  return {Kind::kLines, hunks_of(lines)};
}

/// An old line shows only if the new side has it too.
ContentDiff from_unknown(std::string_view before, const std::string& after) {
  std::vector<DiffLine> lines = formats::diff_texts(before, after);
  for (DiffLine& line : lines) {
    if (line.sign == '-') line.text = kHiddenLine;
  }
  // How many lines a secret has is no one's business either.
  const auto repeats =
      std::ranges::unique(lines, [](const DiffLine& a, const DiffLine& b) { return a.sign == '-' && b.sign == '-'; });
  lines.erase(repeats.begin(), repeats.end());
  return {Kind::kOldLinesHidden, hunks_of(lines)};
}

}  // namespace

Applied put_in_place(const Plan& plan, State& state, Disclosure disclosure) {
  const auto is_unknown = [](const Change& change) { return change.is_wanted() && !change.file.content.is_text(); };
  if (std::ranges::any_of(plan.changes, is_unknown)) throw std::logic_error("a file to apply has no content");
  Applied applied;
  Staging staging(plan);
  staging.prepare();
  validate(plan, staging, state, disclosure);
  note_intent(plan, state);
  commit(plan, staging, state, applied);
  return applied;
}

std::optional<Diagnostic> run_reload(const Reload& reload, const std::string& root, const State& state,
                                     Disclosure disclosure) {
  auto failure =
      failure_of({reload.command, reload.timeout, root, withholds_output(state, disclosure), reload.environment});
  if (!failure) return std::nullopt;
  return Diagnostic{.summary = "an on_change command failed",
                    .detail = *std::move(failure),
                    .hint = "the files are in place, and the next apply runs it again"};
}

Applied apply(const Plan& plan, State& state, Disclosure disclosure) {
  remove_stale_candidates(plan);
  Applied applied = put_in_place(plan, state, disclosure);
  if (applied.failures.empty()) {
    if (!plan.reloads.empty()) save(state, applied);
    reload(plan, state, disclosure, applied);
    forget_departed(plan, state);
  }
  save(state, applied);
  return applied;
}

ContentDiff difference_of(const Change& change, const State& state, Disclosure disclosure) {
  if (!change.writes_content()) return {};
  if (!change.file.content.is_text()) return {Kind::kUnknown};
  const bool reveals = disclosure == Disclosure::kReveal;
  const Value content = reveals ? change.file.content.revealed() : change.file.content;
  const std::string after = redacted_text(content);
  const bool creates = change.action == FileAction::kCreate;
  const std::string before = creates ? "" : read_file(change.destination.path);
  if (!is_showable(after)) return {Kind::kBinary};
  if (creates) return {Kind::kLines, hunks_of(formats::diff_texts("", after))};

  const Record* record = state.record(change.file.placement.path);
  if (!reveals && record != nullptr && record->redacted && !change.drifted) {
    return between_known(*record->redacted, after, content);
  }
  if (!is_showable(before)) return {Kind::kBinary};
  // The record says nothing of what was written since, so that shows only where everyone may read it anyway.
  const bool was_public = record != nullptr && !record->secret && (!change.drifted || change.destination.is_public());
  if (reveals || (was_public && !content.has_secret())) return between_known(before, after, content);
  return from_unknown(before, after);
}

}  // namespace inlay::files
