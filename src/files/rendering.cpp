#include "files/rendering.h"

#include <algorithm>
#include <stdexcept>

#include "config/layers.h"
#include "crypto/digest.h"
#include "files/evaluation.h"
#include "formats/json.h"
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

  void add(const Hole& hole) {
    add(hole.reference);
    for (const std::string& key : hole.path) add(key);
    bytes_ += ';';
  }

  std::string finish() const { return crypto::digest(crypto::Hash::kSha256, bytes_); }

 private:
  std::string bytes_;
};

std::vector<const Reference*> issues_in(const Inputs& inputs) {
  std::vector<const Reference*> issues;
  for (const auto& [reference, site] : inputs.references) {
    if (reference.effect == Effect::kIssue) issues.push_back(&reference);
  }
  return issues;
}

/// Content that only joins issued parts with text says all by itself. For any other, every input counts.
std::string recipe_of(const Project& project, const Wanted& wanted, const Value& content, const Tracker& tracker) {
  Fingerprint recipe;
  recipe.add(content);
  if (!content.as_unknown().opaque()) return recipe.finish();
  for (const auto& [reference, site] : tracker.inputs().references) recipe.add(reference);
  for (const Value& answer : tracker.answers()) recipe.add(answer);
  for (const config::LoadedFile& file : project.configuration.layers().files) recipe.add(file.source->text());
  recipe.add(project.configuration.module().variables());
  recipe.add(project.flags);
  recipe.add(wanted.host->name);
  recipe.add(wanted.each);
  return recipe.finish();
}

/// Every file gets evaluators of its own, since what they remember would hide from its inputs what another file read.
Value content_of(const Project& project, const Wanted& wanted, const render::Variables& variables, Reader& reader) {
  BlockEvaluator evaluator(project, *wanted.host, variables, reader);
  const Value vars = evaluator.evaluate(wanted.block, "vars", wanted.each);
  const Value content = evaluator.evaluate(wanted.block, "content", wanted.each);
  if (content.is_pending()) return content;
  if (wanted.source.empty() == content.is_null()) {
    throw Error({.summary = content.is_null() ? Literal("a file's content is null") : "a file has both source and content",
                 .where = place_of(wanted.block, "content"),
                 .hint = "give it one of the two; an empty file has content = \"\""});
  }
  if (wanted.source.empty() && wanted.pipe.empty()) return content;

  const Value each = wanted.each.is_null() ? Value() : Value::map({{"each", wanted.each}});
  render::Renderer renderer(project.workbench, variables.with(each).with(vars), reader);
  const Range where = place_of(wanted.block, wanted.pipe.empty() ? "source" : "pipe");
  if (!wanted.source.empty()) return renderer.render(renderer.file(wanted.source, wanted.pipe, where));
  const std::string name = fmt::format("{} (the content of a file block)", where ? where.file->name() : "");
  return renderer.render({.name = name, .text = content, .pipe = wanted.pipe, .where = where});
}

/// A host's variables in one round, and what it took to load them.
struct HostData {
  HostData(const Project& project, const data::Host& whose, Issues issues, Reader& reader)
      : host(&whose), tracker(reader, issues) {
    tracker.attempt([&] { variables = project.variables(whose, tracker); });
  }

  const data::Host* host;
  Tracker tracker;
  std::optional<render::Variables> variables;
};

/// False while it lacks something.
bool render_one(const Project& project, Rendered& rendered, const HostData& data, Issues issues, Reader& reader) {
  const Wanted& wanted = rendered.wanted;
  Tracker tracker(reader, issues);
  tracker.set_subject(fmt::format("the file {}{}{}", wanted.placement.path, wanted.host->name.empty() ? "" : " of ", wanted.host->name));
  Value content = Value::pending();
  if (data.variables) tracker.attempt([&] { content = content_of(project, wanted, *data.variables, tracker); });
  tracker.include(data.tracker);
  if (!tracker.is_settled() || content.is_pending()) return false;
  if (content.is_unknown()) rendered.recipe = recipe_of(project, wanted, content, tracker);
  rendered.file.content = std::move(content);
  rendered.inputs = tracker.inputs();
  return true;
}

