#include "secrets/merge.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/strings.h"
#include "formats/line_diff.h"
#include "secrets/sops_file.h"

namespace inlay::secrets {
namespace {

using Lines = std::vector<std::string_view>;

[[noreturn]] void refuse(std::string detail) {
  throw Error({.summary = "the two versions conflict",
               .detail = std::move(detail),
               .hint = "our version is left in place: bring in theirs with 'inlay secret edit'"});
}

/// Lines of the base from `begin` to `end`, and what one side has in their place.
struct Hunk {
  size_t begin;
  size_t end;
  Lines lines;

  bool operator==(const Hunk&) const = default;
};

void add_hunks(const Lines& base, const Lines& side, std::vector<Hunk>& hunks) {
  size_t at = 0;
  bool in_hunk = false;
  for (const formats::LineEdit& edit : formats::diff_lines(base, side)) {
    const bool is_change = edit.kind != formats::LineEdit::Kind::kKept;
    if (!std::exchange(in_hunk, is_change) && is_change) hunks.push_back({at, at});
    if (edit.kind == formats::LineEdit::Kind::kAdded) {
      hunks.back().lines.push_back(side[edit.index]);
    } else if (++at; is_change) {
      hunks.back().end = at;
    }
  }
}

/// Unlike git's merge, it takes changes to neighbouring lines, and lines added at one place.
std::optional<std::string> merge_lines(const Versions& plain) {
  const Lines base = split(plain.base, "\n");
  std::vector<Hunk> hunks;
  add_hunks(base, split(plain.ours, "\n"), hunks);
  add_hunks(base, split(plain.theirs, "\n"), hunks);
  std::ranges::stable_sort(hunks, {}, [](const Hunk& hunk) { return std::pair(hunk.begin, hunk.end); });
  hunks.erase(std::unique(hunks.begin(), hunks.end()), hunks.end());

  Lines merged;
  size_t at = 0;
  for (const Hunk& hunk : hunks) {
    if (hunk.begin < at) return std::nullopt;
    for (; at < hunk.begin; ++at) merged.push_back(base[at]);
    merged.insert(merged.end(), hunk.lines.begin(), hunk.lines.end());
    at = hunk.end;
  }
  for (; at < base.size(); ++at) merged.push_back(base[at]);
  return join(merged, "\n");
}

/// By path.
using Values = std::map<std::string, Node>;

class Merger {
 public:
  Merger(Syntax syntax, std::string name) : syntax_(syntax), name_(std::move(name)) {}

  std::string merge(const Versions& plain) const {
    std::optional<std::string> merged = merge_lines(plain);
    if (syntax_ == Syntax::kBinary && merged) return *merged;
    if (syntax_ == Syntax::kBinary) refuse("both change the same lines");
    const Values wanted = merge_values(values_in(plain.base), values_in(plain.ours), values_in(plain.theirs));
    if (merged && holds_exactly(*merged, wanted)) return *merged;
    // Commas make JSON's lines clash, and it has no comments that setting the values would lose.
    if (syntax_ == Syntax::kJson) merged = with_values(plain.ours, wanted);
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

  std::unique_ptr<Document> parse(const std::string& text) const {
    return parse_document(make_source(name_, text, Secrecy::kSecret), syntax_);
  }

  Values values_in(const std::string& text) const {
    Values values;
    if (!text.empty())
      for_each_value(*parse(text), [&](const std::string& path, const Node& node) { values[path] = node; });
    return values;
  }

  bool holds_exactly(const std::string& text, const Values& wanted) const {
    try {
      const Values found = values_in(text);
      return found.size() == wanted.size() &&
             std::ranges::all_of(found, [&](const auto& value) { return same(found, wanted, value.first); });
    } catch (const Error&) {
      return false;
    }
  }

  std::string with_values(std::string text, const Values& wanted) const {
    const Values had = values_in(text);
    for (const auto& [path, value] : wanted) {
      if (!same(had, wanted, path)) text = assign_value(*parse(text), KeyPath::parse(path), value);
    }
    return text;
  }

  Syntax syntax_;
  std::string name_;
};

}  // namespace

std::string merge_sops(const Versions& versions, const FileContext& context) {
  const bool has_base = !versions.base.empty();
  if (!sops::recognises(versions.ours) || !sops::recognises(versions.theirs) ||
      (has_base && !sops::recognises(versions.base))) {
    throw Error({.summary = "only SOPS files can be merged", .hint = "git merges files with inline values by itself"});
  }
  const sops::Outline ours = sops::outline_of(versions.ours, context);
  const std::string their_keys = sops::outline_of(versions.theirs, context).keys;
  const std::string base_keys = has_base ? sops::outline_of(versions.base, context).keys : their_keys;
  if (ours.keys != their_keys && ours.keys != base_keys && their_keys != base_keys) refuse("both were rekeyed");

  const std::unique_ptr<EncryptedFile> our_file = sops::open_file(versions.ours, context);
  const std::unique_ptr<EncryptedFile> their_file = sops::open_file(versions.theirs, context);
  const Versions plain{has_base ? sops::open_file(versions.base, context)->plaintext() : "", our_file->draft(),
                       their_file->draft()};
  // The side that was rekeyed gives the keys, or a removed recipient would come back.
  return (their_keys != base_keys ? their_file : our_file)->revise(Merger(ours.syntax, context.name).merge(plain));
}

}  // namespace inlay::secrets
