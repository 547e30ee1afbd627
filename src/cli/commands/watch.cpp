#include "watch/watch.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "cli/bundle_flags.h"
#include "cli/commands/commands.h"
#include "cli/file_report.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "config/blocks.h"
#include "formats/json.h"
#include "formats/time.h"
#include "watch/bundle_task.h"
#include "watch/file_task.h"
#include "watch/log.h"

namespace inlay::cli {
namespace {

constexpr std::array kLevels = {"info", "warning", "error"};

std::string time_now() {
  return formats::rfc3339_text({std::chrono::system_clock::to_time_t(std::chrono::system_clock::now())});
}

/// The fields of a plain event only repeat its message.
std::string as_text(const watch::LogEvent& event) {
  std::string line = fmt::format("{} {}: {}", time_now(), kLevels.at(static_cast<size_t>(event.level)), event.message);
  for (const Entry& field : event.fields) {
    if (event.level != watch::LogLevel::kInfo) line += fmt::format(" | {}: {}", field.key, field.value.as_text());
  }
  return printable(replace_all(line, "\n", " / "));
}

std::string as_json(const watch::LogEvent& event) {
  std::vector<Entry> entries = {{"time", Value::text(time_now())},
                                {"level", Value::text(kLevels.at(static_cast<size_t>(event.level)))},
                                {"event", Value::text(event.name.view())},
                                {"message", json_text(event.message)}};
  for (const Entry& field : event.fields)
    entries.push_back({field.key, field.value.is_text() ? json_text(field.value.as_text()) : field.value});
  return formats::to_json(Value::map(std::move(entries)));
}

/// `print_event` writes one line on standard error. A failure to write is passed over.
void print_event(const watch::LogEvent& event, config::WatchSettings::LogFormat format) {
  try {
    print(Stream::kErr, (format == config::WatchSettings::LogFormat::kJson ? as_json(event) : as_text(event)) + "\n");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is nowhere else to say so
  }
}

/// Each sets a key of the `watch` block: see `cli/flags.cpp`.
constexpr Flag kSettingFlags[] = {
    {"gather", "DURATION", "Renders once changes have paused for this long; 0s is at once (default: 250ms)"},
    {"poll", "DURATION", "How often to read what cannot be waited on, such as Vault (default: 30s)"},
    {"listen", "[IP:]PORT", "Serves /health, /ready and /metrics; on 127.0.0.1 unless an IP is given"},
    {"log-format", "text|json", "The form of the log on standard error (default: text)"},
    {"leases-on-exit", "keep|revoke", "What becomes of leased credentials when it stops (default: keep)"},
};

constexpr Flag kBundleFlags[] = {
    {"bundle", "consul://PREFIX", "Applies this host's bundles from Consul, in place of file blocks"},
};

class Setup final : public watch::WatchSetup {
 public:
  explicit Setup(const Arguments& arguments)
      : arguments_(arguments),
        session_(session_options(arguments)),
        settings_(config::watch_settings(session_.configuration())) {
    session_.services().set_mode(sources::Services::Mode::kWatch);
    if (!arguments.value("bundle")) project_.emplace(session_, file_options(arguments));
  }

  std::string state_folder() const { return project_ ? state_folder_of(arguments_) : bundle_state_folder(arguments_); }

  void aim_at(watch::FileTarget& target) {
    if (project_) {
      const auto list = [this, &log = target.log](const files::Settle& settle) {
        return project_->list(settle, [&](const Diagnostic& warning) { log.warn_once(warning); });
      };
      task_ = std::make_unique<watch::FileTask>(project_->project(), list, target);
      return;
    }
    watch::Subscription subscription{arguments_.value("bundle").value_or(""),
                                     arguments_.value("cluster").value_or(kDefaultCluster), trust_of(arguments_)};
    if (subscription.trust.host.empty()) subscription.trust.host = machine_name();
    task_ = std::make_unique<watch::BundleTask>(subscription, session_.services(), session_.keyring(), target);
  }

  const config::WatchSettings& settings() const override { return settings_; }
  watch::AnswerSources answer_sources() override {
    return {session_.sources(), session_.services(), session_.mocked()};
  }
  watch::WatchTask& task() override { return *task_; }

 private:
  const Arguments& arguments_;
  Session session_;
  config::WatchSettings settings_;
  std::optional<ManagedFiles> project_;
  std::unique_ptr<watch::WatchTask> task_;
};

int keep_fresh(const Arguments& arguments) {
  if (!arguments.value("bundle") && (arguments.value("signers") || arguments.value("cluster"))) {
    throw Error({.summary = "-signers and -cluster are for bundles", .hint = "add -bundle consul://PREFIX"});
  }
  auto first = std::make_unique<Setup>(arguments);
  watch::Log log([format = first->settings().log_format](const watch::LogEvent& event) { print_event(event, format); });
  files::State state(first->state_folder(), files::State::Use::kWrite);
  watch::FileTarget target{root_of(arguments).folder(), state, others_of(arguments), disclosure_of(arguments), log};
  first->aim_at(target);
  const auto reload = [&] {
    auto next = std::make_unique<Setup>(arguments);
    next->aim_at(target);
    return next;
  };
  watch::run(std::move(first), reload, target);
  return 0;
}

}  // namespace

std::vector<Command> watch_commands() {
  return {{.name = "watch",
           .summary = "Keep the managed files fresh, and their leases alive",
           .description = R"(
Does what 'inlay apply' does, and again for each file whose sources or templates change. It renews
tokens and leases, and replaces credentials and certificates before they end. Through an outage the
last good files stay. SIGHUP reloads the configuration.)",
           .example = R"(
inlay watch -config /etc/inlay -listen 9464
inlay watch -bundle consul://inlay/bundles -identity /etc/ssh/ssh_host_ed25519_key -signers signers)",
           .flags = with_project_flags(
               {{"Watching", kSettingFlags}, destination_flags(), {"Fleets", kBundleFlags}, receiver_flags()}),
           .run = keep_fresh}};
}

}  // namespace inlay::cli
