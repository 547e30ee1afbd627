#pragma once
#include "functions/function.h"

/// The parts of `standard_functions`, a file each.
namespace inlay::functions {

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

}  // namespace inlay::functions
