#pragma once
#include <string>

namespace inlay::cli {

enum class Echo { kOff, kOn };

/// Asks on the terminal and gives the line without its end. With no terminal it takes a line of standard input.
std::string prompt(const std::string& question, Echo echo = Echo::kOff);

}  // namespace inlay::cli
