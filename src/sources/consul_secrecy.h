#pragma once
#include "call/call.h"

/// Consul's values are public, but for the keys that name a credential or match `secret_keys`.
namespace inlay::sources {

/// Reads one key, and marks its value if that is secret.
Value read_consul_key(const call::Call& call, const Reference& key);
/// Reads a tree, and marks the values of its secret keys.
Value read_consul_tree(const call::Call& call, const Reference& tree);

}  // namespace inlay::sources
