#include "value/budget.h"

#include <algorithm>

#include "base/error.h"
#include "value/value.h"

namespace inlay {
namespace {

constexpr size_t kBudgetSteps = 20'000'000;
constexpr size_t kBudgetBytesPerStep = 64;
constexpr size_t kBudgetLiveBytes = size_t{256} << 20;

constinit thread_local Budget* in_force = nullptr;

}  // namespace

Budget::InForce::InForce(Budget& budget) : outermost_(in_force == nullptr) {
  if (outermost_) in_force = &budget;
}

Budget::InForce::~InForce() {
  if (outermost_) in_force = nullptr;
}

Budget::Weight::Weight(size_t bytes) {
  if (in_force == nullptr) return;
  spend_on_bytes(bytes);
  if (in_force->live_bytes_ + bytes > kBudgetLiveBytes) {
    refuse_past_limit("an evaluation holds too much in memory", kBudgetLiveBytes, "bytes");
  }
  in_force->live_bytes_ += bytes;
  bytes_ = bytes;
}

Budget::Weight::~Weight() {
  // The value may be of an earlier evaluation.
  if (in_force != nullptr) in_force->live_bytes_ -= std::min(bytes_, in_force->live_bytes_);
}

void Budget::spend(size_t steps) {
  if (in_force == nullptr) return;
  in_force->steps_ += steps;
  if (in_force->steps_ > kBudgetSteps) refuse_past_limit("an evaluation does too much work", kBudgetSteps, "steps");
}

void Budget::spend_on_bytes(size_t bytes) { spend(bytes / kBudgetBytesPerStep); }

size_t bytes_to_read(const Value& value) {
  if (value.is_text()) return value.as_text().size();
  if (value.is_seq()) return value.items().size() * sizeof(void*);
  return value.is_map() ? value.entries().size() * sizeof(void*) : 0;
}

}  // namespace inlay
