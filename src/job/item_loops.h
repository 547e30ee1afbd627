#pragma once
#include <string_view>

#include "gotpl/scanner.h"

namespace inlay::job {

/// `lists_all_items` says whether a template takes all the items of the Nomad Variable at `path`, and does not look out
/// for inlay's.
bool lists_all_items(std::string_view data, const gotpl::Delimiters& delimiters, std::string_view path);

}  // namespace inlay::job
