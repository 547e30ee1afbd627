#include "inspect/tolerant_reader.h"

#include <algorithm>
#include <array>

#include "value/unknown.h"

namespace inlay::inspect {

bool is_for_want_of_access(const Diagnostic& failure, sources::Services& services, const sources::Service& service,
                           const std::string& cluster) {
  constexpr std::array kRefusals = {
      "denies permission", "there is no Vault token", "what the token may not read", "no such cluster",
      "no key opens",      "-offline contacts none"};
  const std::string_view summary = failure.summary.view();
  if (std::ranges::any_of(kRefusals, [&](const char* words) { return summary.find(words) != std::string_view::npos; }))
    return true;
  return service.diagnose.check != nullptr && !service.diagnose.is_named(services.block(service, cluster));
}

Value TolerantReader::read(const Reference& asked, const Site& site) {
  const Reference reference = rules_.redirect ? rules_.redirect(asked) : asked;
  const sources::Kind& kind = sources::kind_of(reference);
  offsets_.insert(site.where.begin);
  if (const auto first = reads_.find(reference);
      first != reads_.end() && first->second.site.where.begin != site.where.begin)
    asked_again_.insert(reference);
  if (rules_.policy(reference) == resolve::Handling::kLeave) return not_read(reference, {site, State::kLeft});
  if (rules_.is_offline && !session_.mocked() && !kind.is_local()) return not_read(reference, {site, State::kUnread});
  if (kind.service == rules_.unread_service && !session_.mocked())
    return not_read(reference, {site, State::kUnread, "the task reads it in a namespace of its own"});

  Reference scoped = reference;
  // A mock file names each answer as the job file asks for it.
  if (kind.service->runs_jobs && !session_.mocked()) {
    if (!rules_.job.name_space.empty()) scoped.params.try_emplace("namespace", rules_.job.name_space);
    if (!rules_.job.region.empty()) scoped.params.try_emplace("region", rules_.job.region);
  }
  try {
    const Value answer = round_.read(scoped, site);
    is_pending_ = is_pending_ || answer.is_pending();
    const std::optional<Value> adjusted =
        rules_.adjust && answer.is_known() ? rules_.adjust(reference, answer) : answer;
    if (!adjusted)
      return not_read(reference, {site, State::kUnread, "the task may see less of it than your token does"});
    reads_.try_emplace(reference, Read{site, State::kAnswered});
    return *adjusted;
  } catch (const Error& error) {
    if (error.cause() == Cause::kAbsent) reads_.try_emplace(reference, Read{site, State::kAnswered});
    if (error.cause() != Cause::kUnavailable ||
        !is_for_want_of_access(error.first(), session_.services(), *kind.service, reference.cluster))
      throw;
    return not_read(reference, {site, State::kUnread, error.what()});
  }
}

Value TolerantReader::not_read(const Reference& reference, const Read& read) {
  reads_.try_emplace(reference, read);
  return Value::unknown({.pieces = {Placeholder{.reference = reference, .where = read.site.where}}});
}

Value TolerantReader::fail(const Error& error) {
  failures_.insert(failures_.end(), error.diagnostics().begin(), error.diagnostics().end());
  return Value::unknown({.lost_at = error.first().where});
}

bool TolerantReader::has(State state) const {
  return std::ranges::any_of(reads_, [&](const auto& read) { return read.second.state == state; });
}

}  // namespace inlay::inspect
