#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace inlay::secrets {

/// A leaf of a document, typed as SOPS types it.
struct Scalar {
  enum class Type { kString, kInt, kFloat, kBool, kTime, kComment, kNull };

  Type type = Type::kString;
  /// As SOPS encrypts it: `493`, `True`, `+Inf`, a time in RFC 3339. A float keeps all its digits.
  std::string text;

  bool operator==(const Scalar&) const = default;
};

/// What an unquoted YAML scalar means to Go's YAML library.
Scalar resolve_plain(std::string_view text);

/// The bytes that SOPS's MAC covers. Nothing when the text is not of its type.
std::optional<std::string> canonical_text(const Scalar& scalar);

}  // namespace inlay::secrets
