#pragma once
#include <optional>
#include <string>
#include <vector>

namespace inlay {

/// Sorted by byte, without `.` and `..`. Nothing, with `errno` set, when the folder cannot be read.
std::optional<std::vector<std::string>> names_in_folder(const std::string& folder);

/// Both are false for a path that cannot be reached. `is_folder` follows links.
bool is_folder(const std::string& path);
bool is_link(const std::string& path);

/// Absolute. Throws if it was removed.
std::string working_folder();
/// `path` as seen from there, and cleaned as `clean_path` does.
std::string absolute_path(const std::string& path);

/// inlay's own folder in the user's state home, which need not exist. Nothing for a user without a home.
std::optional<std::string> state_home();

}  // namespace inlay
