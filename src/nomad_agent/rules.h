#pragma once
#include <string_view>
#include <vector>

#include "base/error.h"
#include "nomad_agent/nomad_agent.h"
#include "value/value.h"

/// What an agent demands of single values, beyond their types.
namespace inlay::nomad_agent {

struct Rule {
  enum class Scope { kEveryAgent, kServers };
  enum class Zero { kUnset, kCounts };

  /// Rows, joined by spaces.
  std::string_view paths;
  /// Asked for a value, or for each item of a list.
  bool (*holds)(const Value&);
  Literal hint;
  Scope scope = Scope::kEveryAgent;
  /// Whether the agent takes an empty or zero value for none.
  Zero zero = Zero::kUnset;
};

std::vector<const Rule*> rules_for(std::string_view row);

/// `words` are joined by spaces.
bool is_one_of(std::string_view word, std::string_view words);
/// Whether it may name a node pool or a cluster.
bool is_name(std::string_view name);

}  // namespace inlay::nomad_agent
