#pragma once
#include <string>

#include "functions/function.h"

/// What `inlay functions` prints, all made from the function table.
namespace inlay::cli {

/// The names, by group.
std::string function_list(const functions::Library& library);

std::string function_help(const functions::Function& function);

/// docs/functions.md
std::string function_reference(const functions::Library& library);

}  // namespace inlay::cli
