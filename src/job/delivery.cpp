#include "job/delivery.h"

#include "sources/sources.h"

namespace inlay::job {

std::string_view name_of(Delivery delivery) {
  if (delivery == Delivery::kVariables) return "variables";
  return delivery == Delivery::kCluster ? "cluster" : "inline";
}

bool cluster_reads(const Reference& reference, Delivery delivery) {
  // A value that was computed from unknown ones has no source.
  if (reference.source.empty()) return false;
  const sources::Kind& kind = sources::kind_of(reference);
  const bool is_secret = kind.function.marking == call::Marking::kSecretAnswer;
  return kind.cluster_read != nullptr &&
         (reference.freshness == Freshness::kWatch || (is_secret && delivery == Delivery::kCluster));
}

resolve::FetchPolicy reading_policy(Delivery delivery, ReadingPurpose purpose) {
  return [=](const Reference& reference) {
    const bool unissued = purpose == ReadingPurpose::kPreview && reference.effect == Effect::kIssue;
    return unissued || cluster_reads(reference, delivery) ? resolve::Handling::kLeave : resolve::Handling::kFetch;
  };
}

}  // namespace inlay::job
