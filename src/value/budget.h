#pragma once
#include <cstddef>

namespace inlay {

class Value;

/// The work and the memory of one evaluation. Every Value that is made on the thread while it is in force counts.
class Budget {
 public:
  /// Puts a budget in force, unless one is already: an evaluation inside another shares the outer one's.
  class InForce {
   public:
    explicit InForce(Budget& budget);
    InForce(const InForce&) = delete;
    InForce& operator=(const InForce&) = delete;
    ~InForce();

   private:
    bool outermost_;
  };

  /// The memory of a string or a collection, for as long as it lives.
  class Weight {
   public:
    explicit Weight(size_t bytes);
    Weight(const Weight&) = delete;
    Weight& operator=(const Weight&) = delete;
    ~Weight();

   private:
    /// 0 if no budget was in force.
    size_t bytes_ = 0;
  };

  /// These throw past the limit, and do nothing when no budget is in force.
  static void spend(size_t steps);
  static void spend_on_bytes(size_t bytes);

 private:
  size_t steps_ = 0;
  size_t live_bytes_ = 0;
};

/// What going through `value` once costs, as bytes for `spend_on_bytes`. It looks only at the outermost level.
size_t bytes_to_read(const Value& value);

}  // namespace inlay
