#pragma once
#include <functional>
#include <memory>

#include "config/watch.h"
#include "watch/answers.h"
#include "watch/task.h"

namespace inlay::watch {

/// One reading of the configuration, and all that is made from it.
class Setup {
 public:
  virtual ~Setup() = default;

  virtual const config::WatchSettings& settings() const = 0;
  virtual Origins origins() = 0;
  virtual Task& task() = 0;
};

/// Suits clients that are not yet made to a process that stays: they keep few connections, and leave it to the watcher
/// to try again.
void ration(sources::Services& services);

/// Keeps the task of `setup` fresh until SIGTERM or SIGINT. On SIGHUP it tries what `reload` gives in its place.
void run(std::unique_ptr<Setup> setup, const std::function<std::unique_ptr<Setup>()>& reload, Target& target);

}  // namespace inlay::watch
