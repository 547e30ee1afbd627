#include "secrets/merge.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "formats/diff.h"
#include "formats/json.h"
#include "secrets/file.h"
#include "secrets/inline/inline.h"
#include "secrets/secrets.h"
#include "secrets/sops/sops.h"

namespace inlay::secrets {
namespace {

using TextLines = std::vector<std::string_view>;
using LineKind = formats::LineEdit::Kind;

enum class MergeSide { kOurs, kTheirs };

/// Lines of the base from `begin` to `end`, and what one side has in their place.
struct Hunk {
  size_t begin;
  size_t end;
  MergeSide side;
  TextLines lines;
};

void add_hunks(const TextLines& base, const TextLines& changed, MergeSide side, std::vector<Hunk>& hunks) {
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

/// Gives the hunks of both sides, in the order of the base.
std::vector<Hunk> hunks_of(const TextLines& base, std::string_view ours, std::string_view theirs) {
  std::vector<Hunk> hunks;
  add_hunks(base, split(ours, "\n"), MergeSide::kOurs, hunks);
  add_hunks(base, split(theirs, "\n"), MergeSide::kTheirs, hunks);
  std::ranges::stable_sort(hunks, {}, [](const Hunk& hunk) { return std::pair(hunk.begin, hunk.end); });
  return hunks;
}

/// Gives the lines of the base from `begin` to `end`, with the hunks of one side or of both, which do not overlap.
TextLines with_hunks(const TextLines& base, size_t begin, size_t end, std::span<const Hunk> hunks,
                     std::optional<MergeSide> only) {
  TextLines lines;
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
void add_marked(const TextLines& ours, const TextLines& theirs, TextLines& merged) {
  TextLines only_ours;
  TextLines only_theirs;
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

/// Unlike git's merge, this takes changes to neighbouring lines, and lines added at one place. It gives nothing when
/// both sides change one line.
std::optional<std::string> merge_lines(std::string_view base, std::string_view ours, std::string_view theirs) {
  const TextLines lines = split(base, "\n");
  std::vector<Hunk> hunks = hunks_of(lines, ours, theirs);
  const auto is_same = [](const Hunk& a, const Hunk& b) {
    return a.begin == b.begin && a.end == b.end && a.lines == b.lines;
  };
  hunks.erase(std::unique(hunks.begin(), hunks.end(), is_same), hunks.end());
  const auto overlap = [](const Hunk& a, const Hunk& b) { return b.begin < a.end; };
  if (std::ranges::adjacent_find(hunks, overlap) != hunks.end()) return std::nullopt;
  return join(with_hunks(lines, 0, lines.size(), hunks, std::nullopt), "\n");
}

/// Puts git's markers around the lines that both sides change, or add at one place. With an empty base, they go around
/// each difference.
std::string merge_lines_with_markers(std::string_view base, std::string_view ours, std::string_view theirs) {
  const TextLines lines = split(base, "\n");
  const std::vector<Hunk> hunks = hunks_of(lines, ours, theirs);
  TextLines merged;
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
      add_marked(with_hunks(lines, done, end, clash, MergeSide::kOurs),
                 with_hunks(lines, done, end, clash, MergeSide::kTheirs), merged);
    }
    done = end;
  }
  for (; done < lines.size(); ++done) merged.push_back(lines[done]);
  return join(merged, "\n");
}

[[noreturn]] void refuse(std::string detail) {
  throw Error({.summary = "the two versions conflict",
               .detail = std::move(detail),
               .hint = "'inlay secret edit' shows both sides; then 'git add' the file"});
}

/// The values of a document, by their paths.
using Values = std::map<std::string, TextNode>;

class DraftMerger {
 public:
  DraftMerger(FileSyntax syntax, std::string name) : syntax_(syntax), name_(std::move(name)) {}

  std::string merge(const MergeVersions& plain) const {
    std::optional<std::string> merged = merge_lines(plain.base, plain.ours, plain.theirs);
    if (syntax_ == FileSyntax::kBinary && merged) return *merged;
    if (syntax_ == FileSyntax::kBinary) refuse("both change the same lines");
    const Values wanted = merge_values(values_in(plain.base), values_in(plain.ours), values_in(plain.theirs));
    if (merged && holds_exactly(*merged, wanted)) return *merged;
    // Commas make JSON's lines clash, and it has no comments that setting the values would lose.
    if (syntax_ == FileSyntax::kJson) merged = with_values(plain.ours, wanted);
    if (merged && holds_exactly(*merged, wanted)) return *merged;
    refuse("both change the same lines");
  }

 private:
  static bool same(const Values& a, const Values& b, const std::string& path) {
    const auto in_a = a.find(path);
    const auto in_b = b.find(path);
    if (in_a == a.end() || in_b == b.end()) return in_a == a.end() && in_b == b.end();
    return in_a->second.kind == in_b->second.kind && in_a->second.scalar == in_b->second.scalar;
  }

  static Values merge_values(const Values& base, const Values& ours, const Values& theirs) {
    Values all = ours;
    all.insert(theirs.begin(), theirs.end());
    Values merged;
    std::vector<std::string> conflicts;
    for (const auto& [path, unused] : all) {
      const Values& winner = same(base, ours, path) ? theirs : ours;
      if (&winner == &ours && !same(base, theirs, path) && !same(ours, theirs, path)) conflicts.push_back(path);
      if (winner.contains(path)) merged.insert(*winner.find(path));
    }
    if (!conflicts.empty()) refuse("both change " + join(conflicts, ", "));
    return merged;
  }

  std::unique_ptr<TextDocument> parse(const std::string& text) const {
    return parse_document({name_, text}, syntax_, DocumentDialect::kDraft);
  }

  Values values_in(const std::string& text) const {
    Values values;
    if (!text.empty())
      for_each_value(*parse(text), [&](const std::string& path, const TextNode& node) { values[path] = node; });
    return values;
  }

  bool holds_exactly(const std::string& text, const Values& wanted) const {
    return empty_on_error([&] {
      const Values found = values_in(text);
      return found.size() == wanted.size() &&
             std::ranges::all_of(found, [&](const auto& value) { return same(found, wanted, value.first); });
    });
  }

  std::string with_values(std::string text, const Values& wanted) const {
    const Values had = values_in(text);
    for (const auto& [path, value] : wanted) {
      if (!same(had, wanted, path)) text = assign_value(*parse(text), KeyPath::parse(path), value)->bytes();
    }
    return text;
  }

  FileSyntax syntax_;
  std::string name_;
};

[[noreturn]] void refuse_keys(Literal summary) {
  throw Error({.summary = summary,
               .hint = "take one side with 'git checkout --ours' or '--theirs', and make the other's changes again"});
}

/// Gives a text that is equal for two files with the same data key, master keys and settings.
std::string keys_of(const sops::SopsFile& file) {
  return formats::to_json(Value::map(file.policy().entries()), {.keys = formats::JsonStyle::Keys::kSorted});
}

/// The file that is to take a merged draft, and the three drafts.
struct OpenVersions {
  std::unique_ptr<EncryptedFile> file;
  MergeVersions drafts;
};

/// The side that was rekeyed gives the keys, or a removed recipient would come back.
OpenVersions open_sops_versions(const MergeVersions& versions, const FileContext& context) {
  auto ours = std::make_unique<sops::SopsFile>(versions.ours, context);
  auto theirs = std::make_unique<sops::SopsFile>(versions.theirs, context);
  const bool has_base = sops::recognises(versions.base);
  sops::SopsFile base(has_base ? versions.base : versions.theirs, context);
  MergeVersions drafts{has_base ? base.draft() : "", ours->draft(), theirs->draft()};

  std::optional<sops::SopsPolicy> policy;
  if (keys_of(*ours) == keys_of(base)) {
    if (keys_of(*theirs) != keys_of(base)) std::swap(ours, theirs);
  } else if (keys_of(*theirs) != keys_of(base) && keys_of(*theirs) != keys_of(*ours)) {
    policy = sops::merged_policy(base.policy(), ours->policy(), theirs->policy(), context.keys);
    if (!policy) refuse_keys("both sides were rekeyed, and their key groups or settings cannot be joined");
  }
  ours->merge_with(std::move(theirs), std::move(policy));
  return {std::move(ours), std::move(drafts)};
}

OpenVersions open_whole_versions(const MergeVersions& versions, const FileContext& context) {
  const Opened ours = open_message(versions.ours, context.keys);
  const Opened theirs = open_message(versions.theirs, context.keys);
  const Opened base = cipher_of(versions.base) != nullptr ? open_message(versions.base, context.keys) : Opened();
  const bool both_rekeyed =
      ours.sealing != base.sealing && theirs.sealing != base.sealing && ours.sealing != theirs.sealing;
  if (both_rekeyed && !context.target.names_keys()) refuse_keys("both sides were rekeyed");
  return {require_encrypted(ours.sealing == base.sealing ? versions.theirs : versions.ours, context),
          {base.plaintext, ours.plaintext, theirs.plaintext}};
}

/// The versions are opened as one text, so that a mark in any of the drafts keeps its value's keys.
OpenVersions open_inline_versions(const MergeVersions& versions, const FileContext& context) {
  const std::string between =
      fmt::format("\n--- # {}\n", stand_in_for(versions.base + versions.ours + versions.theirs));
  auto file = open_inline_file(versions.ours + between + versions.theirs + between + versions.base, context);
  const std::string all = file->draft();
  const std::vector<std::string_view> drafts = split(all, between);
  if (drafts.size() != 3) throw_damaged("one of its versions ends inside an encrypted value");
  return {std::move(file), {std::string(drafts[2]), std::string(drafts[0]), std::string(drafts[1])}};
}

bool is_marker(std::string_view line, char sign) {
  constexpr size_t kSigns = 7;
  return line.starts_with(std::string(kSigns, sign)) && (line.size() == kSigns || is_space(line[kSigns]));
}

}  // namespace

std::string merge_sops(const MergeVersions& versions, const FileContext& context) {
  if (!sops::recognises(versions.ours) || !sops::recognises(versions.theirs) ||
      (!versions.base.empty() && !sops::recognises(versions.base))) {
    throw Error({.summary = "only SOPS files can be merged", .hint = "git merges files with inline values by itself"});
  }
  const FileSyntax syntax = sops::SopsFile(versions.ours, context).syntax();
  const auto [file, drafts] = open_sops_versions(versions, context);
  return file->revise(DraftMerger(syntax, context.name).merge(drafts));
}

Conflict open_conflict(const MergeVersions& versions, const FileContext& context) {
  const std::optional<Format> format = format_of(versions.ours);
  if (format != format_of(versions.theirs)) refuse_keys("the two sides of the conflict are in different formats");
  const auto open_versions = format == Format::kSops ? open_sops_versions : open_whole_versions;
  auto [file, drafts] = format ? open_versions(versions, context) : open_inline_versions(versions, context);
  return {std::move(file), merge_lines_with_markers(drafts.base, drafts.ours, drafts.theirs)};
}

size_t find_conflict_marker(std::string_view text) {
  size_t first = std::string_view::npos;
  for (size_t at = 0; at < text.size(); at = next_line_start(text, at)) {
    const std::string_view line = line_after(text, at);
    if (first == std::string_view::npos && is_marker(line, '<')) first = at;
    if (first != std::string_view::npos && is_marker(line, '>')) return first;
  }
  return std::string_view::npos;
}

MergeVersions sides_of(std::string_view marked) {
  MergeVersions sides;
  char part = '>';
  for (size_t at = 0, next = 0; at < marked.size(); at = next) {
    next = next_line_start(marked, at);
    const std::string_view line = marked.substr(at, next - at);
    if (std::string_view("<|=>").find(line[0]) != std::string_view::npos && is_marker(line, line[0])) {
      part = line[0];
      continue;
    }
    if (part == '>' || part == '<') sides.ours += line;
    if (part == '>' || part == '=') sides.theirs += line;
  }
  return sides;
}

}  // namespace inlay::secrets
