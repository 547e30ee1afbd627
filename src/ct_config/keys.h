#pragma once
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ct_config/ct_config.h"

namespace inlay::ct_config {

enum class KeyType {
  kText,
  kBool,
  kNumber,
  kDuration,  ///< A bare number counts nanoseconds, as in consul-template.
  kSeconds,   ///< A duration whose bare number counts seconds, as in Vault.
  kMode,
  kList,     ///< A text is cut at its commas, and later lists add to earlier ones.
  kCommand,  ///< A text or a list.
  kBlock,
  kRepeated,  ///< Every block is kept. A label goes to its key `type`, or else `name`.
  kOpen,      ///< A block whose keys are judged by its reader.
};

enum class KeyUse {
  kServed,
  kCredential,  ///< It is served, and its value is never printed.
  kTunes,       ///< inlay does the same work without it, and says so.
  kRefused,     ///< It is an error, unless it turns its feature off.
};

struct ToolKey {
  KeyType type = KeyType::kBlock;
  KeyUse use = KeyUse::kServed;
  /// For an older spelling, the dotted keys that it stands for, joined by spaces.
  std::string_view stands_for;
};

/// Every key of a tool, by its dotted path.
using ToolKeys = std::map<std::string, ToolKey, std::less<>>;

const ToolKeys& keys_of(Tool tool);

/// An environment variable that gives a key its value.
struct ToolVariable {
  const char* name;
  std::string_view key;
};

/// Gives the variables that inlay does not read anyway, or that this tool ranks above its files.
std::vector<ToolVariable> variables_of(Tool tool);

}  // namespace inlay::ct_config
