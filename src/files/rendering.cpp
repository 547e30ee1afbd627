#include "files/rendering.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/file.h"
#include "base/limits.h"
#include "config/blocks.h"
#include "crypto/digest.h"
#include "files/evaluation.h"
#include "files/inputs.h"
#include "files/written.h"
#include "formats/json.h"
#include "gotpl/written_files.h"
#include "layers/layers.h"
#include "value/unknown.h"

namespace inlay::files {
namespace {

/// Digests texts and values so that no two lists of them give the same bytes.
class Fingerprint {
 public:
  void add(std::string_view text) { bytes_.append(fmt::format("{}:", text.size())).append(text); }

  void add(const Reference& reference) {
    for (const std::string* part : {&reference.source, &reference.cluster, &reference.path}) add(*part);
    for (const auto& [name, value] : reference.params) add(name + "=" + value);
    bytes_ += ';';
  }

  void add(const Value& value) {
    bytes_ += static_cast<char>('a' + static_cast<int>(value.kind()));
    if (value.is_text()) {
      add(value.as_text());
    } else if (value.is_seq()) {
      for (const Value& item : value.items()) add(item);
    } else if (value.is_map()) {
      for (const Entry* entry : value.sorted_entries()) {
        add(entry->key);
        add(entry->value);
      }
    } else if (value.is_unknown()) {
      for (const auto& piece : value.as_unknown().pieces) std::visit([&](const auto& part) { add(part); }, piece);
    } else if (value.is_bool() || value.is_number()) {
      add(formats::to_json(value));
    }
    bytes_ += ';';
  }

  void add(const Placeholder& placeholder) {
    add(placeholder.reference);
    for (const std::string& key : placeholder.path) add(key);
    bytes_ += ';';
  }

  std::string finish() const { return crypto::digest(crypto::Hash::kSha256, bytes_); }

 private:
  std::string bytes_;
};

/// Content that only joins issued parts with text says all by itself. For any other, every input counts.
std::string recipe_of(const Project& project, const RenderedFile& rendered, const InputTracker& tracker) {
  const Wanted& wanted = rendered.wanted;
  Fingerprint recipe;
  bool is_opaque = false;
  for (const File* file : rendered.all()) {
    if (file != &rendered.file) recipe.add(file->placement.path);
    recipe.add(file->content);
    is_opaque = is_opaque || (file->content.is_unknown() && file->content.as_unknown().opaque());
  }
  if (!is_opaque) return recipe.finish();
  for (const auto& [reference, site] : tracker.inputs().references) recipe.add(reference);
  for (const Value& answer : tracker.answers()) recipe.add(answer);
  for (const layers::LoadedFile& file : project.configuration.layers().files) recipe.add(file.source->bytes());
  recipe.add(project.configuration.module().variables());
  recipe.add(project.flags);
  recipe.add(wanted.host->name);
  recipe.add(wanted.each);
  return recipe.finish();
}

/// What the state keeps of a recipe. It also covers which files the template wrote, since the issue may decide that.
std::string stored_recipe(const std::string& recipe, std::span<const File> written, const State& state) {
  Fingerprint places;
  for (const File& file : written) {
    const Attributes& attributes = file.placement.attributes;
    for (const std::string& part :
         {file.placement.path, attributes.owner, attributes.group, attributes.mode ? mode_text(*attributes.mode) : ""})
      places.add(part);
  }
  return state.digest(written.empty() ? recipe : recipe + places.finish());
}

/// The attributes that may hold secrets.
struct FileBody {
  Value vars;
  Value content;
};

Value content_of(const Project& project, const Wanted& wanted, const FileBody& body, const render::Variables& variables,
                 Reader& reader, std::vector<File>& written) {
  if (body.content.is_pending()) return body.content;
  if (wanted.source.empty() == body.content.is_null()) {
    throw Error(
        {.summary = body.content.is_null() ? Literal("a file's content is null") : "a file has both source and content",
         .where = place_of(wanted.block, "content"),
         .hint = "give it either a source or a string as its content; an empty file has content = \"\""});
  }
  const gotpl::Restrictions restrictions = config::restrictions_of(wanted.block);
  const bool expects_go = wanted.delimiters != gotpl::Delimiters() || restrictions != gotpl::Restrictions();
  if (wanted.source.empty() && wanted.pipe.empty() && !expects_go) return body.content;

  const Value each = wanted.each.is_null() ? Value() : Value::map({{"each", wanted.each}});
  render::Renderer renderer(project.runtime, variables.with(each).with(body.vars), reader);
  const Range where = place_of(wanted.block, wanted.pipe.empty() ? "source" : "pipe");
  const std::string name = fmt::format("{} (the content of a file block)", where ? where.file->name() : "");
  render::Input input = wanted.source.empty()
                            ? render::Input{.name = name, .text = body.content, .pipe = wanted.pipe, .where = where}
                            : renderer.file(wanted.source, wanted.pipe, where);
  input.delimiters = wanted.delimiters;
  input.restrictions = restrictions;
  std::vector<gotpl::WrittenFile> asked_for;
  input.written_files = &asked_for;
  Value content = renderer.render(input);
  for (const gotpl::WrittenFile& file : asked_for) written.push_back(managed_file(file, wanted));
  std::ranges::sort(written, {}, [](const File& file) -> const std::string& { return file.placement.path; });
  return content;
}

/// Renders one host's files in one round.
class HostRound {
 public:
  HostRound(const Project& project, const data::Host& host, Issues issues, Reader& reader)
      : project_(project), host_(host), issues_(issues), reader_(reader), data_tracker_(reader, issues, host.name) {
    data_tracker_.attempt([&] { variables_ = project.variables(host, data_tracker_); });
  }

