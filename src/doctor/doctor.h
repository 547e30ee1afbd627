#pragma once
#include <string>
#include <vector>

#include "base/error.h"
#include "project/project.h"

/// Checks a set-up: the configuration, and the servers, keys and programs that inlay finds. `examine` is the way in.
namespace inlay::doctor {

using project::Session;

/// One thing that was looked for. It holds no secret.
struct Check {
  enum class Status {
    kOk,
    kAbsent,     ///< Not there, and nothing says that it should be.
    kUnchecked,  ///< There, but trying it would change something or ask a question.
    kWarning,
    kError,
  };

  std::string name;
  Status status = Status::kOk;
  std::string detail;
  Literal hint;
};

struct Chapter {
  std::string_view kind;
  std::string_view title;
  std::vector<Check> checks;
};

/// A failure to make the options is a failed check of the configuration.
std::vector<Chapter> examine(FunctionRef<project::SessionOptions()> options);

/// The summary of what `confine` refuses.
inline constexpr Literal kHeldBack = "it needs something that doctor does not do";

Check failed_check(std::string name, const Diagnostic& failure);

/// Keeps a setting that reads a source from reaching a default address, logging in or issuing anything.
void confine(Session& session);

std::vector<Check> check_servers(Session& session);
std::vector<Check> check_keys(Session& session);
/// Those that inlay itself may run.
std::vector<Check> check_programs();
/// Those that the configuration names.
std::vector<Check> check_configured_programs(const Session& session);

}  // namespace inlay::doctor
