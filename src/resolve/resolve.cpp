#include "resolve/resolve.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>

#include "base/file.h"
#include "base/limits.h"
#include "base/strings.h"
#include "base/trace.h"
#include "base/turn.h"
#include "formats/go/duration.h"
#include "formats/time.h"
#include "value/guard.h"
#include "value/unknown.h"

namespace inlay::resolve {
namespace {

/// A loop that never ends would otherwise ask a server for millions of values.
constexpr size_t kMostReferencesInRound = 200'000;

/// The references of a round that go to one source.
struct SourceBatch {
  std::vector<Reference> references;
  std::shared_ptr<Source> source;
  std::vector<Result> results;
  std::exception_ptr crash;

  void attempt(FunctionRef<void()> step) noexcept {
    try {
      step();
    } catch (const Error& error) {
      results.assign(references.size(), unavailable(error));
    } catch (...) {
      crash = std::current_exception();
    }
  }

  void fetch() noexcept {
    attempt([&] { results = source->fetch(references); });
  }
};

/// The references that were made from a secret. Only a traced process keeps them.
struct SecretReferences {
  std::mutex mutex;
  std::set<Reference> all;
};

SecretReferences& secret_references() {
  static SecretReferences references;
  return references;
}

}  // namespace

std::string describe_end(const Lease& lease) {
  using std::chrono::seconds;
  const seconds left = std::chrono::round<seconds>(lease.ends - std::chrono::system_clock::now());
  const std::string time = formats::rfc3339_text({std::chrono::system_clock::to_time_t(lease.ends)});
  return fmt::format("{} (in {})", time, formats::duration_text(std::max(left, seconds(0))));
}

Diagnostic unavailable(const Error& error) {
  Diagnostic failure = error.first();
  failure.cause = Cause::kUnavailable;
  return failure;
}

Reference as_fetched(Reference reference) {
  reference.freshness = Freshness::kOnce;
  return reference;
}

void note_for_trace(const Reference& reference, const Site& site) {
  if (trace_output == nullptr || !(site.is_secret() || trace_withholds_paths)) return;
  const std::scoped_lock lock(secret_references().mutex);
  secret_references().all.insert(reference);
}

bool trace_must_withhold(std::span<const Reference> references) {
  const std::scoped_lock lock(secret_references().mutex);
  const auto is_secret = [](const Reference& reference) { return secret_references().all.contains(reference); };
  return trace_withholds_paths || std::ranges::any_of(references, is_secret);
}

std::vector<ReadPermission> Source::check(std::span<const Reference> references) {
  return {references.size(), {ReadPermission::Verdict::kUnknown, "there is no service to ask"}};
}

void Sources::add(const std::string& name, Factory factory) { factories_[name] = std::move(factory); }

std::shared_ptr<Source> Sources::share(const std::string& name, const std::string& cluster) {
  if (stand_in_) return stand_in_;
  if (const auto made = made_.find({name, cluster}); made != made_.end()) return made->second;
  const auto factory = factories_.find(name);
  if (factory == factories_.end()) {
    throw Error({.summary = "this source cannot be used here",
                 .detail = name,
                 .hint = "read it in a job or a template instead",
                 .cause = Cause::kUnavailable});
  }
  return made_.try_emplace({name, cluster}, factory->second(cluster)).first->second;
}

/// The Reader of one evaluation: it notes what was used, what was lacking and what failed.
class Resolver::Round final : public Reader {
 public:
  explicit Round(Resolver& run) : run_(run) {}

  Value read(const Reference& reference, const Site& site) override {
    if (run_.policy_ && run_.policy_(reference) == Handling::kLeave) {
      use({reference, site, Handling::kLeave});
      return Value::unknown({.pieces = {Placeholder{.reference = reference, .where = site.where}}});
    }
    Reference fetched = as_fetched(reference);
    note_for_trace(fetched, site);
    const auto result = run_.results_.find(fetched);
    if (result == run_.results_.end()) {
      (reference.effect == Effect::kIssue ? issues_ : reads_).try_emplace(std::move(fetched), site);
      if (reads_.size() + issues_.size() > kMostReferencesInRound)
        refuse_past_limit("too many values are read at once", kMostReferencesInRound, "reads", site.where);
      return Value::pending();
    }
    const SourceAnswer* answer = std::get_if<SourceAnswer>(&result->second);
    use({reference, site, Handling::kFetch, answer != nullptr ? answer->lease : std::nullopt});
    if (answer == nullptr) throw Error(std::get<Diagnostic>(result->second));
    return site.view == AnswerView::kRaw && !answer->raw.is_null() ? answer->raw : answer->value;
  }

