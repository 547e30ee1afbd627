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
  bool allow_nan = true;
  /// Whether a key that JSON cannot hold is left out, with its value.
  bool skips_keys = false;
};

/// Python's `json.dumps`.
std::string dump_json(const Object& object, const JsonOptions& options);
/// Takes the options of `json.dumps` from `named`.
JsonOptions json_options(const Table& named, JsonOptions defaults);
Object load_json(std::string_view text);

}  // namespace inlay::jinja
