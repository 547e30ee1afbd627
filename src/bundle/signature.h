#pragma once
#include <string>
#include <string_view>

/// SSH signatures, as `ssh-keygen -Y` makes and checks them.
namespace inlay::bundle {

/// `key_file` is a private key, or the public half of one in the agent. Any thread may call this.
std::string sign(std::string_view message, const std::string& key_file);

/// The principal under which the allowed-signers file trusts the signature. Throws if there is none.
std::string verify(std::string_view message, std::string_view signature, const std::string& signers_file);

/// A secret that only the holder of the signing key can work out, and the same every time, unless it is an ECDSA or
/// hardware key in the agent.
std::string secret_of_signer(const std::string& key_file);

}  // namespace inlay::bundle