  bool is_for(const Wanted& wanted) const { return wanted.host.get() == &host_; }

  /// Gives false while the file needs a value that is not fetched yet.
  bool render(RenderedFile& rendered) {
    if (!variables_) return false;
    const Wanted& wanted = rendered.wanted;
    const std::string subject =
        fmt::format("the file {}{}{}", wanted.placement.path, host_.name.empty() ? "" : " of ", host_.name);
    InputTracker tracker(reader_, issues_, host_.name);
    tracker.set_subject(subject);
    Value content = Value::pending();
    std::vector<File> written;
    tracker.attempt([&] {
      const FileBody body = body_of(wanted, subject);
      tracker.include(last_->tracker);
      content = content_of(project_, wanted, body, *variables_, tracker, written);
    });
    tracker.include(data_tracker_);
    if (!tracker.is_settled() || content.is_pending()) {
      rendered.inputs = tracker.take_inputs();
      return false;
    }
    rendered.file.content = std::move(content);
    rendered.written = std::move(written);
    if (rendered.awaits_issue()) rendered.recipe = recipe_of(project_, rendered, tracker);
    rendered.inputs = tracker.take_inputs();
    return true;
  }

 private:
  struct Evaluation {
    Evaluation(const HostRound& round, const Wanted& wanted)
        : label(wanted.block.label()),
          tracker(round.reader_, round.issues_, round.host_.name),
          evaluator(round.project_, round.host_, *round.variables_, tracker) {}

    FileBody run(const Wanted& wanted, const std::string& subject) {
      tracker.set_subject(subject);
      return {evaluator.evaluate(wanted.block, "vars", wanted.each),
              evaluator.evaluate(wanted.block, "content", wanted.each)};
    }

    std::string label;
    InputTracker tracker;
    BlockEvaluator evaluator;
  };

  /// An evaluator remembers locals and data, which hides from a file's inputs what an earlier file read for them. So a
  /// file gets a new one, unless it is of the same block and reads nothing of its own: then it counts the earlier
  /// file's inputs as its own, and a large local is not worked out again for each turn of a `for_each`.
  FileBody body_of(const Wanted& wanted, const std::string& subject) {
    std::unique_ptr<Evaluation> evaluation = std::move(last_);
    std::optional<FileBody> body;
    if (evaluation && evaluation->label == wanted.block.label() && issues_in(evaluation->tracker.inputs()).empty()) {
      const size_t reads = evaluation->tracker.reads();
      body = evaluation->run(wanted, subject);
      if (evaluation->tracker.reads() != reads) body.reset();
    }
    if (!body) {
      evaluation = std::make_unique<Evaluation>(*this, wanted);
      body = evaluation->run(wanted, subject);
    }
    last_ = std::move(evaluation);
    return *body;
  }

