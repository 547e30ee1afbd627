#include "watch/file_task.h"

#include <algorithm>

#include "base/functional.h"
#include "base/time.h"
#include "base/trace.h"
#include "files/inputs.h"
#include "files/written.h"
#include "watch/answers.h"

namespace inlay::watch {
namespace {

/// Parsed texts are kept by their content, so those that change pile up unless all are dropped now and then.
constexpr size_t kUpdatesBetweenSweeps = 64;

bool same_recipe(const files::Wanted& a, const files::Wanted& b) {
  return a.source == b.source && a.pipe == b.pipe && a.block.label() == b.block.label() && same_data(a.each, b.each);
}

/// Says for the trace which input of a file has changed. A local file other than the template is not named, since a
/// secret may have chosen it.
std::string changed_input(const Changes& changes, const files::Inputs& inputs, const std::string& source) {
  for (const Reference& reference : changes.references) {
    const auto used = inputs.references.find(reference);
    if (used == inputs.references.end()) continue;
    // A command's words and an issue's parameters may hold a credential that was written in the open.
    const bool is_plain = sources::kind_of(reference).has_name() && reference.effect == Effect::kRead;
    return is_plain ? sources::describe(reference, used->second) : reference.source + "(...)";
  }
  return changes.paths.contains(source) ? "its source" : "a local file that it reads";
}

bool is_recorded_as_done(const files::File& file, const files::State& state) {
  const files::Record* record = state.record(file.placement.path);
  return record != nullptr && !record->owed && record->digest == state.digest(file.content.as_text());
}

}  // namespace

void FileTask::Failure::set(std::shared_ptr<const Error> cause) {
  error = std::move(cause);
  retry = TimerClock::now() + back_off.next();
}

Time FileTask::Managed::due() const {
  if (failure.error || !inherited || !rendered.file.term) return failure.retry;
  return time_of(moment_after(rendered.file.term->due()));
}

void FileTask::Managed::make_stale(std::string_view reason) {
  if (!std::exchange(stale, true)) trace("rendering {} again: {}", rendered.wanted.placement.path, reason);
}

void FileTask::update(const Changes& changes, RenderRun& run) {
  if (!changes.paths.empty() || ++updates_ % kUpdatesBetweenSweeps == 0) project_.runtime.forget();
  const bool has_new_data = Changes{.paths = changes.paths}.affect(data_inputs_);
  if (changes.affect(list_inputs_) || list_failure_.retry <= TimerClock::now()) relist(run);
  for (Managed& file : files_) {
    if (changes.affect(file.inputs)) {
      file.make_stale(changed_input(changes, file.inputs, file.rendered.wanted.source) + " has changed");
    } else if (has_new_data) {
      file.make_stale("the host's data has changed");
    } else if (file.due() <= TimerClock::now()) {
      file.make_stale(file.failure.error ? "its last try failed" : "a credential in it is due to be replaced");
    }
  }
  std::vector<Group> ready = render_stale(run);
  refuse_clashes();
  std::erase_if(ready, [&](const Group& group) { return group.front()->failure.error || !issue(group, run); });
  put_in_place(ready);
}

void FileTask::dry_run(RenderRun& run) {
  files::Inputs seen;
  const files::Settle settle = run.settle_into(seen);
  const std::vector<files::RenderedFile> rendered = files::render_files(project_, list_(settle).files, settle);
  files::make_plan(files::files_of(rendered), files::Root(target_.root), target_.state, files::Others::kIgnore);
}

void FileTask::relist(RenderRun& run) {
  files::Inputs seen;
  try {
    files::Listing listing = list_(run.settle_into(seen));
    add_inputs(list_inputs_ = {}, listing.inputs);
    data_inputs_ = seen;
    list_failure_ = {};
    take(std::move(listing.files));
  } catch (const Error& error) {
    list_failure_.set(std::make_shared<Error>(error));
    list_inputs_.references = data_inputs_.references;
  }
  add_inputs(list_inputs_, seen);
}

void FileTask::take(std::vector<files::Wanted> wanted) {
  std::map<std::string, Managed> before;
  for (Managed& file : std::exchange(files_, {})) {
    const std::string path = file.rendered.wanted.placement.path;
    before.emplace(path, std::move(file));
  }
  files_.reserve(wanted.size());
  for (files::Wanted& one : wanted) {
    const auto known = before.find(one.placement.path);
    Managed& file = files_.emplace_back(known == before.end() ? Managed{{.wanted = one}} : std::move(known->second));
    if (!same_recipe(file.rendered.wanted, one)) file.make_stale("its block has changed");
    file.rendered.file.placement = one.placement;
    file.rendered.wanted = std::move(one);
  }
  owes_full_plan_ = true;
}

/// The groups are in the order of their first files.
std::vector<FileTask::Group> FileTask::groups() {
  std::vector<const files::Inputs*> inputs;
  inputs.reserve(files_.size());
  for (const Managed& file : files_) inputs.push_back(&file.inputs);
  std::vector<Group> all;
  for (const std::vector<size_t>& indices : files::groups_by_issue(inputs)) {
    Group& group = all.emplace_back();
    for (const size_t index : indices) group.push_back(&files_[index]);
  }
  return all;
}

std::vector<FileTask::Group> FileTask::render_stale(RenderRun& run) {
  Group stale;
  for (Managed& file : files_) {
    if (file.stale) stale.push_back(&file);
  }
  render(stale, run);

  // Only now is it known which issues they use, and so which other files go with them.
  std::vector<Group> whole;
  for (Group& group : groups()) {
    if (std::ranges::none_of(group, &Managed::stale)) continue;
    Group others = group;
    std::erase_if(others, [](const Managed* file) { return file->stale; });
    for (Managed* file : others) file->make_stale("it shares a credential with a file that has changed");
    render(others, run);
    const auto failed = std::ranges::find_if(group, [](const Managed* file) { return file->failure.error != nullptr; });
    for (Managed* file : group) {
      file->stale = false;
      if (failed != group.end() && !file->failure.error) file->failure.set((*failed)->failure.error);
    }
    if (failed == group.end()) whole.push_back(std::move(group));
  }
  return whole;
}

/// Renders the files together, so that they share their requests. After a failure it renders each alone, from the same
/// answers.
void FileTask::render(const Group& files, RenderRun& run) {
  if (files.empty()) return;
  std::vector<files::Wanted> wanted;
  wanted.reserve(files.size());
  for (const Managed* file : files) wanted.push_back(file->rendered.wanted);
  files::Inputs seen;
  try {
    std::vector<files::RenderedFile> rendered = files::render_files(project_, wanted, run.settle_into(seen));
    target_.renders += files.size();
    for (size_t i = 0; i < files.size(); ++i) {
      Managed& file = *files[i];
      file.rendered = std::move(rendered[i]);
      add_inputs(file.inputs = {}, file.rendered.inputs);
      file.inherited = false;
      file.failure.error = nullptr;
    }
  } catch (const Error& error) {
    if (files.size() > 1) {
      for (Managed* file : files) render({file}, run);
      return;
    }
    Managed& file = *files.front();
    add_inputs(file.inputs = std::move(seen), file.rendered.inputs);
    file.failure.set(std::make_shared<Error>(error));
  }
}

void FileTask::refuse_clashes() {
  const std::map<size_t, Diagnostic> clashes = files::clashes_among(
      vector_of<const files::RenderedFile*>(files_, [](const Managed& file) { return &file.rendered; }));
  if (clashes.empty()) return;
  for (const Group& group : groups()) {
    for (const Managed* writer : group) {
      const auto clash = clashes.find(static_cast<size_t>(writer - files_.data()));
      if (clash == clashes.end() || writer->failure.error) continue;
      const auto shared = std::make_shared<Error>(clash->second);
      for (Managed* file : group) file->failure.set(shared);
    }
  }
}

bool FileTask::issue(const Group& group, RenderRun& run) {
  if (!group.front()->rendered.awaits_issue() && group.size() == 1) return true;
  std::vector<files::RenderedFile> rendered;
  rendered.reserve(group.size());
  bool is_ours = false;
  for (const Managed* file : group) {
    rendered.push_back(file->rendered);
    for (const Reference& issue : files::issues_in(file->inputs)) is_ours = is_ours || run.answers().knows(issue);
  }
  files::Inputs seen;
  try {
    if (!is_ours) files::keep_issued(rendered, files::Root(target_.root), target_.state);
    const bool inherited = std::ranges::none_of(rendered, &files::RenderedFile::awaits_issue);
    files::issue_remaining(project_, rendered, &target_.state, run.settle_into(seen));
    for (size_t i = 0; i < group.size(); ++i) {
      group[i]->rendered = std::move(rendered[i]);
      group[i]->inherited = inherited;
      add_inputs(group[i]->inputs, group[i]->rendered.inputs);
    }
    return true;
  } catch (const Error& error) {
    const auto shared = std::make_shared<Error>(error);
    for (Managed* file : group) {
      add_inputs(file->inputs, seen);
      file->failure.set(shared);
    }
    return false;
  }
}

/// Writes all files together, so that a shared `on_change` runs once. If that is refused, it writes each group alone.
void FileTask::put_in_place(const std::vector<Group>& groups) {
  Group files;
  for (const Group& group : groups) files.insert(files.end(), group.begin(), group.end());
  for (Managed* file : files) {
    auto paths =
        vector_of<std::string>(file->rendered.written, [](const files::File& one) { return one.placement.path; });
    owes_full_plan_ = owes_full_plan_ || !std::ranges::includes(paths, file->written_paths);
    file->written_paths = std::move(paths);
  }
  if (owes_full_plan_) {
    files.clear();
    for (Managed& file : files_) {
      if (!file.failure.error) files.push_back(&file);
    }
  }
  std::ranges::sort(files);
  const bool is_full = owes_full_plan_ && !list_failure_.error && files.size() == files_.size();
  if (files.empty() && !is_full) return;
  try {
    put(files, is_full ? target_.others : files::Others::kIgnore);
    owes_full_plan_ = owes_full_plan_ && !is_full;
  } catch (const Error& error) {
    put_apart(files, error);
  }
}

void FileTask::put_apart(const Group& files, const Error& refusal) {
  std::vector<Group> apart = groups();
  std::erase_if(apart, [&](const Group& group) { return !std::ranges::binary_search(files, group.front()); });
  bool is_explained = false;
  const auto blame = [&](const Group& group, const Error& error) {
    const auto shared = std::make_shared<Error>(error);
    for (Managed* file : group) file->failure.set(shared);
    is_explained = true;
  };
  if (apart.size() == 1) return blame(apart.front(), refusal);
  for (const Group& group : apart) {
    try {
      put(group, files::Others::kIgnore);
    } catch (const Error& error) {
      blame(group, error);
    }
  }
  if (!is_explained) list_failure_.set(std::make_shared<Error>(refusal));
}

void FileTask::put(const Group& files, files::Others others) {
  std::vector<files::File> contents;
  contents.reserve(files.size());
  for (const Managed* file : files) {
    for (const files::File* one : file->rendered.all()) contents.push_back(*one);
  }
  const std::vector<Diagnostic> failures = deliver(contents, others, target_);
  const auto error = failures.empty() ? nullptr : std::make_shared<Error>(Error::all(failures));
  const auto is_done = [&](const Managed* file) {
    return std::ranges::all_of(file->rendered.all(),
                               [&](const files::File* one) { return is_recorded_as_done(*one, target_.state); });
  };
  // A failure that is no one file's is the state's, which any of them saves when it is tried again.
  const bool blames_all = error && std::ranges::all_of(files, is_done);
  for (Managed* file : files) {
    if (blames_all || (error && !is_done(file))) {
      file->failure.set(error);
    } else {
      file->failure = {};
    }
  }
  if (error && files.empty()) list_failure_.set(error);
}

files::Inputs FileTask::inputs() const {
  files::Inputs all;
  add_inputs(all, list_inputs_);
  for (const Managed& file : files_) add_inputs(all, file.inputs);
  return all;
}

WatchTask::State FileTask::state() const {
  State state{.files = files_.size(), .due = list_failure_.retry};
  std::set<const Error*> counted = {nullptr};
  const auto count = [&](const Failure& failure) {
    if (!counted.insert(failure.error.get()).second) return;
    std::ranges::copy(failure.error->diagnostics(), std::back_inserter(state.problems));
  };
  count(list_failure_);
  for (const Managed& file : files_) {
    count(file.failure);
    state.files += file.rendered.written.size();
    state.due = std::min(state.due, file.due());
    if (const std::optional<files::Lifetime>& term = file.rendered.file.term; term && file.inherited) {
      state.next_expiry = std::min(state.next_expiry.value_or(term->ends), term->ends);
    }
  }
  return state;
}

void FileTask::mark_revoked(const std::set<Reference>& issues) {
  const Changes ended{issues};
  for (const Managed& file : files_) {
    const auto record = target_.state.files.find(file.rendered.wanted.placement.path);
    if (record != target_.state.files.end() && ended.affect(file.inputs)) record->second.term.reset();
  }
  target_.state.save();
}

}  // namespace inlay::watch
