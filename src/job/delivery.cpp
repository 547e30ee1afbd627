#include "job/delivery.h"

namespace inlay::job {

std::string_view name_of(Delivery delivery) {
  if (delivery == Delivery::kVariables) return "variables";
  return delivery == Delivery::kCluster ? "cluster" : "inline";
}

bool cluster_reads(const Reference& reference, Delivery delivery) {
  const std::string& source = reference.source;
  const bool watched = reference.freshness == Freshness::kWatch;
  if (source == "vault" || source == "vault_issue" || source == "nomad_var") {
    return watched || delivery == Delivery::kCluster;
  }
  return watched &&
         (source == "consul_key" || source == "consul_tree" || source == "consul_service" || source == "nomad_service");
}

resolve::Policy reading_policy(Delivery delivery, Purpose purpose) {
  return [=](const Reference& reference) {
    const bool unissued = purpose == Purpose::kPreview && reference.effect == Effect::kIssue;
    return unissued || cluster_reads(reference, delivery) ? resolve::Handling::kLeave : resolve::Handling::kFetch;
  };
}

}  // namespace inlay::job
