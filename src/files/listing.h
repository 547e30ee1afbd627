#pragma once
#include <memory>
#include <span>
#include <vector>

#include "files/file.h"
#include "files/project.h"

/// Step one: from a configuration and a host to the files that the host should have.
namespace inlay::files {

/// A file of one host, not yet rendered.
struct Wanted {
  Placement placement;
  /// Shared by the host's files.
  std::shared_ptr<const data::Host> host;
  config::MergedBlock block;
  /// `{ key, value }`, or null without `for_each`.
  Value each;
  /// Empty when the block has `content`.
  std::string source;
  std::string pipe;
};

struct Listing {
  std::vector<Wanted> files;
  /// What decided the list, the placements and `each`, such as a `for_each` over a Consul tree.
  Inputs inputs;
  /// How many blocks are for other hosts.
  size_t skipped = 0;
};

/// Where a destination that is not absolute starts.
enum class RelativePaths { kFromConfiguration, kFromRoot, kRefused };

/// One listing for each host. It issues nothing.
std::vector<Listing> list_files(const Project& project, std::span<const data::Host> hosts, RelativePaths relative_paths,
                                const Settle& settle);

/// Whether the `env` of some `file` block matches `env`.
bool names_env(const config::Configuration& configuration, const std::string& env);

}  // namespace inlay::files
