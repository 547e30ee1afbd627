#pragma once
#include <optional>
#include <string>
#include <vector>

#include "data/host.h"
#include "render/renderer.h"

namespace inlay::data {

/// One place that data comes from.
struct Layer {
  enum class Kind {
    kPath,  ///< A file, a folder of files, or a folder with `group_vars` and `host_vars`.
    kRole,
    kPillar,
    kGrains,
    kValues,
  };

  Kind kind = Kind::kPath;
  std::string path;
  /// For kPath, the path as the user wrote it, which gives a raw file its keys. For kPillar, the environment, if named.
  std::string name;
  /// For kPath, in place of the one that each file calls for. For kPillar, that of files with no `#!` line.
  std::string pipe;
  /// For kValues: a map, null, Pending or Unknown.
  std::function<Value(Reader&)> values;
  Target target;
  /// Its block. A flag has none.
  Range where;
};

/// What one file, or one block's values, gave.
struct Part {
  /// A map.
  vars::Data data;
  /// For values that have no place of their own.
  std::string origin;
};

/// All that one host sees.
struct HostData {
  render::Variables variables;
  /// Lowest first.
  std::vector<Part> parts;
  /// Whether a role, a pillar or a block has something for the host's environment.
  bool knows_env = false;
};

/// Merges the layers that apply to `host`, with `top` (a map, or null) above them all. Call it once for each host and
/// round. Files are read through `reader` and parsed once for the life of `workbench`; no value is evaluated.
HostData load(const std::vector<Layer>& layers, const Value& top, const Host& host, render::Workbench& workbench,
              Reader& reader);

}  // namespace inlay::data
