#pragma once
#include <string>
#include <string_view>

#include "base/cleanup.h"

namespace inlay::cli {

/// A secret text in a private file, for the user's editor. A signal that ends inlay ends the editor and removes the
/// file first. Only one exists at a time.
class Editor {
 public:
  /// The file gets `name`, so that the editor knows its syntax.
  Editor(std::string_view name, std::string_view text);
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor();

  /// For sops, `SOPS_EDITOR` goes before `EDITOR`.
  enum class Choice { kUsual, kAsSops };

  /// Runs the editor and gives the text as it was saved. Throws if the editor fails.
  std::string run(Choice choice) const;

 private:
  PrivateFolder folder_;
  std::string path_;
};

}  // namespace inlay::cli
