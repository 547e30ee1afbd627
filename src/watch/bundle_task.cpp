#include "watch/bundle_task.h"

#include "base/file.h"
#include "bundle/store.h"
#include "secrets/keys/keys.h"
#include "sources/consul/consul.h"
#include "watch/log.h"

namespace inlay::watch {

BundleTask::BundleTask(Subscription subscription, sources::Services& services, secrets::Keyring& keys,
                       PlacedFiles& placed, Log& log)
    : subscription_(std::move(subscription)), services_(services), keys_(keys), placed_(placed), log_(log) {
  read_file(subscription_.trust.signers_file);  // A wrong path is better told now than with the first bundle.
  sources::ConsulClient consul(services_.settings(services_.block(sources::kConsulService, subscription_.cluster)));
  head_ = {.source = "consul_key",
           .cluster = subscription_.cluster,
           .path = bundle::Store(consul, subscription_.address).head_key(subscription_.trust.host)};
  inputs_ = std::make_shared<files::Inputs>(
      files::Inputs{.references = {{head_, {}}}, .paths = {subscription_.trust.signers_file}});
}

void BundleTask::dry_run(const files::Settle& settle) {
  read_head(settle);
  receive();
}

OutputsRendered BundleTask::render(std::span<const OutputName> /*names*/, RenderRun& run) {
  run.watch(subscription_.trust.signers_file);
  OutputResult result = run.attempt(nullptr, [&](const files::Settle& settle) { read_head(settle); });
  result.name = kRootOutput;
  result.inputs = inputs_;
  return {{std::move(result)}};
}

void BundleTask::deliver(std::span<const OutputGroup> /*groups*/, RenderRun& run, OutputsDelivered& report) {
  OutputResult result{kRootOutput, inputs_};
  try {
    const bundle::Bundle bundle = receive();
    apply(bundle, report);
    result.expires = run.time_of(bundle.expires);
    // The bundle is then opened again, and its refusal shows that the publisher has stopped.
    result.due = run.time_of(bundle.expires + 1);
  } catch (const Error& error) {
    result.failure = std::make_shared<Error>(error);
  }
  report.results.push_back(std::move(result));
}

void BundleTask::read_head(const files::Settle& settle) const {
  settle([&](Reader& reader) {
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
}

bundle::Bundle BundleTask::receive() {
  // The client is new, so that its connections close with it: a fleet's hosts may share an address.
  sources::ConsulClient consul(services_.settings(services_.block(sources::kConsulService, subscription_.cluster)));
  const auto bytes = bundle::Store(consul, subscription_.address).fetch(subscription_.trust.host);
  if (!bytes) {
    throw Error({.summary = "no bundle is published for this host",
                 .detail = "Consul has no key " + head_.path,
                 .hint = "run 'inlay bundle publish', or name the host with -host",
                 .cause = Cause::kAbsent});
  }
  // Through `for_each`, no other thread uses the keys meanwhile.
  std::optional<bundle::Bundle> opened;
  keys_.for_each(1, [&](size_t /*index*/) { opened = bundle::open(*bytes, subscription_.trust, keys_); });
  return *std::move(opened);
}

void BundleTask::apply(const bundle::Bundle& bundle, OutputsDelivered& report) {
  files::State& state = placed_.state();
  const std::optional<files::BundleRecord> before = state.bundle;
  bundle::admit(bundle, state);
  const OutputFiles output{kRootOutput, bundle.files};
  std::shared_ptr<const Error> late_failure;
  try {
    placed_.expect({kRootOutput});
    late_failure = placed_.put({&output, 1}, report);
  } catch (const Error&) {
    state.bundle = before;
    throw;
  }
  if (late_failure) throw Error(*late_failure);
  placed_.sweep(report);
  if (std::exchange(serial_, bundle.serial) == bundle.serial) return;
  log_.say({"bundle",
            fmt::format("applied bundle {}, signed by {}", bundle.serial, bundle.signer),
            {{"serial", Value::integer(bundle.serial)}, {"signer", Value::text(bundle.signer)}}});
}

}  // namespace inlay::watch
