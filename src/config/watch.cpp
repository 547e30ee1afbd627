#include "config/watch.h"

#include "config/schema.h"
#include "formats/duration.h"
#include "layers/schema.h"

namespace inlay::config {
namespace {

using namespace std::chrono_literals;

// The defaults are not presets, which would show a watch block in every configuration.
constexpr Row kWatchRows[] = {
    {"watch", Shape::kBlock},
    {"watch.gather", Shape::kDuration},
    {"watch.gather_max", Shape::kDuration},
    {"watch.poll", Shape::kDuration},
    {"watch.max_queries", Shape::kInteger},
    {"watch.listen", Shape::kString},
    {"watch.log_format", Shape::kString},
    {"watch.leases_on_exit", Shape::kString},
};

[[noreturn]] void refuse(const Setting& setting, std::string_view key, std::string_view wanted) {
  throw Error({.summary = "a setting of watch is not valid",
               .where = setting.where(),
               .detail = fmt::format("{}, from {}, must be {}", key, setting.origin(), wanted),
               .hint = "correct it, or leave it out for the default"});
}

std::optional<std::chrono::nanoseconds> duration(const Section& block, std::string_view key,
                                                 std::chrono::nanoseconds least) {
  const std::optional<Setting> setting = block.setting(key);
  if (!setting) return std::nullopt;
  const auto given = formats::parse_duration(block.text(key));
  if (!given || *given < least || *given > 24h) {
    refuse(*setting, key, fmt::format("from {} to 24h", formats::duration_text(least)));
  }
  return given;
}

/// `first` is the default.
template <typename Enum>
Enum choice(const Section& block, std::string_view key, std::string_view first, std::string_view second) {
  const std::optional<Setting> setting = block.setting(key);
  if (!setting || block.text(key) == first) return Enum(0);
  if (block.text(key) == second) return Enum(1);
  refuse(*setting, key, fmt::format("\"{}\" or \"{}\"", first, second));
}

}  // namespace

std::span<const Row> watch_rows() { return kWatchRows; }

WatchSettings watch_settings(const Configuration& configuration) {
  WatchSettings settings{.gather = 250ms, .gather_max = 1s, .poll = 30s, .max_queries = 32};
  const std::optional<Section> block = configuration.root().block("watch");
  if (!block) return settings;
  settings.gather = duration(*block, "gather", 0s).value_or(settings.gather);
  settings.gather_max = duration(*block, "gather_max", settings.gather).value_or(4 * settings.gather);
  settings.poll = duration(*block, "poll", 100ms).value_or(settings.poll);
  if (const std::optional<Setting> most = block->setting("max_queries")) {
    if (most->constant().as_integer() < 0) refuse(*most, "max_queries", "0 or more");
    settings.max_queries = static_cast<size_t>(most->constant().as_integer());
  }
  settings.listen = block->text("listen");
  settings.log_format = choice<WatchSettings::LogFormat>(*block, "log_format", "text", "json");
  settings.leases_on_exit = choice<WatchSettings::LeasesOnExit>(*block, "leases_on_exit", "keep", "revoke");
  return settings;
}

}  // namespace inlay::config
