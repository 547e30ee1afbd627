#pragma once
#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "exec/streams.h"

namespace inlay::exec {

using Environment = std::map<std::string, std::string>;

/// The program could not be started.
class NotStarted : public Error {
 public:
  NotStarted(Diagnostic diagnostic, int status) : Error(std::move(diagnostic)), status_(status) {}

  /// What a shell would give: 126 or 127.
  int status() const { return status_; }

 private:
  int status_;
};

/// Starts the user's program so that it stands in our place: the kernel kills it when the calling thread ends, and the
/// variables by which systemd addresses us address it. Throws NotStarted.
pid_t spawn(std::vector<std::string> argv, Environment environment, const Streams& streams);

}  // namespace inlay::exec
