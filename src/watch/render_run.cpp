#include "watch/render_run.h"

#include <algorithm>

#include "base/file.h"
#include "base/time.h"
#include "base/trace.h"
#include "data/data.h"
#include "watch/local_files.h"

namespace inlay::watch {
namespace {

/// Throwing this ends an attempt that cannot go on without more answers.
struct AnswersLacking {
  std::vector<Reference> references;
};

}  // namespace

OutputResult RenderRun::attempt(const MadeOnce& made_once, FunctionRef<void(const files::Settle&)> work) {
  ++attempts_;
  made_once_ = made_once;
  read_.clear();
  issues_used_.clear();
  others_ = {};
  reported_.clear();
  failures_.clear();
  OutputResult result;
  try {
    work([this](FunctionRef<Value(Reader&)> evaluate) { return settle(evaluate); });
    return result;
  } catch (AnswersLacking& lacking) {
    result.lacking = std::move(lacking.references);
  } catch (const Error& error) {
    result.failure = std::make_shared<Error>(error);
  }
  result.inputs = std::make_shared<files::Inputs>(inputs_seen());
  return result;
}

/// The order is a Resolver's: reads come before failures, and nothing is issued while anything else is wrong.
resolve::Outcome RenderRun::settle(FunctionRef<Value(Reader&)> evaluate) {
  resolve::Outcome outcome;
  try {
    outcome.value = evaluate(*this);
  } catch (const Error& error) {
    if (error.cause() == Cause::kLimit) throw;
    fail(error);
  }
  std::vector<Reference> reads;
  std::vector<Reference> issues;
  for (const auto& [reference, site] : others_.references)
    (reference.effect == Effect::kIssue ? issues : reads).push_back(reference);
  if (!reads.empty()) throw AnswersLacking{std::move(reads)};
  if (!failures_.empty()) throw Error::all(failures_);
  if (!issues.empty()) throw AnswersLacking{std::move(issues)};
  outcome.used = std::exchange(issues_used_, {});
  return outcome;
}

Value RenderRun::read(const Reference& reference, const Site& site) {
  if (trace_output != nullptr) resolve::note_for_trace(as_watched(reference), site);
  if (is_local_file(reference)) watch(reference.path);
  const Held* held = planner_.answers().find(reference);
  if (held == nullptr || !held->second.result) {
    others_.references.try_emplace(reference, site);
    return Value::pending();
  }
  Frozen& frozen = answers_.try_emplace(held, held->second.result).first->second;
  if (std::exchange(frozen.attempt, attempts_) != attempts_) read_.emplace_back(held, site);
  const bool is_raw = site.view == AnswerView::kRaw;
  if (is_raw && !held->second.has_raw_view && !std::exchange(frozen.is_raw_view_noted, true)) {
    raw_views_.references.push_back(reference);
  }
  const auto* answer = std::get_if<resolve::SourceAnswer>(frozen.result.get());
  if (answer == nullptr) throw Error(std::get<Diagnostic>(*frozen.result));
  if (reference.effect == Effect::kIssue && answer->lease) {
    resolve::Lease& lease =
        *issues_used_.emplace_back(resolve::Use{reference, site, resolve::Handling::kFetch, answer->lease}).lease;
    lease.ends =
        clock_.to_calendar(frozen.result == held->second.result ? planner_.leases().end_of(reference) : lease.ends);
  }
  return is_raw && !answer->raw.is_null() ? answer->raw : answer->value;
}

Value RenderRun::fail(const Error& error) {
  for (const Diagnostic& failure : error.diagnostics()) {
    // Withheld failures differ only by their place.
    const std::string identity = failure.detail.empty() ? failure.where.place() : failure.detail;
    if (reported_.emplace(failure.summary.view(), identity).second) failures_.push_back(failure);
  }
  return Value::pending();
}

Value RenderRun::file(const std::string& path) {
  others_.paths.insert(path);
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  watch(path);
  return files_[path] = Value::text(read_file(path));
}

Value RenderRun::once(const std::string& key, FunctionRef<Value()> make) {
  const bool is_listing = key.starts_with(data::kListingKey);
  if (is_listing) watch(*folders_.insert(key.substr(data::kListingKey.size())).first);
  std::map<std::string, Value>& made = is_listing ? listings_ : *made_once_;
  if (const auto known = made.find(key); known != made.end()) return known->second;
  return made[key] = make();
}

files::Inputs RenderRun::inputs_seen() const {
  files::Inputs seen = others_;
  for (const auto& [held, site] : read_) seen.references.try_emplace(held->first, site);
  seen.paths.insert(folders_.begin(), folders_.end());
  return seen;
}

std::vector<Value> RenderRun::answers_seen() const {
  std::vector<Value> values;
  for (const auto& [held, site] : read_) {
    const auto* answer = std::get_if<resolve::SourceAnswer>(answers_.at(held).result.get());
    if (answer != nullptr) values.push_back(answer->value);
  }
  return values;
}

std::vector<Reference> RenderRun::lacking_among(const files::Inputs& inputs) const {
  std::vector<Reference> lacking;
  for (const auto& [reference, site] : inputs.references) {
    if (reference.effect == Effect::kRead && others_.references.contains(reference)) lacking.push_back(reference);
  }
  return lacking;
}

void RenderRun::watch(const std::string& path) {
  if (local_files_ != nullptr) local_files_->add(path);
}

Time RenderRun::time_of(files::UnixTime time) const { return clock_.from_calendar(moment_after(time)); }

}  // namespace inlay::watch
