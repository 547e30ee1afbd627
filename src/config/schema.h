#pragma once
#include "config/config.h"
#include "layers/schema.h"

namespace inlay::config {

/// The keys of `inlay.hcl`.
const Key& inlay_schema();

// Its parts, each beside the code that reads those blocks.
std::span<const Row> exec_rows();
std::span<const Row> file_rows();
std::span<const Row> host_rows();
std::span<const Row> key_rows();
std::span<const Row> service_rows();
std::span<const Row> watch_rows();

}  // namespace inlay::config
