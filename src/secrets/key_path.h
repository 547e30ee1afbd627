#pragma once
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "secrets/document.h"

namespace inlay::secrets {

/// The way to one value: `a.b[0]`, or `["a"]["b"][0]` as in SOPS.
struct KeyPath {
  using Step = std::variant<std::string, size_t>;

  static KeyPath parse(std::string_view written);

  std::string written;
  std::vector<Step> steps;
};

/// In the first of the documents that has it, through aliases and merges. Null when there is no such value.
const Node* find_value(const Document& document, const KeyPath& path);
/// The same, but throws.
const Node& require_value(const Document& document, const KeyPath& path);

/// The text with `value` at `path`, and with any map that leads there. Checks that the value reads back.
std::string assign_value(const Document& document, const KeyPath& path, const Node& value);

/// Calls `visit` with every scalar, empty map and empty list, and a path that names it to the user.
void for_each_value(const Document& document, const std::function<void(const std::string& path, const Node&)>& visit);

}  // namespace inlay::secrets
