#include "job/job_scope.h"

#include "sources/sources.h"

namespace inlay::job {

Value JobScope::read(const Reference& reference, const Site& site) {
  if (!sources::kind_of(reference).service->runs_jobs || cluster_reads(reference, delivery_))
    return ForwardingReader::read(reference, site);
  Reference scoped = reference;
  if (!job_.name_space.empty()) scoped.params.try_emplace("namespace", job_.name_space);
  if (!job_.region.empty()) scoped.params.try_emplace("region", job_.region);
  return ForwardingReader::read(scoped, site);
}

}  // namespace inlay::job
