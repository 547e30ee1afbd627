#include "watch/placed_files.h"

#include <algorithm>

#include "base/file.h"
#include "base/functional.h"
#include "base/strings.h"
#include "base/turn.h"
#include "files/staging.h"
#include "value/plain.h"
#include "watch/log.h"

namespace inlay::watch {
namespace {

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

bool is_about_public_file(const Diagnostic& failure) {
  return failure.summary.view() == secret_readable_by_all({}, 0, {}).summary.view();
}

/// Notes for a scope that some outputs are being written.
class BusyOutputs {
 public:
  BusyOutputs(std::set<OutputName>& busy, std::span<const OutputFiles> outputs) : busy_(busy), outputs_(outputs) {
    for (const OutputFiles& output : outputs_) busy_.insert(output.name);
  }
  BusyOutputs(const BusyOutputs&) = delete;
  BusyOutputs& operator=(const BusyOutputs&) = delete;
  ~BusyOutputs() {
    for (const OutputFiles& output : outputs_) busy_.erase(output.name);
  }

 private:
  std::set<OutputName>& busy_;
  std::span<const OutputFiles> outputs_;
};

}  // namespace

void PlacedFiles::expect(std::set<OutputName> names) {
  std::vector<OutputName> gone;
  for (const auto& [name, output] : outputs_) {
    if (!names.contains(name)) gone.push_back(name);
  }
  for (const OutputName& name : gone) release(name);
  owes_sweep_ = owes_sweep_ || names != expected_ || outputs_.empty();
  expected_ = std::move(names);
}

void PlacedFiles::release(const OutputName& name) {
  const auto output = outputs_.extract(name);
  if (!output) return;
  for (const std::string& destination : output.mapped().destinations) {
    const auto place = places_.find(destination);
    if (place == places_.end() || place->second.output != name) continue;
    places_.erase(place);
    drift_.erase(destination);
  }
}

void PlacedFiles::check_start() const {
  if (start_failure_) throw Error(*start_failure_);
}

files::Plan PlacedFiles::plan_for(std::span<const files::File> files) {
  check_start();
  try {
    return files::make_plan(files, root(), *state_, files::Others::kIgnore);
  } catch (const Error& error) {
    const bool may_stop = is_starting_ && target_.public_files == PublicFiles::kStopTheStart;
    if (may_stop && std::ranges::any_of(error.diagnostics(), is_about_public_file)) start_failure_ = error;
    throw;
  }
}

void PlacedFiles::refuse_taken_places(const files::Plan& plan, std::span<const OutputFiles> outputs) const {
  for (const files::Change& change : plan.changes) {
    const auto taken = places_.find(change.destination.path);
    if (taken == places_.end() || taken->second.file.placement.path == change.file.placement.path) continue;
    if (std::ranges::count(outputs, taken->second.output, &OutputFiles::name) > 0) continue;
    throw Error({.summary = "two files need the same place",
                 .detail = fmt::format("{} and {} both need {}", taken->second.file.placement.path,
                                       change.file.placement.path, taken->first),
                 .hint = "manage one of them only"});
  }
}

std::shared_ptr<const Error> PlacedFiles::put(std::span<const OutputFiles> outputs, OutputsDelivered& report) {
  std::optional<BusyOutputs> busy;
  {
    const TurnLock after_upkeep(upkeep_);
    busy.emplace(busy_, outputs);
  }
  std::vector<files::File> files;
  std::vector<size_t> ranks;
  for (const OutputFiles& output : outputs) {
    files.insert(files.end(), output.files.begin(), output.files.end());
    ranks.resize(files.size(), output.rank);
  }
  const files::Plan plan = plan_for(files);
  refuse_taken_places(plan, outputs);
  const auto is_new = [&](const files::Change& change) { return !places_.contains(change.destination.path); };
  const bool has_new_files = std::ranges::any_of(plan.changes, is_new);
  if (has_new_files) files::remove_stale_candidates(plan);

  const files::Applied applied = carry_out(plan, ranks, report.commands);
  const std::span done = std::span(plan.changes).first(applied.done);
  report.has_changed_files = report.has_changed_files || std::ranges::any_of(done, &files::Change::touches_file);
  if (!applied.failures.empty()) return std::make_shared<Error>(Error::all(applied.failures));
  size_t first = 0;
  for (const OutputFiles& output : outputs) {
    remember(output, done.subspan(first, output.files.size()));
    first += output.files.size();
  }
  // A later process needs to know of a file, and of the end of its credentials. A mere change can be saved later.
  if (has_new_files || std::ranges::any_of(files, [](const files::File& file) { return file.term.has_value(); }))
    save();
  return nullptr;
}

void PlacedFiles::remember(const OutputFiles& output, std::span<const files::Change> changes) {
  PlacedOutput placed{.rank = output.rank, .mends = output.mends};
  for (const files::Change& change : changes) placed.destinations.push_back(change.destination.path);
  const auto known = outputs_.find(output.name);
  owes_sweep_ = owes_sweep_ || known == outputs_.end() || known->second.destinations != placed.destinations;
  release(output.name);
  if (!expected_.contains(output.name)) return;
  for (const files::Change& change : changes) {
    Place& place = places_[change.destination.path] = {output.name, change.file};
    place.file.placement.validate.clear();  // This content has passed, and so is put back unchecked.
    if (output.mends) mended_.add(change.destination.path);
  }
  outputs_[output.name] = std::move(placed);
  is_starting_ = is_starting_ && outputs_.size() < expected_.size();
}

files::Applied PlacedFiles::carry_out(const files::Plan& plan, std::span<const size_t> ranks,
                                      std::vector<OwedCommand>& commands) {
  for (const Diagnostic& warning : plan.warnings) log_.warn_once(warning);
  files::Applied applied = files::put_in_place(plan, *state_, target_.disclosure);
  for (size_t i = 0; i < applied.done; ++i) {
    if (plan.changes[i].touches_file()) ++writes_;
    log_change(plan.changes[i], log_);
    if (applied.failures.empty()) note_reload(plan.changes[i], ranks.empty() ? SIZE_MAX : ranks[i], commands);
  }
  return applied;
}

void PlacedFiles::note_reload(const files::Change& change, size_t rank, std::vector<OwedCommand>& commands) {
  const files::Placement& placement = change.file.placement;
  const auto known = reloads_.find(placement.path);
  const bool is_known = known != reloads_.end() && known->second.command == placement.on_change;
  if (placement.on_change.empty()) {
    reloads_.erase(placement.path);
  } else if (change.touches_file() || (change.owed && !is_known)) {
    reloads_[placement.path] = {.command = placement.on_change,
                                .environment = placement.command_env,
                                .timeout = placement.timeout,
                                .is_last = !change.is_wanted()};
    commands.push_back({placement.on_change, rank});
  } else if (is_known) {
    known->second.is_last = !change.is_wanted();
  }
  if (change.action == files::FileAction::kRemove && placement.on_change.empty()) state_->files.erase(placement.path);
}

void PlacedFiles::sweep(OutputsDelivered& report) {
  const auto may_sweep = [&] { return owes_sweep_ && busy_.empty() && outputs_.size() == expected_.size(); };
  if (!may_sweep()) return;
  const TurnLock alone(upkeep_);
  if (!may_sweep()) return;
  owes_sweep_ = false;
  sweep_failure_.reset();
  watch_mended_files();
  if (state_->files.size() == places_.size()) return;
  try {
    // The plan needs the wanted files too, or it would prune one that another path now leads to.
    const auto wanted = vector_of<files::File>(places_, [](const auto& place) { return place.second.file; });
    files::Plan plan = files::make_plan(wanted, root(), *state_, target_.others);
    std::erase_if(plan.changes, [](const files::Change& change) { return change.is_wanted(); });
    const files::Applied applied = carry_out(plan, {}, report.commands);
    report.has_changed_files = report.has_changed_files || plan.count(files::FileAction::kRemove) > 0;
    if (!applied.failures.empty()) throw Error::all(applied.failures);
    for (const std::string& path : plan.forgotten) {
      const files::Record record = state_->files.extract(path).mapped();
      reloads_.erase(path);
      if (!record.owed) continue;
      reloads_[path] = {.command = record.on_change, .timeout = record.timeout, .is_last = true};
      report.commands.push_back({record.on_change, SIZE_MAX});
    }
    save();
  } catch (const Error& error) {
    sweep_failure_ = error.first();
  }
}

void PlacedFiles::watch_mended_files() {
  std::set<std::string> destinations;
  for (const auto& [name, output] : outputs_) {
    if (output.mends) destinations.insert(output.destinations.begin(), output.destinations.end());
  }
  mended_.keep_only(destinations);
}

void PlacedFiles::take_touches() { touched_.merge(mended_.take_changes()); }

bool PlacedFiles::has_touches() const {
  return std::ranges::any_of(touched_, [&](const std::string& destination) {
    const auto place = places_.find(destination);
    return place == places_.end() || !busy_.contains(place->second.output);
  });
}

FilesInspected PlacedFiles::inspect(const InspectFiles& asked) {
  OutputsDelivered report;
  if (asked.is_for_all) {
    owes_sweep_ = owes_sweep_ || sweep_failure_;
    sweep(report);
    if (save_failure_) save();
  }
  const TurnLock alone(upkeep_);
  std::set<std::string> destinations = std::exchange(touched_, {});
  if (asked.is_for_all) {
    for (const auto& [destination, place] : places_) destinations.insert(destination);
  }
  for (const std::string& destination : destinations) {
    try {
      inspect(destination, report.commands);
    } catch (const Error& error) {
      if (places_.contains(destination)) drift_.insert_or_assign(destination, error.first());
    }
  }
  return {std::move(report.commands)};
}

void PlacedFiles::inspect(const std::string& destination, std::vector<OwedCommand>& commands) {
  const auto found = places_.find(destination);
  if (found == places_.end()) return;
  const PlacedOutput& output = outputs_.at(found->second.output);
  if (busy_.contains(found->second.output)) {
    if (output.mends) touched_.insert(destination);
    return;
  }
  const files::Plan plan = files::make_plan({&found->second.file, 1}, root(), *state_, files::Others::kIgnore);
  const files::Change& change = plan.changes.front();
  if (change.touches_file() && change.action != files::FileAction::kCreate && !output.mends) {
    throw Error({.summary = "a managed file was changed by something else",
                 .detail = change.file.placement.path,
                 .hint = "remove it to have it put back, or set mend = true in its block"});
  }
  drift_.erase(destination);
  if (!change.touches_file()) return;
  const size_t rank = output.rank;
  const files::Applied applied = carry_out(plan, {&rank, 1}, commands);
  if (!applied.failures.empty()) throw Error::all(applied.failures);
}

CommandEnded PlacedFiles::run(const files::Argv& command) {
  files::Reload reload{.command = command};
  for (auto& [path, owed] : reloads_) {
    if (owed.command != command) continue;
    if (reload.paths.empty()) reload.environment = owed.environment;
    owed.is_served = true;
    reload.timeout = std::max(reload.timeout, owed.timeout);
    reload.paths.push_back(path);
  }
  if (reload.paths.empty()) return {command};
  std::optional<Diagnostic> failure;
  try {
    const Override<int> to_its_end(interruption, -1);
    failure = files::run_reload(reload, root().folder(), *state_, target_.disclosure);
  } catch (const Error& error) {
    failure = error.first();
  }
  if (!failure) log_.say({"ran", "ran " + shell_line(command), {{"command", list_of_texts(command)}}});
  for (const std::string& path : reload.paths) settle_reload(path, command, !failure);
  return {command, std::move(failure)};
}

void PlacedFiles::settle_reload(const std::string& path, const files::Argv& command, bool has_succeeded) {
  const auto owed = reloads_.find(path);
  if (owed == reloads_.end() || owed->second.command != command || !owed->second.is_served) return;
  if (!has_succeeded && !owed->second.is_last) return;
  // The next sweep forgets a file that was pruned.
  owes_sweep_ = owes_sweep_ || owed->second.is_last;
  reloads_.erase(owed);
  if (const auto record = state_->files.find(path); record != state_->files.end()) record->second.owed = false;
}

void PlacedFiles::save() {
  try {
    state_->save();
    save_failure_.reset();
  } catch (const Error& error) {
    save_failure_ = error.first();
  }
}

void PlacedFiles::mark_revoked(const std::set<OutputName>& names) {
  for (const auto& [destination, place] : places_) {
    const auto record = state_->files.find(place.file.placement.path);
    if (record != state_->files.end() && names.contains(place.output)) record->second.term.reset();
  }
  state_->save();
}

std::vector<Diagnostic> PlacedFiles::problems() const {
  auto found = vector_of<Diagnostic>(drift_, [](const auto& drift) { return drift.second; });
  for (const std::optional<Diagnostic>* failure : {&sweep_failure_, &save_failure_}) {
    if (*failure) found.push_back(**failure);
  }
  return found;
}

}  // namespace inlay::watch
