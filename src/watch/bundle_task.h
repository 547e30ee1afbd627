#pragma once
#include <optional>
#include <string>

#include "bundle/bundle.h"
#include "sources/sources.h"
#include "watch/placed_files.h"
#include "watch/task.h"

namespace inlay::watch {

/// Where a host's bundles come from, and what it demands of them.
struct Subscription {
  /// The address is `consul://PREFIX`.
  std::string address;
  std::string cluster;
  bundle::Trust trust;
};

/// Applies each bundle that is published for this host, as `kRootOutput`.
class BundleTask final : public WatchTask {
 public:
  /// The constructor contacts nothing, and throws for an address or a host name that is not valid.
  BundleTask(Subscription subscription, sources::Services& services, secrets::Keyring& keys, PlacedFiles& placed,
             Log& log);

  /// Reads only the key that changes with each bundle.
  OutputsRendered render(std::span<const OutputName> names, RenderRun& run) override;
  void deliver(std::span<const OutputGroup> groups, RenderRun& run, OutputsDelivered& report) override;
  void dry_run(const files::Settle& settle) override;
  std::optional<int64_t> bundle_serial() const override { return serial_; }

 private:
  void read_head(const files::Settle& settle) const;
  bundle::Bundle receive();
  void apply(const bundle::Bundle& bundle, OutputsDelivered& report);

  Subscription subscription_;
  sources::Services& services_;
  secrets::Keyring& keys_;
  PlacedFiles& placed_;
  Log& log_;
  Reference head_;
  std::shared_ptr<const files::Inputs> inputs_;
  std::optional<int64_t> serial_;
};

}  // namespace inlay::watch
