#pragma once
#include "value/value.h"

namespace inlay::job {

/// Says whether `job` differs from `running` in a part that Nomad's diff leaves out: `spread` and `stagger`, and in
/// older releases `migrate` and `lifecycle`. Both are in the API's form, and `job` may leave defaults out.
bool differs_outside_diff(const Value& job, const Value& running);

}  // namespace inlay::job
