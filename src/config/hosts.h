#pragma once
#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/config.h"

/// The blocks that say what templates see and how they are rendered: `host`, `data` and `stage`.
namespace inlay::config {

struct HostBlock {
  std::string name;
  Range where;
  std::vector<std::string> groups;
  std::string env;
  std::string recipient;
  /// Each gives a map, and may read a source.
  std::optional<Setting> vars;
  std::optional<Setting> grains;
};

/// What is not set is empty.
struct DataBlock {
  struct Path {
    std::string path;
    /// From the folder of the file that holds the block.
    std::string as_written;
  };

  Range where;
  std::string role;
  std::string pillar;
  std::string saltenv;
  std::string grains;
  std::vector<Path> paths;
  std::string pipe;
  std::optional<Setting> values;
  std::vector<std::string> hosts;
  std::vector<std::string> groups;
  std::vector<std::string> envs;
};

struct StageBlock {
  std::string name;
  Range where;
  std::vector<std::string> command;
  /// That of the file that holds the command.
  std::string folder;
  std::chrono::milliseconds timeout;
  Secrecy secrecy;
};

std::vector<HostBlock> host_blocks(const Configuration& configuration);
std::vector<DataBlock> data_blocks(const Configuration& configuration);
std::vector<StageBlock> stage_blocks(const Configuration& configuration);

}  // namespace inlay::config
