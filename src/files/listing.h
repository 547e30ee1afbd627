#pragma once
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "files/files.h"
#include "files/inputs.h"

/// Step one: from a configuration and a host to the files that the host should have.
namespace inlay::files {

/// Where a destination that is not absolute starts.
enum class RelativePaths { kFromConfiguration, kFromRoot, kRefused };

/// The keys of a `file` block that only `watch` reads.
struct WatchKeys {
  bool mend = false;
  std::optional<std::chrono::nanoseconds> gather;
  std::optional<std::chrono::nanoseconds> gather_max;

  bool operator==(const WatchKeys&) const = default;
};

/// A file of one host, not yet rendered.
struct Wanted {
  Placement placement;
  /// All files of a host share this.
  std::shared_ptr<const data::Host> host;
  config::MergedBlock block;
  /// `{ key, value }`, or null without `for_each`.
  Value each;
  /// `source` is empty when the block has `content`.
  std::string source;
  std::string pipe;
  gotpl::Delimiters delimiters;
  RelativePaths relative_paths = RelativePaths::kRefused;
  WatchKeys watch;
};

struct Listing {
  std::vector<Wanted> files;
  /// `inputs` holds what decided the list, the placements and `each`, such as a `for_each` over a Consul tree.
  Inputs inputs;
  /// `skipped` says how many blocks are for other hosts.
  size_t skipped = 0;
};

/// `list_files` gives one listing for each host. It issues nothing.
std::vector<Listing> list_files(const Project& project, std::span<const data::Host> hosts, RelativePaths relative_paths,
                                const Settle& settle);

/// Gives the place of a file that the template of `wanted` writes. `path` follows the rules of a block's own.
std::string destination_of(const Value& path, const Wanted& wanted, const Range& where);

/// `names_env` says whether the `env` of some `file` block matches `env`.
bool names_env(const config::Configuration& configuration, const std::string& env);

}  // namespace inlay::files
