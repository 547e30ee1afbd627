#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"

/// The checks that a text with inline values passes before it is written.
namespace inlay::secrets {

/// A message that a change put into a text.
struct WrittenValue {
  std::string message;
  std::string plaintext;
  /// What an error points at.
  Range where;
};

/// What stays of a message however it is indented, folded or escaped.
std::string without_layout(std::string_view message);

/// Throws unless each message is found in `text` again, as a value and whole.
void require_messages(std::string_view text, const std::string& name, const std::vector<WrittenValue>& written);

/// Where both are YAML or JSON: throws unless `text`, with its messages opened, has the values of `draft`.
void require_values_of_draft(const SourcePtr& draft, const std::string& text, const std::vector<WrittenValue>& written);

}  // namespace inlay::secrets
