#pragma once
#include "jinja/builtin.h"

namespace inlay::jinja {

struct JsonOptions {
  /// One line when there is none.
  std::optional<std::string> indent;
  std::string item_separator = ", ";
  std::string key_separator = ": ";
  bool sort_keys = false;
  bool ensure_ascii = true;
};

/// Python's `json.dumps`.
std::string dump_json(const Object& object, const JsonOptions& options);
/// Takes `indent`, `separators`, `sort_keys` and `ensure_ascii` from `named`.
JsonOptions json_options(const Table& named, JsonOptions defaults);
Object load_json(std::string_view text);

}  // namespace inlay::jinja
