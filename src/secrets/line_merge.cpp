#include "secrets/line_merge.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "formats/line_diff.h"

namespace inlay::secrets {
namespace {

using Lines = std::vector<std::string_view>;
using LineKind = formats::LineEdit::Kind;

enum class Side { kOurs, kTheirs };

/// Lines of the base from `begin` to `end`, and what one side has in their place.
struct Hunk {
  size_t begin;
  size_t end;
  Side side;
  Lines lines;
};

void add_hunks(const Lines& base, const Lines& changed, Side side, std::vector<Hunk>& hunks) {
  size_t at = 0;
  bool in_hunk = false;
  for (const formats::LineEdit& edit : formats::diff_lines(base, changed)) {
    const bool is_change = edit.kind != LineKind::kKept;
    if (!std::exchange(in_hunk, is_change) && is_change) hunks.push_back({at, at, side});
    if (edit.kind == LineKind::kAdded) {
      hunks.back().lines.push_back(changed[edit.index]);
    } else if (++at; is_change) {
      hunks.back().end = at;
    }
  }
}

/// Those of both sides, in the order of the base.
std::vector<Hunk> hunks_of(const Lines& base, std::string_view ours, std::string_view theirs) {
  std::vector<Hunk> hunks;
  add_hunks(base, split(ours, "\n"), Side::kOurs, hunks);
  add_hunks(base, split(theirs, "\n"), Side::kTheirs, hunks);
  std::ranges::stable_sort(hunks, {}, [](const Hunk& hunk) { return std::pair(hunk.begin, hunk.end); });
  return hunks;
}

/// The lines of the base from `begin` to `end`, with the hunks of one side or of both, which do not overlap.
Lines with_hunks(const Lines& base, size_t begin, size_t end, std::span<const Hunk> hunks, std::optional<Side> only) {
  Lines lines;
  for (const Hunk& hunk : hunks) {
    if (only && hunk.side != only) continue;
    for (; begin < hunk.begin; ++begin) lines.push_back(base[begin]);
    lines.insert(lines.end(), hunk.lines.begin(), hunk.lines.end());
    begin = hunk.end;
  }
  for (; begin < end; ++begin) lines.push_back(base[begin]);
  return lines;
}

/// The lines that the two sides share stand once, outside the markers.
void add_marked(const Lines& ours, const Lines& theirs, Lines& merged) {
  Lines only_ours;
  Lines only_theirs;
  const auto end_difference = [&] {
    if (only_ours.empty() && only_theirs.empty()) return;
    merged.emplace_back("<<<<<<< ours");
    std::ranges::move(std::exchange(only_ours, {}), std::back_inserter(merged));
    merged.emplace_back("=======");
    std::ranges::move(std::exchange(only_theirs, {}), std::back_inserter(merged));
    merged.emplace_back(">>>>>>> theirs");
  };
  for (const auto [kind, index] : formats::diff_lines(ours, theirs)) {
    if (kind == LineKind::kRemoved) only_ours.push_back(ours[index]);
    if (kind == LineKind::kAdded) only_theirs.push_back(theirs[index]);
    if (kind != LineKind::kKept) continue;
    end_difference();
    merged.push_back(theirs[index]);
  }
  end_difference();
}

}  // namespace

std::optional<std::string> merge_lines(std::string_view base, std::string_view ours, std::string_view theirs) {
  const Lines lines = split(base, "\n");
  std::vector<Hunk> hunks = hunks_of(lines, ours, theirs);
  const auto is_same = [](const Hunk& a, const Hunk& b) {
    return a.begin == b.begin && a.end == b.end && a.lines == b.lines;
  };
  hunks.erase(std::unique(hunks.begin(), hunks.end(), is_same), hunks.end());
  const auto overlap = [](const Hunk& a, const Hunk& b) { return b.begin < a.end; };
  if (std::ranges::adjacent_find(hunks, overlap) != hunks.end()) return std::nullopt;
  return join(with_hunks(lines, 0, lines.size(), hunks, std::nullopt), "\n");
}

std::string merge_lines_with_markers(std::string_view base, std::string_view ours, std::string_view theirs) {
  const Lines lines = split(base, "\n");
  const std::vector<Hunk> hunks = hunks_of(lines, ours, theirs);
  Lines merged;
  size_t done = 0;
  for (auto first = hunks.begin(), last = first; first != hunks.end(); first = last) {
    size_t end = first->end;
    for (++last; last != hunks.end() && (last->begin < end || last->end == first->begin); ++last) {
      end = std::max(end, last->end);
    }
    for (; done < first->begin; ++done) merged.push_back(lines[done]);
    const std::span<const Hunk> clash(first, last);
    if (clash.size() == 1) {
      merged.insert(merged.end(), first->lines.begin(), first->lines.end());
    } else {
      add_marked(with_hunks(lines, done, end, clash, Side::kOurs), with_hunks(lines, done, end, clash, Side::kTheirs),
                 merged);
    }
    done = end;
  }
  for (; done < lines.size(); ++done) merged.push_back(lines[done]);
  return join(merged, "\n");
}

}  // namespace inlay::secrets
