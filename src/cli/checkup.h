#pragma once
#include <string>
#include <vector>

#include "base/error.h"

/// What `inlay doctor` looks at.
namespace inlay::cli {

class Session;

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

}  // namespace inlay::cli
