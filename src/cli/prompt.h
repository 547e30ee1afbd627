#pragma once
#include <optional>
#include <string>

namespace inlay::cli {

/// Asks for a secret on the terminal, without echo. With no terminal it takes a line of standard input.
std::string prompt(const std::string& question);

enum class Answer { kYes, kNo };

/// Reads yes or no from standard input, where an empty line is `usual`. Nothing at the end of the input.
std::optional<Answer> ask_yes_or_no(const std::string& question, Answer usual);

}  // namespace inlay::cli
