#pragma once
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/file.h"

namespace inlay::watch {

/// Runs each job at once, on a thread that has no other. A job runs in its turn (`base/turn.h`), and so does whoever
/// calls this class.
class Workers {
 public:
  using Job = std::function<void()>;

  Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { finish(); }

  void start(Job job);
  /// Interrupts the jobs, and waits for them. None is started afterwards.
  void finish();

  /// This descriptor is readable after a job has ended or has called `wake`, and until `take`.
  int descriptor() const { return wakeup_.get(); }
  void wake() const;
  /// Throws what a job has thrown.
  void take();

 private:
  struct Worker {
    std::atomic<bool> has_ended = false;
    std::jthread thread;
  };

  void work();
  /// Gives null when the thread is to end.
  Job next_job();

  Descriptor wakeup_;
  Descriptor interruption_;
  std::exception_ptr crash_;
  std::list<Worker> workers_;

  /// The mutex guards the members below it, which idle threads use without the turn.
  std::mutex mutex_;
  std::condition_variable has_news_;
  std::deque<Job> jobs_;
  size_t idle_ = 0;
  bool is_finishing_ = false;
};

}  // namespace inlay::watch
