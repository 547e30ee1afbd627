#include "cli/watch_log.h"

#include <array>

#include "base/strings.h"
#include "cli/json_report.h"
#include "cli/terminal.h"
#include "formats/json.h"
#include "formats/time.h"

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

}  // namespace

void print_event(const watch::LogEvent& event, config::WatchSettings::LogFormat format) {
  try {
    print(Stream::kErr, (format == config::WatchSettings::LogFormat::kJson ? as_json(event) : as_text(event)) + "\n");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is nowhere else to say so
  }
}

}  // namespace inlay::cli
