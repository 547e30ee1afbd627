#include "watch/status.h"

#include <fmt/core.h>

namespace inlay::watch {

const char* Status::word() const {
  if (!ready) return "starting";
  return problems == 0 ? "ok" : "failing";
}

std::string health_json(const Status& status) {
  return fmt::format("{{\"status\":\"{}\",\"problems\":{}}}\n", status.word(), status.problems);
}

std::string metrics_text(const Status& status) {
  std::string text;
  const auto add = [&](std::string_view name, std::optional<int64_t> value, std::string_view help) {
    if (!value) return;
    text += fmt::format("# HELP inlay_{0} {1}\n# TYPE inlay_{0} {2}\ninlay_{0} {3}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge", *value);
  };
  add("ready", status.ready, "Whether every file has been put in place since the start.");
  add("problems", status.problems, "Things that are wrong at present.");
  add("errors_total", status.errors, "Problems that have arisen.");
  add("last_success_timestamp_seconds", status.last_success.value_or(0), "When nothing was last wrong.");
  add("next_expiry_timestamp_seconds", status.next_expiry, "When the first credential, certificate or bundle ends.");
  add("token_expiry_timestamp_seconds", status.token_expiry, "When the first Vault token ends.");
  add("config_last_reload_successful", status.configuration_loaded, "Whether the last SIGHUP took effect.");
  add("bundle_serial", status.bundle_serial, "The serial of the bundle last applied.");
  add("files", status.files, "Managed files.");
  add("references", status.references, "Values that are kept fresh.");
  add("queries", status.queries, "Blocking queries and watches.");
  add("renders_total", status.renders, "Renderings of a file.");
  add("writes_total", status.writes, "Changes to a file.");
  return text;
}

}  // namespace inlay::watch
