#pragma once
#include "config/hcl1.h"
#include "config/schema.h"

namespace inlay::config {

/// Nomad has two decoders.
enum class Typing {
  kWeak,
  kLoose,  ///< Inside `vault` and `consul`.
};

/// A scalar or a list as Nomad decodes it. Null for what counts as not set. Throws an Error with no place.
Value decode(const Key& key, const hcl1::Term& term, Typing typing);
/// A map's value or a list's item.
Value decode_string(const hcl1::Term& term, Typing typing);
/// A scalar where no key says what it should be.
Value decode_any(const hcl1::Term& term);

}  // namespace inlay::config
