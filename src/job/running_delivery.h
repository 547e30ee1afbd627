#pragma once
#include <span>
#include <string_view>

#include "base/functional.h"
#include "job/api.h"
#include "job/rewrite.h"
#include "sources/refs.h"

/// How a later run tells the mode that a job was deployed with. The job's `meta` names it, but for a job in the default
/// mode whose templates read no secret from Vault or Nomad.
namespace inlay::job {

inline constexpr std::string_view kDeliveryMetaKey = "inlay_secrets";

/// The value for that key; empty if the job needs none.
std::string_view delivery_marker(Delivery delivery, const Rewritten& job);

/// The mode for a run that names none. `calls` lists those of the job file.
Delivery inherited_delivery(Api& api, FunctionRef<std::vector<sources::ListedCall>()> calls);

}  // namespace inlay::job
