#pragma once
#include <cstdint>
#include <utility>

#include "base/limits.h"
#include "value/mark.h"

/// The memory and the work of a render.
namespace inlay::jinja {

/// A counted thing on the heap. It belongs to one thread.
class Cell {
 public:
  Cell() = default;
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;
  virtual ~Cell();

  void retain() { ++count_; }
  void release() {
    if (--count_ == 0) destroy();
  }

  size_t holders() const { return count_; }

  /// The strongest mark on a text's bytes, or on what has changed a collection.
  Mark mark;

 protected:
  /// Counts this much towards `limits::kLiveBytes`, in place of the last figure.
  void weigh(size_t bytes);

 private:
  void destroy();

  uint32_t count_ = 0;
  uint32_t weight_ = 0;
};

template <typename T>
class Ref {
 public:
  Ref() = default;
  Ref(T* cell) : cell_(cell) {
    if (cell_ != nullptr) cell_->retain();
  }
  Ref(const Ref& other) : Ref(other.cell_) {}
  Ref(Ref&& other) noexcept : cell_(std::exchange(other.cell_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(cell_, other.cell_);
    return *this;
  }
  ~Ref() {
    if (cell_ != nullptr) cell_->release();
  }

  T* get() const { return cell_; }
  T* operator->() const { return cell_; }
  T& operator*() const { return *cell_; }
  explicit operator bool() const { return cell_ != nullptr; }

 private:
  T* cell_ = nullptr;
};

template <typename T, typename... Args>
Ref<T> make(Args&&... args) {
  return new T(std::forward<Args>(args)...);
}

/// A place in a circular list.
struct Link {
  Link* previous = this;
  Link* next = this;
};

/// A cell that holds others, and so may be part of a cycle. It joins the active Heap.
class Container : public Cell, private Link {
 public:
  Container();
  ~Container() override;

  /// Lets go of every cell that it holds.
  virtual void clear() = 0;

 private:
  friend class Heap;
};

/// Frees, at its end, the cycles that counting alone would leave.
class Heap {
 public:
  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

 private:
  friend class Activation;
  Link containers_;
};

/// The state of the render that this thread is running.
struct Meter {
  Link* containers = nullptr;
  /// The marks of all that the innermost `guard` has looked at.
  Mark observed;
  /// A step reads one value, or scans or copies `limits::kBytesPerStep` bytes.
  Budget steps{50'000'000, "a template does too much work", "steps"};
  /// Expressions, statements and collections that are being worked on inside one another.
  Budget depth{2048, "an expression or a value is nested too deeply, or holds itself", "levels"};
};

extern constinit thread_local Meter meter;

/// Runs a render on this thread, with limits of its own.
class Activation {
 public:
  explicit Activation(Heap& heap) : outer_(std::exchange(meter, {.containers = &heap.containers_})) {}
  Activation(const Activation&) = delete;
  Activation& operator=(const Activation&) = delete;
  ~Activation() { meter = outer_; }

 private:
  Meter outer_;
};

inline void spend(size_t steps) { meter.steps.spend(steps); }
inline void spend_on_bytes(size_t bytes) { spend(bytes / limits::kBytesPerStep); }

/// One level of recursion.
class Descent {
 public:
  Descent() { meter.depth.spend(1); }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { meter.depth.give_back(1); }
};

/// Call these before growing a string or a list. They take a `double` so that a product cannot wrap around.
void check_text_size(double bytes);
void check_item_count(double count);

}  // namespace inlay::jinja
