#pragma once
#include <optional>
#include <random>
#include <string>
#include <string_view>

namespace inlay::fuzz {

/// `input` with an awkward value in place of one of its numbers or quoted strings, if it has any. Changes to single
/// bytes seldom make one, since they break the syntax on the way.
std::optional<std::string> with_awkward_value(std::string_view input, std::minstd_rand& random);

}  // namespace inlay::fuzz
