#pragma once
#include <optional>
#include <string>

namespace inlay::cli {

/// Asks for a secret on the terminal, without echo. With no terminal it takes a line of standard input.
std::string prompt(const std::string& question);

enum class YesOrNo { kYes, kNo };

/// Reads yes or no from standard input, where an empty line is `usual`. It gives nothing at the end of the input.
std::optional<YesOrNo> ask_yes_or_no(const std::string& question, YesOrNo usual);

}  // namespace inlay::cli
