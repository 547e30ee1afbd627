#pragma once
#include <span>

namespace inlay::config {

struct Row;

/// The `exec` block. It has defaults, so it always exists.
std::span<const Row> exec_rows();

}  // namespace inlay::config
