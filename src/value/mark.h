#pragma once
#include <cstdint>
#include <string>

#include "base/source.h"

namespace inlay {

/// Where bytes came from, and whether they are secret. Marked bytes are data: never evaluated, never normalised.
/// The default marks nothing: the user wrote those bytes.
class Mark {
 public:
  Mark() = default;
  /// `what` is public text such as `vault("secret/web")`. Equal origins share one entry for the life of the process.
  Mark(Secrecy secrecy, const std::string& what, const Range& where = {});

  bool empty() const { return origin_ == 0; }
  bool secret() const { return origin_ < 0; }
  /// Gives this mark if it is secret, and otherwise none. That is what a condition passes on to what it chose.
  Mark if_secret() const { return secret() ? *this : Mark(); }
  /// `vault("secret/web") at web.hcl:7:31`
  std::string describe() const;

  /// A secret mark beats a public one, which beats none; of equals, the first stays.
  Mark operator|(Mark other) const { return empty() || (other.secret() && !secret()) ? other : *this; }
  Mark& operator|=(Mark other) { return *this = *this | other; }
  bool operator==(const Mark&) const = default;

 private:
  /// The number of the origin, counted from 1. It is negated for a secret.
  int32_t origin_ = 0;
};

/// The mark on what a file says: secret if it was decrypted.
Mark mark_of(const SourcePtr& source);

}  // namespace inlay