  const Project& project_;
  const data::Host& host_;
  Issues issues_;
  Reader& reader_;
  InputTracker data_tracker_;
  std::optional<render::Variables> variables_;
  std::unique_ptr<Evaluation> last_;
};

/// Counts the contents that one run holds. Files that share their bytes count once.
class HeldContents {
 public:
  void add(const RenderedFile& rendered) {
    for (const File* file : rendered.all()) {
      if (file->content.is_text() && counted_.insert(file->content.as_text().data()).second)
        bytes_ += file->content.as_text().size();
    }
    if (bytes_ <= kMostBytes) return;
    throw Error({.summary = "the managed files are too large together",
                 .where = rendered.wanted.block.where(),
                 .detail = fmt::format("the limit is {} bytes in one run", kMostBytes),
                 .hint = "make bundles for fewer hosts at a time with -limit, or deliver large files by other means",
                 .cause = Cause::kLimit});
  }

 private:
  /// The file that passes the limit is in memory by then, and may add `limits::kFileBytes`.
  static constexpr size_t kMostBytes = size_t{256} << 20U;

  std::set<const char*> counted_;
  size_t bytes_ = 0;
};

/// A file that has settled is not rendered again in later rounds.
resolve::Outcome render_all(const Project& project, std::span<RenderedFile* const> files, Issues issues,
                            const Settle& settle) {
  std::vector<bool> settled(files.size());
  HeldContents held;
  resolve::Outcome outcome = settle([&](Reader& reader) {
    std::optional<HostRound> host;
    for (size_t i = 0; i < files.size(); ++i) {
      if (settled[i]) {
        replay(files[i]->inputs, issues, reader);
        continue;
      }
      const Wanted& wanted = files[i]->wanted;
      if (!host || !host->is_for(wanted)) host.emplace(project, *wanted.host, issues, reader);
      settled[i] = host->render(*files[i]);
      if (settled[i]) held.add(*files[i]);
    }
    return Value();
  });
  if (std::find(settled.begin(), settled.end(), false) != settled.end())
    throw std::logic_error("a file is still pending");
  std::vector<Diagnostic> clashes;
  for (auto& [index, clash] : clashes_among({files.data(), files.size()})) clashes.push_back(std::move(clash));
  if (!clashes.empty()) throw Error::all(std::move(clashes));
  return outcome;
}

/// Gives `file` the content that lies at its place, if that is what the state recorded.
bool take_present(File& file, const Root& root, const State& state) {
  const Record& record = *state.record(file.placement.path);
  const std::optional<std::string> bytes = read_file_if_present(root.find(file.placement.path).path);
  if (!bytes || state.digest(*bytes) != record.digest) return false;
  const Mark mark = record.secret ? Mark(Secrecy::kSecret, "an earlier issue") : Mark();
  file = {file.placement, Value::text(*bytes).marked(mark), record.term};
  return true;
}

/// The file as it lies there, and then those that its template wrote, if their records say that they are still good.
std::vector<File> present_files(const RenderedFile& rendered, const Root& root, const State& state) {
  const Record* own = state.record(rendered.file.placement.path);
  if (own == nullptr || !own->term || own->term->due() <= now()) return {};
  std::vector<File> files;
  for (const File* file : rendered.all()) {
    const Record* record = state.record(file->placement.path);
    if (record != nullptr && record->term && record->term->recipe == own->term->recipe &&
        record->term->begins == own->term->begins)
      files.push_back(*file);
  }
  const bool is_good = own->term->recipe == stored_recipe(rendered.recipe, std::span(files).subspan(1), state) &&
                       std::ranges::all_of(files, [&](File& file) { return take_present(file, root, state); });
  return is_good ? files : std::vector<File>();
}

/// A branch that an issued value decides is not entered before the issue, so no recipe knows what it reads.
bool reads_more(const Inputs& after, const Inputs& before) {
  const auto is_foreseen = [&](const auto& read) {
    return read.first.effect == Effect::kIssue || before.references.contains(read.first);
  };
  return !std::ranges::includes(before.paths, after.paths) ||
         !std::ranges::includes(before.variables, after.variables) ||
         !std::ranges::all_of(after.references, is_foreseen);
}

}  // namespace

bool RenderedFile::awaits_issue() const {
  const auto is_unknown = [](const File& one) { return !one.content.is_text(); };
  return is_unknown(file) || std::ranges::any_of(written, is_unknown);
}

std::vector<const File*> RenderedFile::all() const {
  std::vector<const File*> files = {&file};
  for (const File& one : written) files.push_back(&one);
  return files;
}

std::vector<RenderedFile> render_files(const Project& project, std::span<const Wanted> wanted, const Settle& settle) {
  std::vector<RenderedFile> rendered;
  rendered.reserve(wanted.size());
  const auto all = vector_of<RenderedFile*>(wanted, [&](const Wanted& one) {
    return &rendered.emplace_back(RenderedFile{.wanted = one, .file = {one.placement}});
  });
  render_all(project, all, Issues::kLeave, settle);
  return rendered;
}

std::vector<bool> render_once(const Project& project, std::span<RenderedFile> files, Reader& reader) {
  HostRound host(project, *files.front().wanted.host, Issues::kLeave, reader);
  std::vector<bool> settled;
  for (RenderedFile& file : files) settled.push_back(host.render(file));
  return settled;
}

void keep_issued(std::span<RenderedFile> files, const Root& root, const State& state) {
  std::vector<RenderedFile*> waiting;
  std::vector<const Inputs*> inputs;
  for (RenderedFile& file : files) {
    if (!file.awaits_issue()) continue;
    waiting.push_back(&file);
    inputs.push_back(&file.inputs);
  }
  for (const std::vector<size_t>& group : groups_by_issue(inputs)) {
    std::vector<std::vector<File>> present;
    for (const size_t index : group) {
      std::vector<File> own = present_files(*waiting[index], root, state);
      // After a run that was cut off, a certificate and its key may be of two issues.
      if (own.empty() || (!present.empty() && own.front().term->begins != present.front().front().term->begins)) break;
      present.push_back(std::move(own));
    }
    if (present.size() < group.size()) continue;
    for (size_t i = 0; i < group.size(); ++i) {
      waiting[group[i]]->file = present[i].front();
      waiting[group[i]]->written.assign(present[i].begin() + 1, present[i].end());
    }
  }
}

void issue_remaining(const Project& project, std::span<RenderedFile> files, const State* state, const Settle& settle) {
  std::vector<RenderedFile*> remaining;
  std::map<const RenderedFile*, Inputs> foreseen;
  for (RenderedFile& file : files) {
    if (!file.awaits_issue()) continue;
    remaining.push_back(&file);
    foreseen[&file] = file.inputs;
  }
  if (remaining.empty()) return;
  const UnixTime begins = now();
  std::map<Reference, UnixTime> ends;
  for (const resolve::Use& use : render_all(project, remaining, Issues::kMake, settle).used) {
    if (use.lease) ends[use.reference] = std::chrono::system_clock::to_time_t(use.lease->ends);
  }
  for (RenderedFile* rendered : remaining) {
    rendered->recipe_is_whole = !reads_more(rendered->inputs, foreseen.at(rendered));
    // An issue that names no end gets 0, and so is never kept.
    std::optional<UnixTime> first_end;
    for (const Reference& issue : issues_in(rendered->inputs))
      first_end = std::min(first_end.value_or(ends[issue]), ends[issue]);
    if (state == nullptr || first_end.value_or(0) <= 0) continue;
    const std::string recipe =
        rendered->recipe_is_whole ? stored_recipe(rendered->recipe, rendered->written, *state) : "";
    rendered->file.term = Lifetime{recipe, begins, first_end.value_or(0)};
    for (File& file : rendered->written) file.term = rendered->file.term;
  }
}

std::vector<File> files_of(std::span<const RenderedFile> rendered) {
  std::vector<File> files;
  for (const RenderedFile& one : rendered) {
    for (const File* file : one.all()) files.push_back(*file);
  }
  return files;
}

}  // namespace inlay::files
