#include "config/hosts.h"

#include "config/schema.h"
#include "formats/duration.h"
#include "layers/schema.h"

namespace inlay::config {
namespace {

constexpr Row kHostRows[] = {
    {"host", Shape::kLabelledBlock},
    {"host.*.groups", Shape::kOneOrMore},
    {"host.*.env", Shape::kString},
    {"host.*.recipient", Shape::kString},
    {"host.*.vars", Shape::kAny},
    {"host.*.grains", Shape::kAny},

    {"data", Shape::kRepeatedBlock},
    {"data.*.role", Shape::kPath},
    {"data.*.pillar", Shape::kPath},
    {"data.*.saltenv", Shape::kString},
    {"data.*.grains", Shape::kPath},
    {"data.*.paths", Shape::kPathList},
    {"data.*.pipe", Shape::kString},
    {"data.*.values", Shape::kAny},
    {"data.*.hosts", Shape::kOneOrMore},
    {"data.*.groups", Shape::kOneOrMore},
    {"data.*.env", Shape::kOneOrMore},

    {"stage", Shape::kLabelledBlock},
    {"stage.*.command", Shape::kList},
    {"stage.*.timeout", Shape::kDuration, "5m"},
    {"stage.*.sensitive", Shape::kBool, "false"},
};

std::vector<DataBlock::Path> paths_of(const Section& block) {
  std::vector<DataBlock::Path> paths;
  const std::optional<Setting> setting = block.setting("paths");
  const std::string folder = setting ? setting->folder() : "";
  for (const std::string& path : block.texts("paths")) {
    const bool is_inside = !folder.empty() && path.starts_with(folder + "/");
    paths.push_back({path, is_inside ? path.substr(folder.size() + 1) : path});
  }
  return paths;
}

}  // namespace

std::span<const Row> host_rows() { return kHostRows; }

std::vector<HostBlock> host_blocks(const Configuration& configuration) {
  std::vector<HostBlock> hosts;
  for (const Section& block : configuration.root().blocks("host")) {
    hosts.push_back({.name = block.label(),
                     .where = block.where(),
                     .groups = block.texts("groups"),
                     .env = block.text("env"),
                     .recipient = block.text("recipient"),
                     .vars = block.setting("vars"),
                     .grains = block.setting("grains")});
  }
  return hosts;
}

std::vector<DataBlock> data_blocks(const Configuration& configuration) {
  std::vector<DataBlock> all;
  for (const Section& block : configuration.root().blocks("data")) {
    all.push_back({.where = block.where(),
                   .role = block.text("role"),
                   .pillar = block.text("pillar"),
                   .saltenv = block.text("saltenv"),
                   .grains = block.text("grains"),
                   .paths = paths_of(block),
                   .pipe = block.text("pipe"),
                   .values = block.setting("values"),
                   .hosts = block.texts("hosts"),
                   .groups = block.texts("groups"),
                   .envs = block.texts("env")});
  }
  return all;
}

std::vector<StageBlock> stage_blocks(const Configuration& configuration) {
  std::vector<StageBlock> stages;
  for (const Section& block : configuration.root().blocks("stage")) {
    const std::optional<Setting> command = block.setting("command");
    if (!command || block.texts("command").empty()) {
      throw Error({.summary = "a stage has no command",
                   .where = block.where(),
                   .hint = R"(add one, like command = ["gunzip"])"});
    }
    const std::chrono::nanoseconds timeout =
        formats::parse_duration(block.text("timeout")).value_or(std::chrono::nanoseconds());
    stages.push_back({.name = block.label(),
                      .where = block.where(),
                      .command = block.texts("command"),
                      .folder = command->folder(),
                      .timeout = std::chrono::ceil<std::chrono::milliseconds>(timeout),
                      .secrecy = block.is_true("sensitive") ? Secrecy::kSecret : Secrecy::kPublic});
  }
  return stages;
}

}  // namespace inlay::config
