#pragma once
#include <string_view>
#include <vector>

#include "jinja/syntax.h"

namespace inlay::jinja {

struct JinjaToken {
  enum class Kind {
    kText,
    kPrintBegin,
    kPrintEnd,
    kTagBegin,
    kTagEnd,
    kName,
    kString,
    kInteger,
    kFloat,
    kSymbol,
    kEnd,
  };

  Kind kind;
  /// This is the token as written, or what it stands for if it is text or a string. It lives as long as the template.
  std::string_view text;
  uint32_t begin;
  uint32_t end;
};

/// Applies whitespace control, and drops comments. The last token is kEnd.
std::vector<JinjaToken> tokenize(Template& source);

/// The content of a Python string literal. An unknown escape keeps its backslash.
std::string unescaped(std::string_view content);

}  // namespace inlay::jinja
