#pragma once
#include <span>
#include <string>
#include <vector>

#include "cli/command.h"

namespace inlay::cli {

struct ManPage {
  /// `inlay-job-plan.1`
  std::string file_name;
  std::string roff;
};

/// `inlay.1`, and a page for each command.
std::vector<ManPage> man_pages(std::span<const Command> commands);

}  // namespace inlay::cli