/// A file that has settled is not rendered again in later rounds.
resolve::Outcome render_all(const Project& project, std::span<Rendered* const> files, Issues issues, const Settle& settle) {
  std::vector<bool> settled(files.size());
  resolve::Outcome outcome = settle([&](Reader& reader) {
    std::optional<HostData> data;
    for (size_t i = 0; i < files.size(); ++i) {
      if (settled[i]) {
        replay(files[i]->inputs, issues, reader);
        continue;
      }
      const data::Host& host = *files[i]->wanted.host;
      if (!data || data->host != &host) data.emplace(project, host, issues, reader);
      settled[i] = render_one(project, *files[i], *data, issues, reader);
    }
    return Value();
  });
  if (std::find(settled.begin(), settled.end(), false) != settled.end()) throw std::logic_error("a file is still pending");
  return outcome;
}

/// The file as it lies there, if its record says that it is still good.
std::optional<File> present_file(const Rendered& rendered, const Root& root, const State& state) {
  const auto known = state.files.find(rendered.file.placement.path);
  if (known == state.files.end()) return std::nullopt;
  const std::optional<Term>& term = known->second.term;
  if (!term || term->recipe != state.digest(rendered.recipe) || term->due() <= now()) return std::nullopt;
  const std::optional<std::string> bytes = read_file_if_present(root.find(known->first).path);
  if (!bytes || state.digest(*bytes) != known->second.digest) return std::nullopt;
  return File{rendered.file.placement, Value::text(*bytes).marked(Mark(Secrecy::kSecret, "an earlier issue")), term};
}

/// The files that await an issue, in sets that share none with one another.
std::vector<std::vector<Rendered*>> sets_by_issue(std::span<Rendered> files) {
  std::map<Reference, std::vector<Rendered*>> users;
  for (Rendered& file : files) {
    if (!file.awaits_issue()) continue;
    for (const Reference* issue : issues_in(file.inputs)) users[*issue].push_back(&file);
  }
  std::vector<std::vector<Rendered*>> sets;
  std::set<const Rendered*> placed;
  for (Rendered& first : files) {
    if (!first.awaits_issue() || !placed.insert(&first).second) continue;
    std::vector<Rendered*>& set = sets.emplace_back(1, &first);
    for (size_t i = 0; i < set.size(); ++i) {
      for (const Reference* issue : issues_in(set[i]->inputs)) {
        for (Rendered* user : std::exchange(users[*issue], {})) {
          if (placed.insert(user).second) set.push_back(user);
        }
      }
    }
  }
  return sets;
}

}  // namespace

std::vector<Rendered> render_files(const Project& project, std::span<const Wanted> wanted, const Settle& settle) {
  std::vector<Rendered> rendered;
  rendered.reserve(wanted.size());
  std::vector<Rendered*> all;
  all.reserve(wanted.size());
  for (const Wanted& one : wanted) all.push_back(&rendered.emplace_back(Rendered{.wanted = one, .file = {one.placement}}));
  render_all(project, all, Issues::kLeave, settle);
  return rendered;
}

void keep_issued(std::span<Rendered> files, const Root& root, const State& state) {
  for (const std::vector<Rendered*>& set : sets_by_issue(files)) {
    std::vector<File> present;
    for (const Rendered* rendered : set) {
      std::optional<File> file = present_file(*rendered, root, state);
      // After a run that was cut off, a certificate and its key may be of two issues.
      if (!file || (!present.empty() && file->term->begins != present.front().term->begins)) break;
      present.push_back(*std::move(file));
    }
    if (present.size() < set.size()) continue;
    for (size_t i = 0; i < set.size(); ++i) set[i]->file = std::move(present[i]);
  }
}

void issue_remaining(const Project& project, std::span<Rendered> files, const State* state, const Settle& settle) {
  std::vector<Rendered*> remaining;
  for (Rendered& file : files) {
    if (file.awaits_issue()) remaining.push_back(&file);
  }
  if (remaining.empty()) return;
  const UnixTime begins = now();
  std::map<Reference, UnixTime> ends;
  for (const resolve::Use& use : render_all(project, remaining, Issues::kMake, settle).used) {
    if (use.lease) ends[use.reference] = std::chrono::system_clock::to_time_t(use.lease->ends);
  }
  for (Rendered* rendered : remaining) {
    // An issue that names no end gets 0, and so is never kept.
    std::optional<UnixTime> first_end;
    for (const Reference* issue : issues_in(rendered->inputs)) first_end = std::min(first_end.value_or(ends[*issue]), ends[*issue]);
    if (state != nullptr && first_end > 0) rendered->file.term = Term{state->digest(rendered->recipe), begins, *first_end};
  }
}

std::vector<File> files_of(std::span<const Rendered> rendered) {
  std::vector<File> files;
  files.reserve(rendered.size());
  for (const Rendered& one : rendered) files.push_back(one.file);
  return files;
}

}  // namespace inlay::files
