#include "watch/planner/answer_plan.h"

#include <algorithm>

#include "sources/sources.h"
#include "sources/vault/vault.h"
#include "value/guard.h"

namespace inlay::watch {
namespace {

/// Of the references that are read one by one, this many of a source are under way at once.
constexpr size_t kMostReadApart = 16;

/// An issue waits for its own database, and a command for its own program, so neither shares a reading.
bool is_read_apart(const sources::Kind& kind) {
  return kind.issue != nullptr || kind.path_form == sources::PathForm::kCommand;
}

bool same_result(const resolve::Result& a, const resolve::Result& b, bool compares_raw) {
  if (a.index() != b.index()) return false;
  if (const auto* answer = std::get_if<resolve::SourceAnswer>(&a)) {
    const auto& other = std::get<resolve::SourceAnswer>(b);
    return same_data(answer->value, other.value) && (!compares_raw || same_data(answer->raw, other.raw));
  }
  return std::get<Diagnostic>(a).summary.view() == std::get<Diagnostic>(b).summary.view();
}

}  // namespace

Reference as_watched(Reference reference) {
  reference.holder.clear();
  return resolve::as_fetched(std::move(reference));
}

bool is_outage(const resolve::Result& result) {
  const auto* failure = std::get_if<Diagnostic>(&result);
  return failure != nullptr && failure->cause != Cause::kAbsent;
}

bool same_data(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  switch (a.kind()) {
    case Value::Kind::kNull: return true;
    case Value::Kind::kBool: return a.as_bool() == b.as_bool();
    case Value::Kind::kInteger: return a.as_integer() == b.as_integer();
    case Value::Kind::kReal: return a.as_real() == b.as_real();
    case Value::Kind::kDecimal: return a.as_decimal() == b.as_decimal();
    case Value::Kind::kText: return a.as_text() == b.as_text();
    case Value::Kind::kSeq: return std::ranges::equal(a.items(), b.items(), same_data);
    case Value::Kind::kMap:
      return std::ranges::equal(a.entries(), b.entries(), [](const Entry& one, const Entry& other) {
        return one.key == other.key && same_data(one.value, other.value);
      });
    default: return false;
  }
}

bool is_local_file(const Reference& reference) {
  return sources::kind_of(reference).path_form == sources::PathForm::kLocalFile;
}

const AnswerPlan::Held::value_type* AnswerPlan::find(const Reference& reference) const {
  const auto found = held_.find(reference);
  return found == held_.end() ? nullptr : &*found;
}

bool AnswerPlan::is_asked_for(const Reference& reference) const {
  const auto* held = find(reference);
  return held != nullptr && (held->second.result || held->second.reading_ != 0 ||
                             sources_.at({reference.source, reference.cluster}).waiting.contains(reference));
}

bool AnswerPlan::is_reading() const {
  return std::ranges::any_of(sources_, [](const auto& source) { return source.second.readings > 0; });
}

void AnswerPlan::use(const Reference& reference, const Site& site) {
  const auto [held, is_new] = held_.try_emplace(as_watched(reference));
  // What one call has made from a secret stays hidden.
  if (!held->second.site.is_secret()) held->second.site = site;
  if (is_new) queue_of(reference).owes_subscription = true;
}

void AnswerPlan::use_raw_view(const Reference& reference) {
  if (const auto held = held_.find(reference); held != held_.end()) held->second.has_raw_view = true;
}

void AnswerPlan::forget(const Reference& reference) {
  if (held_.erase(reference) == 0) return;
  outages_.erase(reference);
  retries_.set(reference, kNever);
  queue_of(reference).waiting.erase(reference);
  queue_of(reference).owes_subscription = true;
}

void AnswerPlan::read(const Reference& reference, const std::optional<Expiry>& at_stake) {
  const auto found = held_.find(reference);
  if (found == held_.end()) return;
  auto& [fetched, held] = *found;
  if (at_stake) held.at_stake_ = *at_stake;
  retries_.set(fetched, kNever);
  if (held.reading_ == 0) {
    queue_of(fetched).waiting.insert(fetched);
  } else if (fetched.effect == Effect::kRead) {
    held.reads_again_ = true;
  }
}

void AnswerPlan::poll() {
  for (const auto& [reference, held] : held_) {
    const bool is_polled = reference.effect == Effect::kRead && !sources::kind_of(reference).is_local();
    if (is_polled && !held.is_covered_ && held.reading_ == 0) read(reference);
  }
  // A query that could not be made before, for want of a token file, may be now.
  for (auto& [source, queue] : sources_) queue.owes_subscription = true;
}

void AnswerPlan::read_all_again() {
  for (const auto& [reference, held] : held_) {
    if (reference.effect == Effect::kRead) read(reference);
  }
}

void AnswerPlan::read_local_file(const std::string& path) {
  for (auto one = held_.lower_bound({.path = path}); one != held_.end() && one->first.path == path; ++one) {
    if (is_local_file(one->first)) read(one->first);
  }
}

void AnswerPlan::retry_in_vault(const std::string& cluster) {
  for (const auto& [reference, held] : held_) {
    if (reference.cluster != cluster || sources::kind_of(reference).service != &sources::kVaultService) continue;
    if (outages_.contains(reference) || (held.result && is_outage(*held.result))) read(reference);
  }
}

std::vector<size_t> AnswerPlan::finish(const ReadAnswers& reading) {
  --queue_of(reading.references.front()).readings;
  if (reading.references.front().effect == Effect::kIssue) --issuing_;
  std::vector<size_t> in_use;
  for (size_t i = 0; i < reading.references.size(); ++i) {
    const auto found = held_.find(reading.references[i]);
    if (found == held_.end() || found->second.reading_ != reading.serial) continue;
    found->second.reading_ = 0;
    found->second.read_at_ = clock_.now;
    if (std::exchange(found->second.reads_again_, false)) read(found->first);
    in_use.push_back(i);
  }
  return in_use;
}

bool AnswerPlan::accept(const PossibleChange& change, Time asked) {
  const auto* found = find(change.reference);
  if (found == nullptr) return false;
  const HeldAnswer& held = found->second;
  if (change.value && held.reading_ == 0 && held.result) {
    const resolve::SourceAnswer* answer = held.answer();
    const bool is_same = answer != nullptr ? same_data(answer->value, *change.value) : change.value->is_null();
    if (is_same && !is_outage(*held.result) && !outages_.contains(change.reference)) return false;
    // What is not listed may be absent or forbidden, and a value may be older than a reading made since the query.
    if (!change.value->is_null() && held.read_at_ < asked) return true;
  }
  read(change.reference);
  return false;
}

bool AnswerPlan::store(const Reference& reference, resolve::Result result) {
  HeldAnswer& held = held_.at(reference);
  if (is_outage(result)) {
    // A file that no longer decrypts has changed, so what it held before is no stand-in.
    const bool has_stand_in = held.result && !is_outage(*held.result) && !sources::kind_of(reference).is_local();
    // A query spreads the return of a fleet over seconds, which the quicker tries of a reading would undo.
    const bool awaits_query = has_stand_in && held.is_server_away_;
    retries_.set(reference, awaits_query ? kNever : held.retries_.next(clock_, held.at_stake_));
    if (has_stand_in) {
      outages_.insert_or_assign(reference, std::get<Diagnostic>(std::move(result)));
      return false;
    }
  } else {
    retries_.set(reference, kNever);
    held.retries_ = {};
    held.at_stake_ = {};
  }
  outages_.erase(reference);
  const bool differs = !held.result || !same_result(*held.result, result, held.has_raw_view);
  held.result = std::make_shared<const resolve::Result>(std::move(result));
  return differs;
}

void AnswerPlan::take(const CoverageChanged& event) {
  for (const Reference& reference : event.references) {
    const auto held = held_.find(reference);
    if (held == held_.end()) continue;
    held->second.is_covered_ = event.is_covered;
    held->second.is_server_away_ = false;
  }
}

void AnswerPlan::take(const ServerAway& event) {
  for (const Reference& reference : event.references) {
    if (const auto held = held_.find(reference); held != held_.end()) held->second.is_server_away_ = true;
  }
}

ReadAnswers AnswerPlan::take_reading(SourceQueue& queue, size_t most) {
  ReadAnswers reading{.serial = ++readings_};
  while (!queue.waiting.empty() && reading.references.size() < most) {
    reading.references.push_back(std::move(queue.waiting.extract(queue.waiting.begin()).value()));
    held_.at(reading.references.back()).reading_ = reading.serial;
  }
  ++queue.readings;
  if (reading.references.front().effect == Effect::kIssue) ++issuing_;
  return reading;
}

void AnswerPlan::plan_readings(WatchActions& actions) {
  for (const Reference& reference : retries_.take_due(clock_.now)) read(reference);
  for (auto& [source, queue] : sources_) {
    if (queue.waiting.empty()) continue;
    const bool is_apart = is_read_apart(*sources::find_kind(source.first));
    while (!queue.waiting.empty() && queue.readings < (is_apart ? kMostReadApart : 1)) {
      actions.emplace_back(take_reading(queue, is_apart ? 1 : SIZE_MAX));
    }
  }
}

void AnswerPlan::plan_subscriptions(WatchActions& actions) {
  for (auto& [source, queue] : sources_) {
    // The first reading logs in, and tells what is wrong with the settings.
    if (!queue.owes_subscription || queue.is_subscribing || queue.readings > 0) continue;
    queue.owes_subscription = false;
    if (sources::find_kind(source.first)->watch == nullptr) continue;
    queue.is_subscribing = true;
    Subscribe subscription{source};
    for (const auto& [reference, held] : held_) {
      if (reference.source == source.first && reference.cluster == source.second)
        subscription.references.push_back(reference);
    }
    actions.emplace_back(std::move(subscription));
  }
}

std::vector<Diagnostic> AnswerPlan::problems() const {
  std::vector<Diagnostic> found;
  for (const auto& [reference, failure] : outages_) {
    const Site& site = held_.at(reference).site;
    Error error(failure);
    withhold(error, site.arguments, site.where);
    found.push_back(error.first());
  }
  return found;
}

}  // namespace inlay::watch
