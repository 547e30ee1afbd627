#pragma once
#include <string>

#include "call/call.h"

/// What `inlay functions` prints, all made from the function table.
namespace inlay::cli {

/// The names, by group.
std::string function_list(const call::Library& library);

std::string function_help(const call::Function& function);

/// docs/functions.md
std::string function_reference(const call::Library& library);

}  // namespace inlay::cli
