#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.h"

/// What `inlay functions -jinja` prints, all made from the rows of Jinja's filters, tests, functions and lookups.
namespace inlay::cli {

/// The names, by group.
std::string jinja_list();
/// A paragraph for each row that has this name, of which there may be none.
std::vector<std::string> jinja_help(std::string_view name);
/// An object for each row that has this name or, with no name, for every row.
std::vector<Value> jinja_json_rows(std::optional<std::string_view> name);
/// The closest name, if one is close.
std::string jinja_suggestion(std::string_view typed);
/// Gives docs/jinja-functions.md.
std::string jinja_reference();

}  // namespace inlay::cli