  Value fail(const Error& error) override {
    for (const Diagnostic& failure : error.diagnostics()) {
      // Withheld failures differ only by their place.
      const std::string identity = failure.detail.empty() ? failure.where.place() : failure.detail;
      if (reported_.emplace(failure.summary.view(), identity).second) failures_.push_back(failure);
    }
    return Value::pending();
  }

  Value file(const std::string& path) override {
    if (const auto known = run_.files_.find(path); known != run_.files_.end()) return known->second;
    return run_.files_[path] = Value::text(read_file(path));
  }

  Value once(const std::string& key, FunctionRef<Value()> make) override {
    if (const auto known = run_.made_once_.find(key); known != run_.made_once_.end()) return known->second;
    return run_.made_once_[key] = make();
  }

  /// Gives what to fetch next, which is nothing once the evaluation has settled.
  const Wanted& lacking() const {
    if (!reads_.empty()) return reads_;
    if (!failures_.empty()) throw Error::all(failures_);
    return issues_;
  }

  std::vector<Use> take_used() { return std::move(used_); }

 private:
  void use(Use use) {
    if (seen_.insert(use.reference).second) used_.push_back(std::move(use));
  }

  Resolver& run_;
  Wanted reads_;
  Wanted issues_;
  std::set<Reference> seen_;
  std::vector<Use> used_;
  std::set<std::pair<std::string_view, std::string>> reported_;
  std::vector<Diagnostic> failures_;
};

Resolver::Resolver(Sources& sources, FetchPolicy policy) : sources_(sources), policy_(std::move(policy)) {}

Outcome Resolver::settle(FunctionRef<Value(Reader&)> evaluate) {
  for (size_t count = 0; count < limits::kRounds; ++count) {
    Round round(*this);
    Value value;
    try {
      value = evaluate(round);
    } catch (const Error& error) {
      if (error.cause() == Cause::kLimit) throw;
      round.fail(error);  // The error counts only if no read is lacking: otherwise the next round decides.
    }
    const Wanted& lacking = round.lacking();
    if (lacking.empty()) return {std::move(value), round.take_used()};
    fetch(lacking, count + 1);
  }
  refuse_past_limit("too many reads each depend on the one before", limits::kRounds, "rounds");
}

std::vector<Diagnostic> Resolver::revoke_issued() {
  std::vector<Diagnostic> warnings;
  for (const auto& [reference, site] : std::exchange(issued_, {})) {
    const auto result = results_.find(reference);
    const SourceAnswer* answer = result == results_.end() ? nullptr : std::get_if<SourceAnswer>(&result->second);
    if (answer == nullptr) continue;
    try {
      sources_.get(reference.source, reference.cluster).revoke(reference, *answer);
    } catch (Error& error) {
      withhold(error, site.arguments, site.where);
      warnings.push_back(error.first());
      warnings.back().severity = Severity::kWarning;
    }
  }
  return warnings;
}

void Resolver::fetch(const Wanted& wanted, size_t round) {
  std::map<std::pair<std::string, std::string>, SourceBatch> batches;
  for (const auto& [reference, site] : wanted) {
    if (reference.effect == Effect::kIssue) issued_.emplace(reference, site);
    batches[{reference.source, reference.cluster}].references.push_back(reference);
  }

  std::vector<SourceBatch*> together;
  for (auto& entry : batches) {
    SourceBatch& batch = entry.second;
    trace("round {}: {} for {}", round, counted(batch.references.size(), "reference"), entry.first.first);
    batch.attempt([&] { batch.source = sources_.share(entry.first.first, entry.first.second); });
    if (batch.source == nullptr) continue;
    // A call's own connection may lead to the client of another cluster, which only one thread may use.
    const auto has_own_connection = [](const Reference& reference) { return !reference.connection.empty(); };
    if (batch.source->schedule() == Source::Schedule::kAlone || Turn::is_held() ||
        std::ranges::any_of(batch.references, has_own_connection)) {
      batch.fetch();
    } else {
      together.push_back(&batch);
    }
  }
  if (!together.empty()) {
    std::vector<std::jthread> threads;
    for (SourceBatch* batch : std::span(together).subspan(1)) threads.emplace_back([batch] { batch->fetch(); });
    together.front()->fetch();
  }

  std::exception_ptr crash;
  for (auto& [name, batch] : batches) {
    if (batch.crash) crash = batch.crash;
    for (size_t i = 0; !batch.crash && i < batch.references.size(); ++i) {
      results_.emplace(std::move(batch.references[i]), std::move(batch.results.at(i)));
    }
  }
  if (crash) std::rethrow_exception(crash);
}

}  // namespace inlay::resolve
