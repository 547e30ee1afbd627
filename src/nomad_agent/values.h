#pragma once
#include "formats/hcl1/hcl1.h"
#include "layers/schema.h"
#include "nomad_agent/nomad_agent.h"

namespace inlay::nomad_agent {

/// Nomad has two decoders.
enum class Typing {
  kWeak,
  kLoose,  ///< Inside `vault` and `consul`.
};

/// A scalar or a list as Nomad decodes it. Null for what counts as not set. Throws an Error with no place.
Value decode(const Key& key, const formats::hcl1::Term& term, Typing typing);
/// A map's value or a list's item.
Value decode_string(const formats::hcl1::Term& term, Typing typing);
/// A scalar where no key says what it should be.
Value decode_any(const formats::hcl1::Term& term);

}  // namespace inlay::nomad_agent
