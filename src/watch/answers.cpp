#include "watch/answers.h"

#include <algorithm>

#include "sources/vault/vault.h"
#include "value/guard.h"

namespace inlay::watch {
namespace {

bool is_outage(const resolve::Result& result) {
  const auto* failure = std::get_if<Diagnostic>(&result);
  return failure != nullptr && failure->cause != Cause::kAbsent;
}

bool same_result(const resolve::Result& a, const resolve::Result& b, bool compares_raw) {
  if (a.index() != b.index()) return false;
  if (const auto* answer = std::get_if<resolve::SourceAnswer>(&a)) {
    const auto& other = std::get<resolve::SourceAnswer>(b);
    return same_data(answer->value, other.value) && (!compares_raw || same_data(answer->raw, other.raw));
  }
  return std::get<Diagnostic>(a).summary.view() == std::get<Diagnostic>(b).summary.view();
}

Diagnostic at_site(const Diagnostic& failure, const Site& site) {
  Error error(failure);
  error.locate(site.where);
  withhold(error, site.arguments, site.where);
  return error.first();
}

}  // namespace

std::map<std::pair<std::string, std::string>, std::vector<Reference>> by_source_and_cluster(
    std::span<const Reference> references) {
  std::map<std::pair<std::string, std::string>, std::vector<Reference>> batches;
  for (const Reference& reference : references) batches[{reference.source, reference.cluster}].push_back(reference);
  return batches;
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

std::vector<resolve::Result> Answers::fetch(std::span<const Reference> references) {
  std::vector<Reference> lacking;
  for (const Reference& reference : references) {
    const auto [slot, is_new] = slots_.try_emplace(reference);
    has_new_slots_ = has_new_slots_ || is_new;
    if (!slot->second.result) lacking.push_back(reference);
  }
  Changed changed;
  read(lacking, changed);

  std::vector<resolve::Result> results;
  results.reserve(references.size());
  for (const Reference& reference : references) {
    auto* given = std::get_if<resolve::SourceAnswer>(&results.emplace_back(slots_.at(reference).result.value()));
    if (const resolve::Lease* renewed = leases_.lease(reference); given != nullptr && renewed != nullptr) {
      given->lease = *renewed;
    }
  }
  return results;
}

void Answers::read(std::span<const Reference> references, Changed& changed) {
  if (references.empty()) return;
  const Reference& first = references.front();
  std::vector<resolve::Result> results;
  try {
    results = from_.sources.get(first.source, first.cluster).fetch(references);
  } catch (const Error& error) {
    results.assign(references.size(), resolve::unavailable(error));
  }
  // Opened anew, a source reads its token file or runs its login plugin again.
  if (std::ranges::any_of(results, is_outage)) from_.sources.close(first.source, first.cluster);
  for (size_t i = 0; i < references.size(); ++i) {
    if (store(references[i], std::move(results.at(i)))) changed.insert(references[i]);
  }
}

bool Answers::store(const Reference& reference, resolve::Result result) {
  Slot& slot = slots_.at(reference);
  if (is_outage(result)) {
    slot.retry = TimerClock::now() + slot.back_off.next();
    // A file that no longer decrypts has changed, so what it held before is no stand-in.
    if (slot.result && !is_outage(*slot.result) && !sources::kind_of(reference).is_local()) {
      slot.outage = std::get<Diagnostic>(std::move(result));
      return false;
    }
  } else {
    slot.retry = kNever;
    slot.back_off = {};
    const auto* given = std::get_if<resolve::SourceAnswer>(&result);
    given != nullptr && given->lease ? leases_.track(reference, *given->lease) : leases_.forget(reference);
  }
  const bool differs = !slot.result || !same_result(*slot.result, result, slot.watches_raw_view);
  slot.result = std::move(result);
  slot.stored = TimerClock::now();
  slot.outage.reset();
  return differs;
}

Answers::Changed Answers::refresh(std::span<const Reference> references) {
  Changed changed;
  std::vector<Reference> reads;
  for (const Reference& reference : std::set(references.begin(), references.end())) {
    const auto slot = slots_.find(reference);
    if (slot == slots_.end()) continue;
    if (reference.effect == Effect::kRead) {
      reads.push_back(reference);
      continue;
    }
    slot->second.result.reset();
    slot->second.retry = kNever;
    changed.insert(reference);
  }
  for (const auto& [source, batch] : by_source_and_cluster(reads)) read(batch, changed);
  return changed;
}

Answers::Changed Answers::settle(std::span<const PossibleChange> changes) {
  Changed changed;
  std::vector<Reference> to_read;
  for (const auto& [reference, value, asked] : changes) {
    const auto slot = slots_.find(reference);
    if (!value || slot == slots_.end() || slot->second.stored >= asked) {
      to_read.push_back(reference);
    } else if (store(reference, resolve::SourceAnswer{*value})) {
      changed.insert(reference);
    }
  }
  changed.merge(refresh(to_read));
  return changed;
}

Answers::Changed Answers::maintain() {
  std::vector<Reference> due = leases_.maintain(from_.services);
  const Time now = TimerClock::now();
  for (const auto& [reference, slot] : slots_) {
    if (slot.retry <= now) due.push_back(reference);
  }
  return refresh(due);
}

Time Answers::next_due() const {
  Time due = time_of(leases_.next_due());
  for (const auto& [reference, slot] : slots_) due = std::min(due, slot.retry);
  return due;
}

bool Answers::keep_only(const std::map<Reference, Site>& used) {
  const size_t before = slots_.size();
  for (auto slot = slots_.begin(); slot != slots_.end();) {
    if (const auto use = used.find(slot->first); use != used.end()) {
      (slot++)->second.site = use->second;
    } else {
      leases_.forget(slot->first);
      slot = slots_.erase(slot);
    }
  }
  return std::exchange(has_new_slots_, false) || slots_.size() != before;
}

void Answers::watch_raw_view(const Reference& reference) {
  if (const auto slot = slots_.find(reference); slot != slots_.end()) slot->second.watches_raw_view = true;
}

void Answers::inherit(const Answers& before, const std::set<std::string>& clusters) {
  leases_ = before.leases_;
  leases_.keep_only(clusters);
  for (const auto& [reference, slot] : before.slots_) {
    if (reference.effect == Effect::kIssue && clusters.contains(reference.cluster)) {
      slots_.emplace(reference, slot);
    } else {
      leases_.forget(reference);
    }
  }
}

std::vector<Reference> Answers::references() const {
  std::vector<Reference> all;
  all.reserve(slots_.size());
  for (const auto& [reference, slot] : slots_) all.push_back(reference);
  return all;
}

const resolve::SourceAnswer* Answers::answer(const Reference& reference) const {
  const auto slot = slots_.find(reference);
  if (slot == slots_.end() || slot->second.outage) return nullptr;
  const std::optional<resolve::Result>& result = slot->second.result;
  return result ? std::get_if<resolve::SourceAnswer>(&*result) : nullptr;
}

const Value* Answers::value(const Reference& reference) const {
  const resolve::SourceAnswer* given = answer(reference);
  return given != nullptr ? &given->value : nullptr;
}

std::vector<Diagnostic> Answers::problems() const {
  std::vector<Diagnostic> found = leases_.problems();
  for (const auto& [reference, slot] : slots_) {
    if (slot.outage) found.push_back(at_site(*slot.outage, slot.site));
  }
  return found;
}

std::set<Reference> Answers::revocable() const {
  std::set<Reference> issues;
  for (const auto& [reference, slot] : slots_) {
    const resolve::SourceAnswer* given = answer(reference);
    const bool is_leased = given != nullptr && given->lease && !given->lease->id.empty() && !given->lease->shared;
    if (is_leased && given->value.find("certificate") == nullptr) issues.insert(reference);
  }
  return issues;
}

std::vector<Diagnostic> Answers::revoke_all(const std::set<Reference>& issues) {
  for (const auto& [reference, slot] : slots_) {
    const resolve::Lease* lease = leases_.lease(reference);
    if (lease != nullptr && lease->bound_to_token && !issues.contains(reference))
      from_.services.shared<sources::VaultClients>().keep_logins();
  }
  std::vector<Diagnostic> warnings;
  for (const Reference& issue : issues) {
    try {
      from_.sources.get(issue.source, issue.cluster).revoke(issue, *answer(issue));
    } catch (const Error& error) {
      warnings.push_back(at_site(error.first(), slots_.at(issue).site));
      warnings.back().hint = "let the token update sys/leases/revoke/PATH/*, or leave leases_on_exit at \"keep\"";
    }
  }
  return warnings;
}

}  // namespace inlay::watch
