#pragma once
#include <optional>
#include <span>
#include <string>

#include "resolve/source.h"
#include "sources/survey.h"

namespace inlay::cli {

/// A line of `inlay refs`.
struct ReferenceRow {
  sources::Mention mention;
  bool read_by_cluster = false;
  /// Nothing without `-check`.
  std::optional<resolve::Access> access;
};

// `job` says whether the token may run the job, if that was checked.
std::string references_table(std::span<const ReferenceRow> rows, const std::optional<resolve::Access>& job);
std::string references_json(std::span<const ReferenceRow> rows, const std::optional<resolve::Access>& job);

}  // namespace inlay::cli
