#include "secrets/merge.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/strings.h"
#include "formats/json.h"
#include "secrets/inline_file.h"
#include "secrets/line_merge.h"
#include "secrets/sops_file.h"
#include "secrets/sops_syntax.h"

namespace inlay::secrets {
namespace {

[[noreturn]] void refuse(std::string detail) {
  throw Error({.summary = "the two versions conflict",
               .detail = std::move(detail),
               .hint = "'inlay secret edit' shows both sides; then 'git add' the file"});
}

/// By path.
using Values = std::map<std::string, Node>;

class Merger {
 public:
  Merger(Syntax syntax, std::string name) : syntax_(syntax), name_(std::move(name)) {}

  std::string merge(const Versions& plain) const {
    std::optional<std::string> merged = merge_lines(plain.base, plain.ours, plain.theirs);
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
    return parse_document(make_source(name_, text, Secrecy::kSecret), syntax_, Dialect::kDraft);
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
      if (!same(had, wanted, path)) text = assign_value(*parse(text), KeyPath::parse(path), value)->text();
    }
    return text;
  }

  Syntax syntax_;
  std::string name_;
};

[[noreturn]] void refuse_keys(Literal summary) {
  throw Error({.summary = summary,
               .hint = "take one side with 'git checkout --ours' or '--theirs', and make the other's changes again"});
}

/// Equal for two files that have the same data key, master keys and settings.
std::string keys_of(const sops::SopsFile& file) {
  return formats::to_json(Value::map(file.policy().entries()), {.keys = formats::JsonStyle::Keys::kSorted});
}

/// The file that is to take a merged draft, and the three drafts.
struct OpenVersions {
  std::unique_ptr<EncryptedFile> file;
  Versions drafts;
};

/// The side that was rekeyed gives the keys, or a removed recipient would come back.
OpenVersions open_sops_versions(const Versions& versions, const FileContext& context) {
  auto ours = std::make_unique<sops::SopsFile>(versions.ours, context);
  auto theirs = std::make_unique<sops::SopsFile>(versions.theirs, context);
  const bool has_base = sops::recognises(versions.base);
  sops::SopsFile base(has_base ? versions.base : versions.theirs, context);
  Versions drafts{has_base ? base.draft() : "", ours->draft(), theirs->draft()};

  std::optional<sops::Policy> policy;
  if (keys_of(*ours) == keys_of(base)) {
    if (keys_of(*theirs) != keys_of(base)) std::swap(ours, theirs);
  } else if (keys_of(*theirs) != keys_of(base) && keys_of(*theirs) != keys_of(*ours)) {
    policy = sops::merged_policy(base.policy(), ours->policy(), theirs->policy(), context.keys);
    if (!policy) refuse_keys("both sides were rekeyed, and their key groups or settings cannot be joined");
  }
  ours->merge_with(std::move(theirs), std::move(policy));
  return {std::move(ours), std::move(drafts)};
}

OpenVersions open_whole_versions(const Versions& versions, const FileContext& context) {
  const Opened ours = open_message(versions.ours, context.keys);
  const Opened theirs = open_message(versions.theirs, context.keys);
  const Opened base = cipher_of(versions.base) != nullptr ? open_message(versions.base, context.keys) : Opened();
  const bool both_rekeyed = ours.lock != base.lock && theirs.lock != base.lock && ours.lock != theirs.lock;
  if (both_rekeyed && !context.target.names_keys()) refuse_keys("both sides were rekeyed");
  return {require_encrypted(ours.lock == base.lock ? versions.theirs : versions.ours, context),
          {base.plaintext, ours.plaintext, theirs.plaintext}};
}

/// The versions are opened as one text, so that a mark in any of the drafts keeps its value's keys.
OpenVersions open_inline_versions(const Versions& versions, const FileContext& context) {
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

std::string merge_sops(const Versions& versions, const FileContext& context) {
  if (!sops::recognises(versions.ours) || !sops::recognises(versions.theirs) ||
      (!versions.base.empty() && !sops::recognises(versions.base))) {
    throw Error({.summary = "only SOPS files can be merged", .hint = "git merges files with inline values by itself"});
  }
  const Syntax syntax = sops::SopsFile(versions.ours, context).syntax();
  const auto [file, drafts] = open_sops_versions(versions, context);
  return file->revise(Merger(syntax, context.name).merge(drafts));
}

Conflict open_conflict(const Versions& versions, const FileContext& context) {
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

Versions sides_of(std::string_view marked) {
  Versions sides;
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
