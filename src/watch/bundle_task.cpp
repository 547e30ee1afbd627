#include "watch/bundle_task.h"

#include "base/file.h"
#include "base/time.h"
#include "bundle/store.h"
#include "sources/consul/consul.h"
#include "watch/log.h"

namespace inlay::watch {

BundleTask::BundleTask(Subscription subscription, sources::Services& services, secrets::Keyring& keys,
                       FileTarget& target)
    : subscription_(std::move(subscription)), services_(services), keys_(keys), target_(target) {
  read_file(subscription_.trust.signers_file);  // A wrong path is better told now than with the first bundle.
  sources::ConsulClient consul(services_.settings(services_.block(sources::kConsulService, subscription_.cluster)));
  head_ = {.source = "consul_key",
           .cluster = subscription_.cluster,
           .path = bundle::Store(consul, subscription_.address).head_key(subscription_.trust.host)};
}

files::Inputs BundleTask::inputs() const {
  return {.references = {{head_, {}}}, .paths = {subscription_.trust.signers_file}};
}

void BundleTask::update(const Changes& changes, RenderRun& run) {
  if (!changes.affect(inputs()) && state_.due > TimerClock::now()) return;
  try {
    apply(receive(run));
  } catch (const Error& error) {
    state_.problems = error.diagnostics();
  }
  if (state_.problems.empty()) {
    back_off_ = {};
  } else {
    state_.due = TimerClock::now() + back_off_.next();
  }
}

bundle::Bundle BundleTask::receive(RenderRun& run) {
  files::Inputs seen;
  run.settle_into(seen)([&](Reader& reader) {
    try {
      return reader.read(head_, {});
    } catch (Error& error) {
      if (error.cause() == Cause::kAbsent) return Value();
      if (error.first().summary.view() == sources::kConsulDenies.view()) {
        error.diagnostics().front().hint = "a host's token needs read on key_prefix \"PREFIX/HOST/\"";
      }
      throw;
    }
  });
  // The client is new, so that its connections close with it: a fleet's hosts may share an address.
  sources::ConsulClient consul(services_.settings(services_.block(sources::kConsulService, subscription_.cluster)));
  const auto bytes = bundle::Store(consul, subscription_.address).fetch(subscription_.trust.host);
  if (bytes) return bundle::open(*bytes, subscription_.trust, keys_);
  throw Error({.summary = "no bundle is published for this host",
               .detail = "Consul has no key " + head_.path,
               .hint = "run 'inlay bundle publish', or name the host with -host",
               .cause = Cause::kAbsent});
}

void BundleTask::apply(const bundle::Bundle& bundle) {
  const std::optional<files::BundleRecord> before = target_.state.bundle;
  bundle::admit(bundle, target_.state);
  try {
    state_.problems = deliver(bundle.files, target_.others, target_);
  } catch (const Error&) {
    target_.state.bundle = before;
    throw;
  }
  state_.files = bundle.files.size();
  state_.next_expiry = bundle.expires;
  // The bundle is then opened again, and its refusal shows that the publisher has stopped.
  state_.due = time_of(moment_after(bundle.expires + 1));
  if (std::exchange(state_.bundle_serial, bundle.serial) == bundle.serial) return;
  target_.log.say({"bundle",
                   fmt::format("applied bundle {}, signed by {}", bundle.serial, bundle.signer),
                   {{"serial", Value::integer(bundle.serial)}, {"signer", Value::text(bundle.signer)}}});
}

}  // namespace inlay::watch
