#pragma once
#include "base/limits.h"

namespace inlay {

class Value;

/// The work and the memory of one evaluation. Every Value that is made on the thread while it is in force counts.
class ValueBudget {
 public:
  /// Puts a budget in force, unless one is already: an evaluation inside another shares the outer one's.
  class InForce {
   public:
    explicit InForce(ValueBudget& budget);
    InForce(const InForce&) = delete;
    InForce& operator=(const InForce&) = delete;
    ~InForce();

   private:
    bool outermost_;
  };

  /// The memory of a string or a collection, for as long as it lives.
  class Weight {
   public:
    Weight() = default;
    explicit Weight(size_t bytes) { add(bytes); }
    Weight(const Weight&) = delete;
    Weight& operator=(const Weight&) = delete;
    ~Weight();

    void add(size_t bytes);

   private:
    /// `bytes_` is 0 if no budget was in force.
    size_t bytes_ = 0;
  };

  /// These two throw past the limit, and do nothing when no budget is in force.
  static void spend(size_t steps);
  static void spend_on_bytes(size_t bytes);

 private:
  Budget steps_{20'000'000, "an evaluation does too much work", "steps"};
  Budget live_bytes_{limits::kLiveBytes, "an evaluation holds too much in memory", "bytes"};
};

/// `bytes_to_read` gives what going through `value` once costs, as bytes for `spend_on_bytes`. It looks only at the
/// outermost level.
size_t bytes_to_read(const Value& value);

}  // namespace inlay
