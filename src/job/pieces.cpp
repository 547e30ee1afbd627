#include "job/pieces.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.h"
#include "typing/typing.h"
#include "value/text.h"

namespace inlay::job {
namespace {

constexpr std::string_view kNotIssued = "(not issued yet: ";
constexpr std::string_view kNotRead = "(not read: ";

}  // namespace

bool is_all_plain(const JobBlock& block) {
  return std::ranges::all_of(block.labels, is_plain) &&
         std::ranges::all_of(block.attributes, is_plain, &JobAttribute::value) &&
         std::ranges::all_of(block.blocks, is_all_plain);
}

bool is_unread(std::string_view bytes) { return bytes.starts_with(kNotIssued) || bytes.starts_with(kNotRead); }

Splitter::Splitter(Delivery delivery, std::span<const resolve::Use> used) : delivery_(delivery) {
  for (const resolve::Use& use : used) {
    if (use.handling != resolve::Handling::kLeave) continue;
    const bool watched = cluster_reads(use.reference, delivery);
    (watched ? leaves_watches_ : leaves_issues_) = true;
    if (!watched && use.reference.effect == Effect::kRead) leaves_reads_ = true;
    if (watched && use.site.arguments.secret()) {
      throw Error({.summary = "the arguments of this call are secret, and the job would have to hold them",
                   .where = use.site.where,
                   .hint = "pass them through nonsensitive(), or read it at submission: -secrets variables, no watch",
                   .notes = {origin_note(use.site.arguments)}});
    }
  }
}

Pieces Splitter::to_pieces(const Value& value, std::string_view opener) const {
  Pieces pieces;
  if (is_scalar(value)) {
    add_text(typing::convert(value, Type::string()), opener, pieces);
    return pieces;
  }
  if (value.as_unknown().opaque()) {
    if (!is_unissued(value)) throw Error(needed_too_early(value, {}));
    return {unissued(value.as_unknown().lost_at.place(), value.deep_mark())};
  }
  for (const auto& part : pieces_of(value)) {
    const Placeholder* placeholder = std::get_if<Placeholder>(&part);
    if (placeholder == nullptr) {
      add_text(std::get<Value>(part), opener, pieces);
    } else if (cluster_reads(placeholder->reference, delivery_)) {
      pieces.push_back({Piece::Kind::kWatched, "", placeholder->mark, std::make_shared<Placeholder>(*placeholder)});
    } else {
      pieces.push_back(unissued(placeholder->where.place() + join(placeholder->path, "."), placeholder->mark));
    }
  }
  return pieces;
}

bool Splitter::is_unissued(const Value& unknown) const {
  // An opaque value no longer says what it came from. If it may be either kind, the run itself decides.
  if (unknown.as_unknown().opaque()) return leaves_issues_ && (!leaves_watches_ || unknown.has_secret());
  return std::ranges::none_of(unknown.as_unknown().pieces, [&](const std::variant<Value, Placeholder>& part) {
    const Placeholder* placeholder = std::get_if<Placeholder>(&part);
    return placeholder != nullptr && cluster_reads(placeholder->reference, delivery_);
  });
}

void Splitter::add_text(const Value& text, std::string_view opener, Pieces& pieces) const {
  const std::vector<Segment> all = segments_by_author(text);
  for (auto next = all.begin(); next != all.end();) {
    const auto written = std::find_if(next, all.end(), [](const Segment& one) { return one.mark.empty(); });
    add_marked({next, written}, opener, pieces);
    if (written == all.end()) break;
    pieces.push_back({Piece::Kind::kWritten, std::string(written->bytes)});
    next = written + 1;
  }
}

/// What a function made of the user's text and of data is all data, unless Nomad has to interpret some of it.
void Splitter::add_marked(std::span<const Segment> marked, std::string_view opener, Pieces& pieces) const {
  const auto opened_by = [&](Author author) {
    return std::ranges::find_if(marked, [&](const Segment& one) {
      return one.author == author && one.bytes.find(opener) != std::string_view::npos;
    });
  };
  if (const auto unclear = opened_by(Author::kUnclear); unclear != marked.end()) {
    throw Error(mixed_with_data(opener, unclear->mark));
  }
  const bool is_interpreted = opened_by(Author::kUser) != marked.end();
  const size_t first = pieces.size();
  for (const Segment& segment : marked) {
    const Mark mark = is_interpreted && segment.author == Author::kUser ? Mark() : segment.mark;
    if (pieces.size() == first || pieces.back().mark != mark) {
      const bool stored = mark.secret() && delivery_ != Delivery::kInline;
      const Piece::Kind as_data = stored ? Piece::Kind::kStored : Piece::Kind::kData;
      pieces.push_back({mark.empty() ? Piece::Kind::kWritten : as_data, "", mark});
    }
    pieces.back().bytes += segment.bytes;
  }
}

Piece Splitter::unissued(const std::string& identity, Mark mark) const {
  const bool stored = mark.secret() && delivery_ != Delivery::kInline;
  return {stored ? Piece::Kind::kStored : Piece::Kind::kData,
          fmt::format("{}{})", leaves_reads_ ? kNotRead : kNotIssued, identity), mark};
}

Diagnostic needed_too_early(const Value& unknown, const Range& where) {
  const Range& lost_at = unknown.as_unknown().lost_at;
  Diagnostic refusal{
      .summary = "this needs a value that only the cluster will know",
      .where = lost_at ? lost_at : where,
      .detail = "such a value can be joined into a string in a task's env, config or template data, and no more",
      .hint = "do this in a template block's own {{ }}, or read the value at submission: -secrets variables, no watch"};
  if (!unknown.deep_mark().empty()) refusal.notes.push_back("it comes from " + unknown.deep_mark().describe());
  return refusal;
}

std::string origin_note(Mark mark) {
  return (mark.secret() ? "it became secret through " : "it comes from ") + mark.describe();
}

Pieces split_run_time_names(std::string_view written) {
  Pieces pieces;
  size_t done = 0;
  for (size_t open = written.find("${"); open != std::string_view::npos; open = written.find("${", open + 2)) {
    size_t close = open + 2;
    while (close < written.size() && is_alphanumeric_or(written[close], "_-.")) ++close;
    if (close == open + 2 || !written.substr(close).starts_with('}')) continue;
    if (open > done) pieces.push_back({Piece::Kind::kWritten, std::string(written.substr(done, open - done))});
    pieces.push_back({Piece::Kind::kRunTime, std::string(written.substr(open + 2, close - open - 2))});
    done = close + 1;
  }
  if (done < written.size()) pieces.push_back({Piece::Kind::kWritten, std::string(written.substr(done))});
  return pieces;
}

bool is_nomads_own_name(std::string_view name) {
  return std::ranges::any_of(std::array{"NOMAD_", "attr.", "meta.", "node."},
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

std::optional<FetchedName> fetched_name(const Value& text, const std::set<std::string>& variables) {
  const auto is_likely = [&](const std::string& name) {
    return is_nomads_own_name(name) || name.starts_with("secret.") || variables.contains(name) ||
           (name == ascii_upper(name) && !is_digit(name.front()));
  };
  std::vector<Run> runs = text.runs();
  std::erase_if(runs, [](const Run& run) { return run.author == Author::kUser || run.begin == run.end; });
  auto run = runs.begin();
  size_t end = 0;
  for (const Piece& piece : split_run_time_names(text.as_text())) {
    const bool is_name = piece.kind == Piece::Kind::kRunTime;
    const size_t begin = std::exchange(end, end + piece.bytes.size() + (is_name ? 3 : 0));
    while (run != runs.end() && run->end <= begin) ++run;
    if (is_name && run != runs.end() && run->begin < begin + 2 && is_likely(piece.bytes))
      return FetchedName{piece.bytes, *run};
  }
  return std::nullopt;
}

Diagnostic mixed_with_data(std::string_view opener, Mark mark) {
  return {.summary = "Nomad would not interpret your text here, since it cannot be told from fetched data",
          .detail =
              fmt::format("text with {} went through a function together with such data, or a secret chose it", opener),
          .hint = R"(keep it outside the call, as in "${lower(local.user)}:${NOMAD_PORT_http}"; )"
                  "pass a condition that is no secret through nonsensitive()",
          .notes = {origin_note(mark)}};
}

std::optional<Diagnostic> unfilled_name(std::span<const Piece> pieces, const Range& where) {
  const auto is_own_name = [](const Piece& part) {
    return part.kind == Piece::Kind::kRunTime && is_nomads_own_name(part.bytes);
  };
  for (const Piece& piece : pieces) {
    if (piece.mark.empty() || std::ranges::none_of(split_run_time_names(piece.bytes), is_own_name)) continue;
    return Diagnostic{
        .summary = "a name like ${NOMAD_...} is part of a fetched or secret value, so Nomad will not fill it",
        .where = where,
        .hint = R"(if Nomad should, write the name in the job: replace(local.url, "@PORT@", "${NOMAD_PORT_http}"))",
        .notes = {origin_note(piece.mark)}};
  }
  return std::nullopt;
}

}  // namespace inlay::job
