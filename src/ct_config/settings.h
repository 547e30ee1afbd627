#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ct_config/keys.h"

namespace inlay::ct_config {

/// A block or a value of a tool's merged configuration.
struct ToolSetting {
  std::string name;
  /// The dotted key.
  std::string path;
  ToolKey key;
  /// The place in a copy of its file that shows no value, since a file may hold tokens.
  Range where;
  /// The flag or the variable that gave it. It is empty for a file.
  std::string given_by;
  /// A list's items, or else one word: `true` or `false`, a number, a duration as Go prints it, a mode in octal.
  std::vector<std::string> words;
  std::vector<ToolSetting> inside;

  /// Gives what lies at a dotted path inside this block, or null. Of repeated blocks it takes the last.
  const ToolSetting* find(std::string_view dotted) const;
  std::vector<const ToolSetting*> all(std::string_view block) const;

  /// These give an empty or absent value for a key that is not set.
  std::string text(std::string_view dotted) const;
  std::vector<std::string> list(std::string_view dotted) const;
  std::optional<bool> flag(std::string_view dotted) const;
  bool is_on(std::string_view dotted) const { return flag(dotted).value_or(false); }

  /// Gives `config.hcl:3`, `-vault-token` or `CONSUL_TOKEN`.
  std::string origin() const { return given_by.empty() ? where.place() : given_by; }
};

struct ToolSettings {
  ToolSetting root;
  /// The keys that only tune the tool, each with its origin.
  std::vector<std::string> without_effect;
};

/// Merges the variables, the files and the flags in the tool's order. Throws one Error with all that is wrong.
ToolSettings read_settings(const ToolRun& run);

/// The errors for a key that inlay does not serve, and for one whose value is not `wanted`.
Diagnostic not_served(const ToolSetting& setting);
Diagnostic not_valid(const ToolSetting& setting, std::string_view wanted);

}  // namespace inlay::ct_config
