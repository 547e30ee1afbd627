#pragma once
#include "call/call.h"

/// HCL's library of functions. Each topic has a file, with the bodies and their rows.
namespace inlay::hcl::functions {

using call::Call;
using call::Function;
using call::Group;
using call::Marking;

/// Nomad's functions, and `sensitive` and `nonsensitive`.
std::vector<Group> standard_functions();

Group string_functions();
Group format_functions();
Group number_functions();
Group list_functions();
Group map_functions();
Group set_functions();
Group encoding_functions();
Group crypto_functions();
Group network_functions();
Group time_functions();
Group file_functions();

}  // namespace inlay::hcl::functions
