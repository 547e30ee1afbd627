#include "watch/task.h"

#include <algorithm>

#include "base/strings.h"
#include "data/data.h"
#include "value/plain.h"
#include "watch/answers.h"
#include "watch/local_files.h"
#include "watch/log.h"

namespace inlay::watch {
namespace {

using resolve::as_fetched;

/// Notes all that an evaluation reads. Each local file is watched before it is read, so that no change falls in
/// between.
class InputRecorder final : public Reader {
 public:
  InputRecorder(Reader& reader, Answers& answers, LocalFiles& local_files, files::Inputs& seen)
      : reader_(reader), answers_(answers), local_files_(local_files), seen_(seen) {}

  Value read(const Reference& reference, const Site& site) override {
    seen_.references.try_emplace(as_fetched(reference), site);
    if (is_local_file(reference)) note(reference.path);
    if (site.view == AnswerView::kRaw) answers_.watch_raw_view(as_fetched(reference));
    return reader_.read(reference, site);
  }

  Value fail(const Error& error) override { return reader_.fail(error); }

  Value file(const std::string& path) override {
    note(path);
    return reader_.file(path);
  }

  Value once(const std::string& key, FunctionRef<Value()> make) override {
    if (key.starts_with(data::kListingKey)) note(key.substr(data::kListingKey.size()));
    return reader_.once(key, make);
  }

 private:
  void note(const std::string& path) {
    local_files_.add(path);
    seen_.paths.insert(path);
  }

  Reader& reader_;
  Answers& answers_;
  LocalFiles& local_files_;
  files::Inputs& seen_;
};

void log_change(const files::Change& change, Log& log) {
  const std::string& path = change.file.placement.path;
  const auto say = [&](Literal name, std::string_view verb) {
    log.say({name, fmt::format("{} {}", verb, path), {{"path", Value::text(path)}}});
  };
  switch (change.action) {
    case files::FileAction::kNone: return;
    case files::FileAction::kCreate: return say("created", "created");
    case files::FileAction::kUpdate: return say("updated", "updated");
    case files::FileAction::kAttributes: return say("updated", "set mode and owner of");
    case files::FileAction::kRemove: return say("removed", "removed");
    case files::FileAction::kLeave:
      return log.warn_once({.summary = "a file is no longer managed, and stays as it is",
                            .detail = path,
                            .hint = "-prune removes such files unless they were edited, and -forget keeps them"});
  }
}

}  // namespace

bool Changes::affect(const files::Inputs& inputs) const {
  return std::ranges::any_of(references, [&](const Reference& one) { return inputs.references.contains(one); }) ||
         std::ranges::any_of(paths, [&](const std::string& path) { return inputs.paths.contains(path); });
}

void add_inputs(files::Inputs& inputs, const files::Inputs& more) {
  inputs.paths.insert(more.paths.begin(), more.paths.end());
  for (const auto& [reference, site] : more.references) {
    inputs.references.try_emplace(inputs.references.end(), as_fetched(reference), site);
    if (is_local_file(reference)) inputs.paths.insert(reference.path);
  }
}

RenderRun::RenderRun(std::shared_ptr<Answers> answers, LocalFiles& local_files)
    : answers_(std::move(answers)), local_files_(local_files) {
  sources_.replace_all(answers_);
}

files::Settle RenderRun::settle_into(files::Inputs& seen) {
  return [this, &seen](FunctionRef<Value(Reader&)> evaluate) {
    return resolver_.settle([&](Reader& reader) {
      InputRecorder recorder(reader, *answers_, local_files_, seen);
      return evaluate(recorder);
    });
  };
}

std::vector<Diagnostic> deliver(std::span<const files::File> files, files::Others others, FileTarget& target) {
  const files::Plan plan = files::make_plan(files, files::Root(target.root), target.state, others);
  for (const Diagnostic& warning : plan.warnings) target.log.warn_once(warning);
  files::Applied applied = files::apply(plan, target.state, target.disclosure);
  for (const files::Change& change : std::span(plan.changes).first(applied.done)) {
    if (change.touches_file()) ++target.writes;
    log_change(change, target.log);
  }
  for (const files::Argv& command : applied.reloaded) {
    target.log.say({"ran", "ran " + join(command, " "), {{"command", list_of_texts(command)}}});
  }
  return std::move(applied.failures);
}

}  // namespace inlay::watch
