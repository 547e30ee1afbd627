#pragma once
#include "job/delivery.h"
#include "job/tree.h"
#include "value/forwarding_reader.h"

namespace inlay::job {

/// Makes a job's calls to Nomad read in the job's own namespace and region, as they do when the cluster reads them.
class JobScope final : public ForwardingReader {
 public:
  JobScope(Reader& outer, Identity job, Delivery delivery)
      : ForwardingReader(outer), job_(std::move(job)), delivery_(delivery) {}

  Value read(const Reference& reference, const Site& site) override;

 private:
  Identity job_;
  Delivery delivery_;
};

}  // namespace inlay::job
