#pragma once
#include <map>
#include <span>
#include <string>

#include "formats/hcl1/hcl1.h"
#include "layers/schema.h"
#include "nomad_agent/nomad_agent.h"

namespace inlay::nomad_agent {

/// An item of a block, less the keys that led into the block: `client meta { }` is `meta { }` inside `client`.
struct BlockItem {
  std::span<const formats::hcl1::Word> keys;
  const formats::hcl1::Term* value;

  const formats::hcl1::Word& key() const { return keys.front(); }
  Range where() const { return key().where.through(value->where); }
};

/// Nomad's test for unexpected keys. It counts every word before a value in a block, takes one off for each key that it
/// knows and a fixed few more, and refuses the rest. That one rule decides which keys may repeat, which misplaced keys
/// vanish, and which JSON is misread. Some blocks skip the test.
class UnexpectedKeys {
 public:
  explicit UnexpectedKeys(const Key& block);

  /// Says whether Nomad accepts one more `word` that is not the first use of a known key.
  bool lets_pass(const std::string& word);
  /// Lets one more pass.
  void allow(const std::string& word) { ++allowed_[word]; }

 private:
  bool checked_;
  std::map<std::string, size_t> allowed_;
};

/// Nomad has two decoders.
enum class Typing {
  kWeak,
  kLoose,  ///< Inside `vault` and `consul`.
};

/// A scalar or a list as Nomad decodes it. It gives null for what counts as not set. Throws an Error with no place.
Value decode(const Key& key, const formats::hcl1::Term& term, Typing typing);
/// A map's value or a list's item.
Value decode_string(const formats::hcl1::Term& term, Typing typing);
/// A scalar where no key says what it should be.
Value decode_any(const formats::hcl1::Term& term);

}  // namespace inlay::nomad_agent
