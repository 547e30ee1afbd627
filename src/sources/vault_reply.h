#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "resolve/source.h"
#include "sources/vault_client.h"

/// Takes Vault's replies apart.
namespace inlay::sources {

/// Vault's own account of a failure: one short line, without `token`. Empty when the reply has none.
std::string errors_of(const net::Response& response, const std::string& token = "");
/// A server may repeat what it was sent.
std::string without_credential(std::string message, const std::string& sent);

/// From a reply's length in seconds, where 0 is for ever.
Term term_of(const Value& seconds, const Value& renewable);

/// From a token's `num_uses`, where 0 is no limit and -1 says that the last was just spent.
std::optional<int64_t> uses_of(const Value& num_uses);

/// Whether a caching Vault Proxy or Vault Agent repeats what it gave to an earlier request.
bool is_from_cache(const net::Response& response);

/// When the data of a reply stops being good, by its lease or by what it says of itself. The token's own end is not
/// counted. Not for KV, whose fields are the user's and whose `lease_duration` is only a hint to read again.
std::optional<resolve::Lease> lease_of(const Value& reply);

/// What a policy must grant on an API path.
struct Capability {
  std::string path;
  std::string_view name;
};

/// An issue with parameters is a write.
Capability capability_to_issue(const Reference& reference);

/// Asks whether the token has each, in one request.
std::vector<resolve::Access> check_capabilities(VaultClient& vault, std::span<const Capability> needed);

}  // namespace inlay::sources
