#include "jinja/cell.h"

#include <vector>

#include "base/error.h"
#include "base/limits.h"

namespace inlay::jinja {
namespace {

constinit thread_local size_t live_bytes = 0;
constinit thread_local size_t open_destructors = 0;
constinit thread_local std::vector<Cell*>* postponed = nullptr;

}  // namespace

constinit thread_local Meter meter;

Cell::~Cell() { live_bytes -= weight_; }

void Cell::weigh(size_t bytes) {
  if (bytes > weight_) spend_on_bytes(bytes - weight_);
  if (live_bytes - weight_ + bytes > kLiveBytes) {
    refuse_past_limit("a template holds too much in memory", kLiveBytes, "bytes");
  }
  live_bytes = live_bytes - weight_ + bytes;
  weight_ = static_cast<uint32_t>(bytes);
}

// A loop can nest lists far deeper than the stack could unwind, so the outermost call takes over the deep ones.
void Cell::destroy() {
  if (open_destructors >= limits::kNesting) {
    postponed->push_back(this);
    return;
  }
  if (open_destructors++ > 0) {
    delete this;
  } else {
    std::vector<Cell*> waiting;
    postponed = &waiting;
    delete this;
    while (!waiting.empty()) {
      Cell* cell = waiting.back();
      waiting.pop_back();
      delete cell;
    }
    postponed = nullptr;
  }
  --open_destructors;
}

Container::Container() {
  previous = meter.containers;
  next = previous->next;
  next->previous = this;
  previous->next = this;
}

Container::~Container() {
  previous->next = next;
  next->previous = previous;
}

Heap::~Heap() {
  while (containers_.next != &containers_) {
    const Ref<Container> container = static_cast<Container*>(containers_.next);
    containers_.next = container->next;
    containers_.next->previous = &containers_;
    container->previous = container->next = container.get();
    container->clear();
  }
}

void refuse_more_steps() { refuse_past_limit("a template does too much work", kSteps, "steps"); }

void refuse_more_depth() {
  refuse_past_limit("an expression or a value is nested too deeply, or holds itself", kDepth, "levels");
}

void check_text_size(double bytes) {
  if (bytes > static_cast<double>(limits::kTextBytes)) {
    refuse_past_limit("a string is too long", limits::kTextBytes, "bytes");
  }
}

void check_item_count(double count) {
  if (count > static_cast<double>(limits::kCollectionValues)) {
    refuse_past_limit("a collection is too large", limits::kCollectionValues, "values");
  }
}

}  // namespace inlay::jinja
