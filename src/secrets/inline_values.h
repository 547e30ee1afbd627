#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "secrets/secrets.h"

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
  /// Without indentation or quotes.
  std::string message;
  /// From the tag or the brace, if any, to the message's last character, the closing quote or the brace.
  size_t begin;
  size_t end;
  /// Where the message's first character or the opening quote is.
  size_t body;
  /// Of a block: the tag and the indicator, and the comment after them.
  std::string header;
  std::string comment;
  /// An anchor that stands after the tag, with a space.
  std::string anchor;
  /// What closes the map of `kVaultKey`, which `header` opens. Empty for any other value.
  std::string trailer;
};

/// In order. They are found in the text alone, so that YAML with Jinja in it, which no parser takes, works too. A
/// `!vault` that tags anything else is an error.
std::vector<InlineValue> find_inline_values(std::string_view text, const std::string& name);

/// Whether the name says YAML or JSON, or says nothing.
bool is_named_as_data(std::string_view name);

}  // namespace inlay::secrets
