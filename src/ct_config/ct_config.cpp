#include "ct_config/ct_config.h"

#include <algorithm>

#include "base/strings.h"
#include "ct_config/blocks.h"
#include "formats/go/duration.h"
#include "hcl/print.h"

namespace inlay::ct_config {
namespace {

/// The tools read a stored secret again after five minutes, unless a key says otherwise.
std::string poll_of(const ToolSetting& root) {
  using namespace std::chrono_literals;
  const std::string given =
      root.text("vault.default_lease_duration") + root.text("template_config.static_secret_render_interval");
  const std::chrono::nanoseconds length = formats::parse_duration(given).value_or(0s);
  return formats::duration_text(length == 0s ? 5min : std::clamp<std::chrono::nanoseconds>(length, 100ms, 24h));
}

void write_watch(const Converter& converter) {
  const ToolSetting& root = converter.root;
  BlockText watch(converter.result, "watch");
  write_wait(root.find("wait"), watch);
  if (watch.text().empty()) watch.set_text("gather", "0s");
  watch.set_text("poll", poll_of(root));
  watch.set_text("pid_file", root.text("pid_file"));
  if (ascii_lower(root.text("log_format")) == "json") watch.set_text("log_format", "json");
  if (root.find("reload_signal") != nullptr)
    watch.set_expression("reload_signal", hcl::quote(signal_of(root, "reload_signal")));
  watch.set_text("stop_signal", signal_of(root, "kill_signal"));
  const bool gives_up = root.is_on("err_on_failed_lookup") || root.is_on("template_config.exit_on_retry_failure") ||
                        root.is_on("auto_auth.method.exit_on_err");
  if (gives_up) watch.set_text("exit_on_failure", formats::duration_text(retry_time(converter)));
  converter.result.text += watch.text();
}

}  // namespace

std::string signal_of(const ToolSetting& block, std::string_view key) {
  const std::string name = ascii_upper(block.text(key));
  return name == "SIGNULL" ? "" : name;
}

Conversion convert(const ToolRun& run) {
  ToolSettings settings = read_settings(run);
  Conversion result{.once = run.once || settings.root.is_on("exit_after_auth")};
  const Converter converter{run, settings.root, result, settings.without_effect};
  result.text = fmt::format("# Run this with 'inlay {}'. Relative paths start at this file's folder.\n\n",
                            result.once ? "apply -allow-expiring" : "watch");
  write_servers(converter);
  write_files(converter);
  write_program(converter);
  write_watch(converter);
  result.text.pop_back();
  if (run.is_to_run && result.files.empty() && !result.has_program) {
    throw Error(
        {.summary = "there is no template, sink or program",
         .hint = "name the configuration with -config; consul-template also takes -template SOURCE:DESTINATION"});
  }
  if (!settings.without_effect.empty()) {
    result.warnings.push_back({.summary = "some keys only tune the other tool, and have no effect here",
                               .detail = join(settings.without_effect, ", "),
                               .hint = "take them out once you have switched; inlay logs to standard error alone",
                               .severity = Severity::kWarning});
  }
  return result;
}

}  // namespace inlay::ct_config
