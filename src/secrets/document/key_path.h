#pragma once
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "secrets/document/document.h"

namespace inlay::secrets {

/// The path to one value: `a.b[0]`, or `["a"]["b"][0]` as in SOPS.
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

/// Finds a value in the first of the documents that has it, through aliases and merges. It gives null when there is
/// none.
const TextNode* find_value(const TextDocument& document, const KeyPath& path);
/// Does as `find_value`, but throws when there is none.
const TextNode& require_value(const TextDocument& document, const KeyPath& path);

/// Gives `path` with the one document that a change is meant for. Throws where it could be meant for several.
KeyPath pinned(const TextDocument& document, KeyPath path);

/// Gives the document with `value` at `path`, and with any map that leads there. It checks that the value reads back,
/// and that no other has changed.
std::unique_ptr<TextDocument> assign_value(const TextDocument& document, const KeyPath& path, const TextNode& value);
/// Gives the document without the value at `path`, checked in the same way.
std::unique_ptr<TextDocument> remove_value(const TextDocument& document, const KeyPath& path);

/// Calls `visit` with every scalar, empty map and empty list, and a path that names it to the user.
void for_each_value(const TextDocument& document,
                    const std::function<void(const std::string& path, const TextNode&)>& visit);

}  // namespace inlay::secrets
