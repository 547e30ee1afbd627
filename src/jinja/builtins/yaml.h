#pragma once
#include "jinja/builtin.h"

namespace inlay::jinja {

struct YamlOptions {
  enum class Flow { kNever, kLeaves, kAlways };

  Flow flow = Flow::kLeaves;
  /// One of `'"|>` for every scalar, or 0.
  char scalar_style = 0;
  int indent = 2;
  int width = 80;
  bool sort_keys = true;
  /// Whether a variable's collection that is there twice gets an anchor and an alias.
  bool anchors = true;
  bool explicit_start = false;
  bool explicit_end = false;
};

/// From PyYAML's `default_flow_style`.
YamlOptions::Flow yaml_flow(const Object& flow_style);
/// PyYAML's `dump`.
std::string dump_yaml(const Object& object, const YamlOptions& options);
Object load_yaml(std::string_view text, Dialect dialect);

}  // namespace inlay::jinja
