#pragma once
#include <string>

namespace inlay::cli {

/// Asks for a secret on the terminal, without echo. With no terminal it takes a line of standard input.
std::string prompt(const std::string& question);

/// Reads yes or no from standard input. An empty line is yes, and the end of the input is no.
bool confirm(const std::string& question);

}  // namespace inlay::cli
