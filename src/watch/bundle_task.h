#pragma once
#include <string>

#include "base/time.h"
#include "bundle/bundle.h"
#include "watch/task.h"

namespace inlay::watch {

/// Where a host's bundles come from, and what it demands of them.
struct Subscription {
  /// The address is `consul://PREFIX`.
  std::string address;
  std::string cluster;
  bundle::Trust trust;
};

/// Applies each bundle that is published for this host.
class BundleTask final : public WatchTask {
 public:
  /// The constructor contacts nothing, and throws for an address or a host name that is not valid.
  BundleTask(Subscription subscription, sources::Services& services, secrets::Keyring& keys, FileTarget& target);

  void update(const Changes& changes, RenderRun& run) override;
  void dry_run(RenderRun& run) override { receive(run); }
  files::Inputs inputs() const override;
  State state() const override { return state_; }

 private:
  bundle::Bundle receive(RenderRun& run);
  void apply(const bundle::Bundle& bundle);

  Subscription subscription_;
  sources::Services& services_;
  secrets::Keyring& keys_;
  FileTarget& target_;
  /// The key that changes with each bundle.
  Reference head_;
  State state_{.due = Time()};
  BackOff back_off_;
};

}  // namespace inlay::watch
