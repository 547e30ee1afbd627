#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Shamir's secret sharing as SOPS stores it: bytewise in the field of AES, each share followed by its x coordinate.
namespace inlay::crypto {

/// `threshold` is from 2 to `count`, which is at most 255.
std::vector<std::string> split_secret(std::string_view secret, size_t count, size_t threshold);

/// Gives nothing for shares that cannot belong together. Too few give a wrong secret.
std::optional<std::string> combine_shares(std::span<const std::string> shares);

}  // namespace inlay::crypto
