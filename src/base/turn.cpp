#include "base/turn.h"

#include <poll.h>

#include <optional>

namespace inlay {
namespace {

std::mutex the_turn;
thread_local bool has_turn = false;

void take_turn() {
  the_turn.lock();
  has_turn = true;
}

void give_turn_up() {
  has_turn = false;
  the_turn.unlock();
}

bool is_interrupted_within(std::chrono::milliseconds length) {
  pollfd watched{interruption, POLLIN, 0};
  return ::poll(&watched, 1, static_cast<int>(length.count())) > 0;
}

}  // namespace

Turn::Turn() { take_turn(); }

Turn::~Turn() { give_turn_up(); }

bool Turn::is_held() { return has_turn; }

Pause::Pause() : had_turn_(has_turn) {
  if (had_turn_) give_turn_up();
}

Pause::~Pause() {
  if (had_turn_) take_turn();
}

void Pause::resume_for(FunctionRef<void()> work) const {
  std::optional<Turn> turn;
  if (had_turn_) turn.emplace();
  work();
}

TurnLock::TurnLock(std::recursive_mutex& mutex) : lock_(mutex, std::defer_lock) {
  if (lock_.try_lock()) return;
  const Pause pause;
  lock_.lock();
}

bool is_interrupted() { return interruption >= 0 && is_interrupted_within({}); }

void pause_for(std::chrono::nanoseconds length) {
  if (length.count() <= 0) return;
  const Pause pause;
  is_interrupted_within(std::chrono::ceil<std::chrono::milliseconds>(length));
}

}  // namespace inlay
