#pragma once
#include <vector>

#include "cli/command.h"
#include "functions/function.h"
#include "resolve/source.h"

namespace inlay::cli {

/// `own`, then the flags that a Session reads.
std::vector<FlagGroup> with_session_flags(std::vector<FlagGroup> own);

/// What every command that evaluates needs, wired from its flags, the environment and the configuration.
class Session {
 public:
  explicit Session(const Arguments& arguments);

  const functions::Library& functions() const { return functions_; }
  resolve::Sources& sources() { return sources_; }

 private:
  functions::Library functions_;
  resolve::Sources sources_;
};

}  // namespace inlay::cli
