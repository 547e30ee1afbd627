#include "value/budget.h"

#include "value/value.h"

namespace inlay {
namespace {

constinit thread_local ValueBudget* in_force = nullptr;

}  // namespace

ValueBudget::InForce::InForce(ValueBudget& budget) : outermost_(in_force == nullptr) {
  if (outermost_) in_force = &budget;
}

ValueBudget::InForce::~InForce() {
  if (outermost_) in_force = nullptr;
}

void ValueBudget::Weight::add(size_t bytes) {
  if (in_force == nullptr) return;
  spend_on_bytes(bytes);
  in_force->live_bytes_.spend(bytes);
  bytes_ += bytes;
}

ValueBudget::Weight::~Weight() {
  // The value may be of an earlier evaluation.
  if (in_force != nullptr) in_force->live_bytes_.give_back(bytes_);
}

void ValueBudget::spend(size_t steps) {
  if (in_force != nullptr) in_force->steps_.spend(steps);
}

void ValueBudget::spend_on_bytes(size_t bytes) { spend(bytes / limits::kBytesPerStep); }

size_t bytes_to_read(const Value& value) {
  if (value.is_foreign()) return bytes_to_read(value.content());
  if (value.is_text()) return value.as_text().size();
  if (value.is_seq()) return value.items().size() * sizeof(void*);
  return value.is_map() ? value.entries().size() * sizeof(void*) : 0;
}

}  // namespace inlay
