#include "files/difference.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "formats/unified_diff.h"
#include "value/text.h"

namespace inlay::files {
namespace {

using Kind = Difference::Kind;
using formats::DiffLine;

constexpr std::string_view kHiddenLine = "(hidden)\n";
/// A shorter secret is in too many lines by chance.
constexpr size_t kShortestSought = 4;
/// Past it, old lines are hidden without a search.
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
Difference between_known(std::string_view before, const std::string& after, const Value& content) {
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
Difference from_unknown(std::string_view before, const std::string& after) {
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

Difference difference_of(const Change& change, const State& state, Disclosure disclosure) {
  if (!change.writes_content()) return {};
  if (!change.file.content.is_text()) return {Kind::kUnknown};
  const bool reveals = disclosure == Disclosure::kReveal;
  const Value content = reveals ? change.file.content.revealed() : change.file.content;
  const std::string after = redacted_text(content);
  const bool creates = change.action == Action::kCreate;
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
