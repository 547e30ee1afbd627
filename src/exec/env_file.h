#pragma once
#include "render/renderer.h"

namespace inlay::exec {

/// The variables of a dotenv, YAML or JSON file that may be encrypted, whole or by value: a map of texts, or Pending.
/// Each value is as it was written, so `0644` and `no` stay that, and none is a template.
Value read_env_file(render::Renderer& renderer, const render::Input& file);

}  // namespace inlay::exec
