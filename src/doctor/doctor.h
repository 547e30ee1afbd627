#pragma once
#include <string>
#include <vector>

#include "base/error.h"
#include "project/project.h"
#include "sources/diagnosis.h"

/// Checks a set-up: the configuration, and the servers, keys and programs that inlay finds. `examine` is the way in.
namespace inlay::doctor {

using project::Session;
using sources::Check;
using sources::CheckStatus;

/// The checks under one heading.
struct CheckGroup {
  std::string_view kind;
  std::string_view title;
  std::vector<Check> checks;
};

/// Runs every check. A failure to make the options is a failed check of the configuration.
std::vector<CheckGroup> examine(FunctionRef<project::SessionOptions()> options);

// What the files of this folder share.
Check failed_check(std::string name, const Diagnostic& failure);
std::vector<Check> check_keys(Session& session);

}  // namespace inlay::doctor
