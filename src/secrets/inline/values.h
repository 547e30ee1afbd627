#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "secrets/document/document.h"
#include "secrets/keys/format.h"

/// Finding the encrypted values in a text, and the checks that such a text passes before it is written.
namespace inlay::secrets {

inline constexpr std::string_view kVaultTag = "!vault";
/// JSON has no tags, so there Ansible writes a map with this one key.
inline constexpr std::string_view kVaultKey = "__ansible_vault";

/// An encrypted value in a text that is otherwise plain.
struct InlineValue {
  enum class Place {
    kBlock,   ///< All of a YAML scalar after `|` or `>`.
    kScalar,  ///< All of a quoted or plain scalar.
    kSpan,    ///< Amid other text, as Salt allows.
  };

  Format format;
  Place place;
  /// The message, without indentation or quotes.
  std::string message;
  /// The offsets from the tag or the brace, if any, to the message's last character, the closing quote or the brace.
  size_t begin;
  size_t end;
  /// Where the message's first character or the opening quote is.
  size_t body;
  /// The tag and the indicator of a block, and the comment after them.
  std::string header;
  std::string comment;
  /// An anchor that stands after the tag, with a space.
  std::string anchor;
  /// What closes the map of `kVaultKey`, which `header` opens. It is empty for any other value.
  std::string trailer;
};

/// Gives the values in order. They are found in the text alone, so that YAML with Jinja in it, which no parser takes,
/// works too. A `!vault` that tags anything else is an error.
std::vector<InlineValue> find_inline_values(std::string_view text, const std::string& name);

/// Tells whether the name says YAML or JSON, or says nothing.
bool is_named_as_data(std::string_view name);

/// A message that a change put into a text.
struct WrittenValue {
  std::string message;
  std::string plaintext;
  /// The place that an error about this value points at.
  Range where;
};

/// Gives what stays of a message however it is indented, folded or escaped.
std::string without_layout(std::string_view message);

/// Throws unless each message is found in `text` again, as a value and whole.
void require_messages(std::string_view text, const std::string& name, const std::vector<WrittenValue>& written);

/// Throws unless `file`, with its messages opened, has the values of `draft`. Only YAML and JSON can be checked so.
void require_values_of_draft(const EditableText& draft, const EditableText& file,
                             const std::vector<WrittenValue>& written);

}  // namespace inlay::secrets
