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

  static KeyPath parse(std::string_view written, std::string document = {});

  std::string written;
  /// Which of several YAML documents is meant: a number from 1, or `KIND/NAME` of Kubernetes. It may be empty.
  std::string document;
  std::vector<Step> steps;
  /// For each step, whether only a dot parts it from the last, so that the two may be one key.
  std::vector<bool> after_dot;
};

/// In the first of the documents that has it, through aliases and merges. Null when there is no such value.
const Node* find_value(const Document& document, const KeyPath& path);
/// The same, but throws.
const Node& require_value(const Document& document, const KeyPath& path);

/// `path` as a change means it, with its one document. Throws where it could be meant for several.
KeyPath pinned(const Document& document, KeyPath path);

/// The document with `value` at `path`, and with any map that leads there. Checks that the value reads back, and that
/// no other has changed.
std::unique_ptr<Document> assign_value(const Document& document, const KeyPath& path, const Node& value);
/// The document without the value at `path`, checked in the same way.
std::unique_ptr<Document> remove_value(const Document& document, const KeyPath& path);

/// Calls `visit` with every scalar, empty map and empty list, and a path that names it to the user.
void for_each_value(const Document& document, const std::function<void(const std::string& path, const Node&)>& visit);

}  // namespace inlay::secrets
