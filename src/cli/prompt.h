#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "base/cleanup.h"

namespace inlay::cli {

/// Asks for a secret on the terminal, without echo. With no terminal it takes a line of standard input.
std::string prompt(const std::string& question);

enum class YesOrNo { kYes, kNo };

/// Reads yes or no from standard input, where an empty line is `usual`. It gives nothing at the end of the input.
std::optional<YesOrNo> ask_yes_or_no(const std::string& question, YesOrNo usual);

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
