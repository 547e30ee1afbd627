#pragma once
#include "job/delivery.h"
#include "job/tree.h"
#include "value/reader.h"

namespace inlay::job {

/// Makes a job's calls to Nomad read in the job's own namespace and region, as they do when the cluster reads them.
class JobScope final : public Reader {
 public:
  JobScope(Reader& outer, Identity job, Delivery delivery) : outer_(outer), job_(std::move(job)), delivery_(delivery) {}

  Value read(const Reference& reference, const Site& site) override;
  Value fail(const Error& error) override { return outer_.fail(error); }
  Value file(const std::string& path) override { return outer_.file(path); }
  Value once(const std::string& key, FunctionRef<Value()> make) override { return outer_.once(key, make); }
  bool explores() const override { return outer_.explores(); }
  void note_dependent(std::string_view function, std::span<const Value> arguments, const Site& site) override {
    outer_.note_dependent(function, arguments, site);
  }

 private:
  Reader& outer_;
  Identity job_;
  Delivery delivery_;
};

}  // namespace inlay::job
