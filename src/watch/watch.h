#pragma once
#include <functional>
#include <memory>

#include "config/blocks.h"
#include "watch/answers.h"
#include "watch/task.h"

/// Keeps managed files or a host's bundle fresh. `run` is the way in, with a task from `file_task.h` or
/// `bundle_task.h`.
namespace inlay::watch {

/// One reading of the configuration, and all that is made from it.
class WatchSetup {
 public:
  virtual ~WatchSetup() = default;

  virtual const config::WatchSettings& settings() const = 0;
  virtual AnswerSources answer_sources() = 0;
  virtual WatchTask& task() = 0;
};

/// Keeps the task of `setup` fresh until SIGTERM or SIGINT. On SIGHUP it tries what `reload` gives in its place.
void run(std::unique_ptr<WatchSetup> setup, const std::function<std::unique_ptr<WatchSetup>()>& reload,
         FileTarget& target);

}  // namespace inlay::watch
