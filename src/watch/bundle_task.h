#pragma once
#include <string>

#include "base/back_off.h"
#include "bundle/bundle.h"
#include "watch/task.h"

namespace inlay::sources {
class Services;
}

namespace inlay::watch {

/// Where a host's bundles come from, and what it demands of them.
struct Subscription {
  /// `consul://PREFIX`
  std::string address;
  std::string cluster;
  bundle::Trust trust;
};

/// Applies each bundle that is published for this host.
class BundleTask final : public Task {
 public:
  /// Contacts nothing. Throws for an address or a host name that is not valid.
  BundleTask(Subscription subscription, sources::Services& services, secrets::Keyring& keys, Target& target);

  void update(const Changes& changes, Pass& pass) override;
  void rehearse(Pass& pass) override { receive(pass); }
  files::Inputs inputs() const override;
  Standing standing() const override { return standing_; }

 private:
  bundle::Bundle receive(Pass& pass);
  void apply(const bundle::Bundle& bundle);

  Subscription subscription_;
  sources::Services& services_;
  secrets::Keyring& keys_;
  Target& target_;
  /// The key that changes with each bundle.
  Reference head_;
  Standing standing_{.due = Time()};
  BackOff back_off_;
};

}  // namespace inlay::watch
