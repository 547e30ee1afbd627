#pragma once
#include <span>
#include <string>

#include "cli/terminal.h"
#include "inspect/inspect.h"
#include "value/text.h"

/// These functions give what `job check` and `job preview` print. None quotes a line of a job, which may hold a secret
/// in the clear.
namespace inlay::cli {

/// Gives a job's findings and what was left unchecked, in the colours of `stream`.
std::string findings_text(const inspect::JobReport& job, Stream stream);

// The three forms of a check. `passes` says whether the command exits with 0.
std::string check_text(std::span<const inspect::JobReport> jobs);
std::string check_json(std::span<const inspect::JobReport> jobs, bool passes);
std::string check_markdown(std::span<const inspect::JobReport> jobs, bool passes);

/// Gives each task's environment and files.
std::string preview_text(const inspect::JobReport& job, Disclosure secrets);

}  // namespace inlay::cli
