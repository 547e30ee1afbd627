#include "job/placement.h"

#include "base/counted.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

std::string nodes(const Value& count) { return counted(integer_or_zero(count), "node"); }

std::vector<std::string> reasons_of(const Value& metrics) {
  std::vector<std::string> reasons;
  if (integer_or_zero(metrics["NodesEvaluated"]) == 0) reasons.emplace_back("no node was eligible");
  for (const auto& [datacenter, count] : entries_or_none(metrics["NodesAvailable"])) {
    if (integer_or_zero(count) == 0)
      reasons.push_back(fmt::format("no node is available in the datacenter \"{}\"", datacenter));
  }
  for (const auto& [name, count] : entries_or_none(metrics["ClassFiltered"])) {
    reasons.push_back(fmt::format("{} of the class \"{}\" excluded", nodes(count), name));
  }
  for (const auto& [constraint, count] : entries_or_none(metrics["ConstraintFiltered"])) {
    reasons.push_back(fmt::format("{} excluded by the constraint \"{}\"", nodes(count), constraint));
  }
  for (const auto& [name, count] : entries_or_none(metrics["ClassExhausted"])) {
    reasons.push_back(fmt::format("the class \"{}\" is exhausted on {}", name, nodes(count)));
  }
  for (const auto& [resource, count] : entries_or_none(metrics["DimensionExhausted"])) {
    reasons.push_back(fmt::format("\"{}\" is exhausted on {}", resource, nodes(count)));
  }
  for (const Value& quota : items_or_none(metrics["QuotaExhausted"])) {
    reasons.push_back(fmt::format("the quota \"{}\" is used up", text_or_empty(quota)));
  }
  return reasons;
}

}  // namespace

std::vector<PlacementFailure> placement_failures(const Value& by_group, const Concealer& concealer) {
  std::vector<PlacementFailure> failures;
  for (const auto& [group, metrics] : entries_or_none(by_group)) {
    failures.push_back(
        {concealer.conceal_if_held(group), integer_or_zero(metrics["CoalescedFailures"]) + 1, reasons_of(metrics)});
    for (std::string& reason : failures.back().reasons) reason = concealer.conceal_if_held(reason);
  }
  return failures;
}

}  // namespace inlay::job
