#pragma once
#include <compare>
#include <map>
#include <string>

namespace inlay {

enum class Effect {
  kRead,   ///< Safe to repeat.
  kIssue,  ///< Creates something, such as a database user.
};

/// When the call asks for its value to be read.
enum class Freshness { kOnce, kWatch };

/// Whose rules a path follows, where they differ. The file of each kind of source says how.
enum class PathSpelling { kInlay, kConsulTemplate };

inline constexpr const char* kDefaultCluster = "default";

/// One thing that a source can be asked for. Equal references are fetched once in a run.
struct Reference {
  /// The name under which the source is registered.
  std::string source;
  std::string cluster = kDefaultCluster;
  std::string path;
  std::map<std::string, std::string> params;
  Effect effect = Effect::kRead;
  Freshness freshness = Freshness::kOnce;
  /// Settings that the call gives in place of its cluster's. They may hold credentials, so nothing prints them.
  std::map<std::string, std::string> connection;
  /// The host that an issue is for. No server is told of it: it only keeps equal calls apart.
  std::string holder;
  PathSpelling spelling = PathSpelling::kInlay;

  bool operator==(const Reference&) const = default;
  std::strong_ordering operator<=>(const Reference&) const = default;
};

}  // namespace inlay
