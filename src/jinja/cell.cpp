#include "jinja/cell.h"

#include <vector>

#include "base/error.h"
#include "base/limits.h"

namespace inlay::jinja {
namespace {

constinit thread_local Budget live_bytes{limits::kLiveBytes, "a template holds too much in memory", "bytes"};
constinit thread_local size_t open_destructors = 0;
constinit thread_local std::vector<Cell*>* postponed = nullptr;

}  // namespace

constinit thread_local Meter meter;

Cell::~Cell() { live_bytes.give_back(weight_); }

void Cell::weigh(size_t bytes) {
  if (bytes > weight_) {
    spend_on_bytes(bytes - weight_);
    live_bytes.spend(bytes - weight_);
  } else {
    live_bytes.give_back(weight_ - bytes);
  }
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
