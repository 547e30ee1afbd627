#pragma once
#include <string>
#include <vector>

#include "secrets/target.h"
#include "value/value.h"

/// Finds what `.sops.yaml` says of a file.
namespace inlay::secrets::sops {

struct CreationRule {
  /// Empty when there is no `.sops.yaml`.
  std::string config_path;
  /// Null when no rule matches.
  Value fields;
  /// In `config_path`.
  size_t line = 0;

  bool matches() const { return !fields.is_null(); }
  /// Whether it was chosen by the file's path, rather than being for all files.
  bool has_path_regex() const;
  /// `FILE:LINE`, with the path as seen from the working directory.
  std::string place() const;
};

/// The `.sops.yaml` for a file of this name. Empty when there is none.
std::string find_config(const std::string& name, const SopsOptions& options);
std::vector<CreationRule> creation_rules_in(const std::string& config_path);

/// The first that matches a file of this name.
CreationRule find_creation_rule(const std::string& name, const SopsOptions& options);

/// A setting of a rule or of a file's metadata, whatever type YAML gave it. Empty for null.
std::string text_of(const Value& value);

}  // namespace inlay::secrets::sops
