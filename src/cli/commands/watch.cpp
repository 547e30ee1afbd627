#include "watch/watch.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "cli/bundle_flags.h"
#include "cli/commands/commands.h"
#include "cli/commands/shared_commands.h"
#include "cli/file_report.h"
#include "cli/flags.h"
#include "cli/log_stream.h"
#include "cli/program_flags.h"
#include "cli/terminal.h"
#include "config/blocks.h"
#include "files/standing_cleanup.h"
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

/// Each sets a key of the `watch` block: see `cli/flags.cpp`.
constexpr Flag kSettingFlags[] = {
    {"listen", "[IP:]PORT", "Serves /health, /ready and /metrics; on 127.0.0.1 unless an IP is given"},
    {"log-format", "text|json", "The form of the log on standard error (default: text)"},
    {"leases-on-exit", "keep|revoke", "What becomes of leased credentials when inlay stops (default: keep)"},
};

constexpr Flag kBundleFlags[] = {
    {"bundle", "consul://PREFIX", "Applies this host's bundles from Consul, in place of file blocks"},
};

/// A reading of the configuration, with its files or its bundle.
class FileSetup final : public ProgramSetup {
 public:
  explicit FileSetup(const Arguments& arguments) : ProgramSetup(arguments) {
    services().set_mode(sources::Services::Mode::kWatch);
  }

  /// Makes the tasks. Whether there is a program was settled at the start.
  void add_tasks(const watch::WatchParts& parts) {
    if (has_program() != (parts.program != nullptr)) {
      throw Error({.summary = "a reload cannot add or remove the program", .hint = "restart inlay"});
    }
    if (arguments().value("bundle")) {
      add_bundle(*parts.placed, parts.log);
    } else if (!has_program() || parts.placed->is_open() || !config::file_blocks(session().configuration()).empty()) {
      add_files(*parts.placed, parts.log);
    }
    if (has_program()) add_program(*parts.program, watch::Reaction::kRestart);
  }

  watch::WatchTask* files() override { return task_.get(); }

 private:
  void add_files(watch::PlacedFiles& placed, watch::Log& log) {
    project_.emplace(session(), file_options(arguments()));
    if (!placed.is_open()) placed.open(state_folder_of(arguments()));
    const auto list = [this, &log](const files::Settle& settle) {
      return project_->list(settle, [&](const Diagnostic& warning) { log.warn_once(warning); });
    };
    task_ = std::make_unique<watch::FileTask>(project_->project(), list, placed, settings().gather);
  }

  void add_bundle(watch::PlacedFiles& placed, watch::Log& log) {
    if (!placed.is_open()) placed.open(bundle_state_folder(arguments()));
    watch::Subscription subscription{arguments().value("bundle").value_or(""),
                                     arguments().value("cluster").value_or(kDefaultCluster), trust_of(arguments())};
    if (subscription.trust.host.empty()) subscription.trust.host = machine_name();
    task_ = std::make_unique<watch::BundleTask>(subscription, services(), session().keyring(), placed, log);
  }

  std::optional<ManagedFiles> project_;
  std::unique_ptr<watch::WatchTask> task_;
};

}  // namespace

watch::WatchEnd watch_to_end(const Arguments& arguments, watch::PublicFiles public_files) {
  if (!arguments.value("bundle") && (arguments.value("signers") || arguments.value("cluster"))) {
    throw Error({.summary = "-signers and -cluster are for bundles", .hint = "add -bundle consul://PREFIX"});
  }
  const files::StandingCleanup cleanup;
  exec::MemoryFiles memory_files;
  auto first = std::make_unique<FileSetup>(arguments);
  if (!first->has_program()) memory_files.close();
  LogStream stream;
  const auto line_of = first->settings().log_format == config::WatchSettings::LogFormat::kJson ? as_json : as_text;
  watch::Log log([&](const watch::LogEvent& event) { stream.write(line_of(event) + "\n"); });
  watch::PlacedFiles placed({root_of(arguments).folder(), others_of(arguments), disclosure_of(arguments), public_files},
                            log);
  exec::UserProgram program(memory_files, [&](const Diagnostic& diagnostic) { log.report(diagnostic); });
  const watch::WatchParts parts{log, &placed, first->has_program() ? &program : nullptr};
  first->add_tasks(parts);
  const auto reload = [&] {
    auto next = std::make_unique<FileSetup>(arguments);
    next->add_tasks(parts);
    return next;
  };
  return watch::keep_watch(std::move(first), reload, parts);
}

std::vector<Command> watch_commands() {
  return {{.name = "watch",
           .operands = Operands{"[-- PROGRAM [ARGUMENT...]]", 0, Operands::kMany},
           .summary = "Keep the managed files fresh, and their leases alive",
           .description =
               "Does what 'inlay apply' does, and then keeps running. It renders a file again whenever its sources or "
               "its templates change. It renews tokens and leases, and replaces credentials and certificates before "
               "they end. During an outage, the last good files stay. SIGHUP reloads the configuration.\n\nIf you name "
               "a program, inlay starts it once every file is in place, restarts or signals it after a change, and "
               "exits with its status. The program gets the values of the exec block, as under 'inlay exec'.",
           .example = R"(
inlay watch -config /etc/inlay -listen 9464
inlay watch -on-change signal -- nginx -g 'daemon off;'
inlay watch -bundle consul://inlay/bundles -identity /etc/ssh/ssh_host_ed25519_key -signers signers)",
           .flags = with_project_flags({following_flags(),
                                        {"Watching", kSettingFlags},
                                        destination_flags(),
                                        program_flags(),
                                        {"Fleets", kBundleFlags},
                                        receiver_flags()}),
           .run = [](const Arguments& arguments) {
             return watch_to_end(arguments, watch::PublicFiles::kAreProblems).status;
           }}};
}

}  // namespace inlay::cli
