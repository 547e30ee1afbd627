#include "watch/workers.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "base/turn.h"

namespace inlay::watch {
namespace {

constexpr size_t kMostIdleWorkers = 2;
/// The limits on nesting count on the stack that a main thread has.
constexpr size_t kStackBytes = size_t{8} << 20U;

Descriptor make_event() {
  Descriptor event(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!event) throw_errno("cannot wait for events", "eventfd", "check the limit on open files");
  return event;
}

}  // namespace

Workers::Workers() : wakeup_(make_event()), interruption_(make_event()) {
  // Threads that take turns do not contend for the heap, and one for each would only hold memory.
  ::mallopt(M_ARENA_MAX, 1);
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, kStackBytes);
  ::pthread_setattr_default_np(&attributes);
  ::pthread_attr_destroy(&attributes);
}

void Workers::start(Job job) {
  workers_.remove_if([](const Worker& worker) { return worker.has_ended.load(); });
  const std::scoped_lock lock(mutex_);
  if (is_finishing_) return;
  jobs_.push_back(std::move(job));
  if (jobs_.size() <= idle_) return has_news_.notify_one();
  Worker& worker = workers_.emplace_back();
  worker.thread = std::jthread([this, &worker] {
    work();
    worker.has_ended = true;
  });
}

Workers::Job Workers::next_job() {
  std::unique_lock lock(mutex_);
  if (jobs_.empty() && idle_ >= kMostIdleWorkers) return nullptr;
  ++idle_;
  has_news_.wait(lock, [&] { return !jobs_.empty() || is_finishing_; });
  --idle_;
  if (jobs_.empty()) return nullptr;
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

void Workers::work() {
  while (Job job = next_job()) {
    interruption = interruption_.get();
    {
      const Turn turn;
      try {
        std::exchange(job, nullptr)();  // What the job holds is let go of in its turn too.
      } catch (...) {
        crash_ = std::current_exception();
      }
    }
    wake();
  }
}

void Workers::finish() {
  std::list<Worker> ending = std::move(workers_);
  {
    const std::scoped_lock lock(mutex_);
    is_finishing_ = true;
  }
  has_news_.notify_all();
  ::eventfd_write(interruption_.get(), 1);
  const Pause pause;
  ending.clear();
}

void Workers::wake() const { ::eventfd_write(wakeup_.get(), 1); }

void Workers::take() {
  eventfd_t count = 0;
  ::eventfd_read(wakeup_.get(), &count);
  if (crash_) std::rethrow_exception(std::exchange(crash_, nullptr));
}

}  // namespace inlay::watch
