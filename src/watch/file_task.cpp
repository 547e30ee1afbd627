#include "watch/file_task.h"

#include <algorithm>

#include "base/functional.h"
#include "config/blocks.h"
#include "files/written.h"

namespace inlay::watch {
namespace {

/// Parsed texts are kept by their content, so those that change pile up unless all are dropped now and then.
constexpr size_t kCallsBetweenForgetting = 128;

bool same_block(const files::Wanted& a, const files::Wanted& b) {
  return a.source == b.source && a.pipe == b.pipe && a.delimiters == b.delimiters && a.placement == b.placement &&
         a.watch == b.watch && a.block.label() == b.block.label() && same_data(a.each, b.each);
}

MadeOnce make_once() { return std::make_shared<MadeOnce::element_type>(); }

std::shared_ptr<const files::Inputs> joined(files::Inputs inputs, const files::Inputs& more) {
  inputs.references.insert(more.references.begin(), more.references.end());
  inputs.paths.insert(more.paths.begin(), more.paths.end());
  return std::make_shared<files::Inputs>(std::move(inputs));
}

}  // namespace

FileTask::FileTask(const files::Project& project, Lister list, PlacedFiles& placed, Duration usual_gather)
    : project_(project),
      list_(std::move(list)),
      placed_(placed),
      usual_gather_(usual_gather),
      has_stages_(!config::stage_blocks(project.configuration).empty()) {}

void FileTask::dry_run(const files::Settle& settle) {
  const std::vector<files::RenderedFile> rendered = files::render_files(project_, list_(settle).files, settle);
  files::make_plan(files::files_of(rendered), placed_.root(), placed_.state(), files::Others::kIgnore);
}

OutputsRendered FileTask::render(std::span<const OutputName> names, RenderRun& run) {
  // A call that has paused for a stage still uses what was parsed.
  if (calls_under_way_ == 0 && calls_since_forgetting_ >= kCallsBetweenForgetting) {
    project_.runtime.forget();
    calls_since_forgetting_ = 0;
  }
  ++calls_since_forgetting_;
  ++calls_under_way_;
  OutputsRendered report;
  // Files that begin a try together share its time and its random values.
  const MadeOnce fresh = make_once();
  std::map<MadeOnce, Files> batches;
  for (const OutputName& name : names) {
    if (name == kRootOutput) {
      report.results.push_back(relist(run, report));
    } else if (const auto file = files_.find(name); file != files_.end()) {
      if (!file->second->made_once) file->second->made_once = fresh;
      batches[file->second->made_once].push_back(file->second);
    } else {
      report.results.push_back({name});
    }
  }
  for (auto& [made_once, files] : batches) {
    std::ranges::sort(files, {}, &Managed::rank);
    render_together(files, run, report.results);
  }
  refuse_clashes(report.results);
  for (const OutputResult& result : report.results) {
    if (result.failure) end_try(result.name);
  }
  --calls_under_way_;
  return report;
}

OutputResult FileTask::relist(RenderRun& run, OutputsRendered& report) {
  if (!list_made_once_) list_made_once_ = make_once();
  files::Listing listing;
  OutputResult result = run.attempt(list_made_once_, [&](const files::Settle& settle) { listing = list_(settle); });
  result.name = kRootOutput;
  if (result.lacking.empty()) list_made_once_.reset();
  if (!result.is_complete()) return result;
  for (const std::string& folder : listing.inputs.paths) run.watch(folder);
  std::erase_if(listing.inputs.references, [](const auto& read) { return read.first.effect == Effect::kIssue; });
  result.inputs = list_inputs_ = joined(std::move(listing.inputs), run.inputs_seen());
  report.listing = take_listing(std::move(listing.files));
  return result;
}

std::vector<OutputSpec> FileTask::take_listing(std::vector<files::Wanted> wanted) {
  auto before = std::exchange(files_, {});
  std::vector<OutputSpec> specs;
  std::set<OutputName> names;
  for (files::Wanted& one : wanted) {
    OutputSpec& spec = specs.emplace_back(spec_of(one));
    std::shared_ptr<Managed>& file = files_[spec.name] = before[spec.name];
    // A template that writes files is looked at again, since the list may now have one of their places.
    spec.is_changed = !file || !same_block(file->wanted, one) || !file->rendered.written.empty();
    if (!file)
      file = std::make_shared<Managed>(Managed{.wanted = one, .rendered = files::RenderedFile{one, {one.placement}}});
    file->wanted = std::move(one);
    file->rank = names.size();
    names.insert(spec.name);
  }
  placed_.expect(std::move(names));
  return specs;
}

OutputSpec FileTask::spec_of(const files::Wanted& wanted) const {
  const bool runs_programs = has_stages_ || !wanted.placement.validate.empty();
  OutputSpec spec{.name = wanted.placement.path,
                  .lane = runs_programs ? "block " + wanted.block.label() : "",
                  .on_change = wanted.placement.on_change,
                  .source = wanted.source};
  if (const files::WatchKeys& own = wanted.watch; own.gather || own.gather_max) {
    const Duration pause = own.gather.value_or(usual_gather_);
    spec.gathering = {pause, own.gather_max.value_or(4 * pause)};
  }
  return spec;
}

/// The files share one loading of the host's data. One that fails is rendered again alone, for its own error.
void FileTask::render_together(const Files& files, RenderRun& run, std::vector<OutputResult>& results) {
  if (files.size() == 1) return results.push_back(render_alone(*files.front(), run));
  auto rendered = vector_of<files::RenderedFile>(
      files, [](const auto& file) { return files::RenderedFile{file->wanted, {file->wanted.placement}}; });
  std::vector<bool> settled(files.size());
  run.attempt(files.front()->made_once, [&](const files::Settle& settle) {
    settle([&](Reader& reader) {
      settled = files::render_once(project_, rendered, reader);
      return Value();
    });
  });
  Files failed;
  for (size_t i = 0; i < files.size(); ++i) {
    if (settled[i]) {
      results.push_back(take_rendering(*files[i], std::move(rendered[i]), run));
    } else if (std::vector<Reference> lacking = run.lacking_among(rendered[i].inputs); !lacking.empty()) {
      results.push_back(
          {files[i]->name(), std::make_shared<files::Inputs>(std::move(rendered[i].inputs)), std::move(lacking)});
    } else {
      failed.push_back(files[i]);
    }
  }
  for (const auto& file : failed) results.push_back(render_alone(*file, run));
}

OutputResult FileTask::render_alone(Managed& file, RenderRun& run) {
  std::vector<files::RenderedFile> rendered;
  OutputResult result = run.attempt(file.made_once, [&](const files::Settle& settle) {
    rendered = files::render_files(project_, {&file.wanted, 1}, settle);
  });
  result.name = file.name();
  return result.is_complete() ? take_rendering(file, std::move(rendered.front()), run) : result;
}

OutputResult FileTask::take_rendering(Managed& file, files::RenderedFile rendered, const RenderRun& run) {
  // Only a file that awaits an issue needs its inputs again.
  files::Inputs inputs = rendered.awaits_issue() ? rendered.inputs : std::move(rendered.inputs);
  file.inputs = joined(std::move(inputs), {.paths = run.folders_seen()});
  has_writers_ = has_writers_ || !rendered.written.empty();
  file.rendered = std::move(rendered);
  return {file.name(), file.inputs};
}

void FileTask::refuse_clashes(std::vector<OutputResult>& results) const {
  if (!has_writers_) return;
  const auto all =
      vector_of<const files::RenderedFile*>(files_, [](const auto& file) { return &file.second->rendered; });
  for (const auto& [index, clash] : files::clashes_among(all)) {
    const auto result = std::ranges::find(results, all[index]->wanted.placement.path, &OutputResult::name);
    if (result != results.end() && result->is_complete()) result->failure = std::make_shared<Error>(clash);
  }
}

void FileTask::deliver(std::span<const OutputGroup> groups, RenderRun& run, OutputsDelivered& report) {
  ++calls_under_way_;
  std::vector<ReadyGroup> ready;
  for (const OutputGroup& group : groups) {
    Files files;
    for (const OutputName& name : group) {
      if (const auto file = files_.find(name); file != files_.end() && file->second->inputs) {
        files.push_back(file->second);
      } else {
        report.results.push_back({name, name == kRootOutput ? list_inputs_ : nullptr});
      }
    }
    if (files.empty()) continue;
    std::ranges::sort(files, {}, &Managed::rank);
    ReadyGroup one = issue(files, run);
    if (one.outputs.empty()) std::ranges::move(one.results, std::back_inserter(report.results));
    if (!one.outputs.empty()) ready.push_back(std::move(one));
  }
  --calls_under_way_;
  std::ranges::sort(ready, {}, [](const ReadyGroup& group) { return group.outputs.front().rank; });
  if (!ready.empty()) put(ready, report);
  for (const OutputResult& result : report.results) {
    if (result.lacking.empty()) end_try(result.name);
  }
  placed_.sweep(report);
}

FileTask::ReadyGroup FileTask::issue(const Files& files, RenderRun& run) {
  auto rendered = vector_of<files::RenderedFile>(files, [](const auto& file) { return file->rendered; });
  const auto awaits_issue = [&] { return std::ranges::any_of(rendered, &files::RenderedFile::awaits_issue); };
  const bool has_issues = awaits_issue();
  bool is_inherited = false;
  OutputResult outcome;
  if (has_issues) {
    const bool is_ours = std::ranges::any_of(rendered, [&](const files::RenderedFile& file) {
      return std::ranges::any_of(files::issues_in(file.inputs),
                                 [&](const Reference& one) { return run.is_asked_for(one); });
    });
    outcome = run.attempt(files.front()->made_once ? files.front()->made_once : make_once(),
                          [&](const files::Settle& settle) {
                            if (!is_ours) files::keep_issued(rendered, placed_.root(), placed_.state());
                            is_inherited = !awaits_issue();
                            files::issue_remaining(project_, rendered, &placed_.state(), settle);
                          });
  }
  ReadyGroup group;
  for (size_t i = 0; i < files.size(); ++i) {
    const Managed& file = *files[i];
    OutputResult& result = group.results.emplace_back(outcome);
    result.name = file.name();
    result.inputs =
        has_issues ? joined(*file.inputs, outcome.inputs ? *outcome.inputs : rendered[i].inputs) : file.inputs;
    if (!outcome.is_complete()) continue;
    // Nothing renews what an earlier process was issued.
    if (const std::optional<files::Lifetime>& term = rendered[i].file.term; term && is_inherited) {
      result.due = run.time_of(term->due());
      result.expires = run.time_of(term->ends);
    }
    group.outputs.push_back({file.name(), files::files_of({&rendered[i], 1}), file.rank, file.wanted.watch.mend});
  }
  return group;
}

/// The groups are written together. If that is refused, each half is tried alone, until the refusal is one group's.
void FileTask::put(std::span<ReadyGroup> groups, OutputsDelivered& report) {
  std::vector<OutputFiles> outputs;
  for (const ReadyGroup& group : groups) outputs.insert(outputs.end(), group.outputs.begin(), group.outputs.end());
  std::shared_ptr<const Error> failure;
  try {
    failure = placed_.put(outputs, report);
  } catch (const Error& error) {
    if (groups.size() > 1) {
      put(groups.first(groups.size() / 2), report);
      return put(groups.subspan(groups.size() / 2), report);
    }
    failure = std::make_shared<Error>(error);
  }
  for (ReadyGroup& group : groups) {
    for (OutputResult& result : group.results) report.results.emplace_back(std::move(result)).failure = failure;
  }
}

void FileTask::end_try(const OutputName& name) {
  if (const auto file = files_.find(name); file != files_.end()) file->second->made_once.reset();
}

}  // namespace inlay::watch
