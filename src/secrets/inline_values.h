#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "secrets/secrets.h"

namespace inlay::secrets {

inline constexpr std::string_view kVaultTag = "!vault";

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
  /// From the tag, if any, to the message's last character or the closing quote.
  size_t begin;
  size_t end;
  /// Where the message's first character or the opening quote is.
  size_t body;
  /// Of a block: the tag and the indicator, and the comment after them.
  std::string header;
  std::string comment;
};

/// In order. They are found in the text alone, so that YAML with Jinja in it, which no parser takes, works too. A
/// `!vault` that tags anything else is an error.
std::vector<InlineValue> find_inline_values(std::string_view text, const std::string& name);

/// Whether the name says YAML or JSON, or says nothing.
bool is_named_as_data(std::string_view name);

}  // namespace inlay::secrets
