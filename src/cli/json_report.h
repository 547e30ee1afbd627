#pragma once
#include <string>
#include <vector>

#include "value/value.h"

namespace inlay::cli {

/// What `-json` prints of a report, as against the user's own data: one object, with `version` before `fields`.
std::string json_report(std::vector<Entry> fields);

/// JSON holds only UTF-8, so in other text each byte that is not ASCII becomes `?`.
Value json_text(std::string text);

}  // namespace inlay::cli
