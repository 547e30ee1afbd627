#pragma once
#include <set>
#include <string>
#include <string_view>

#include "base/error.h"

namespace inlay::secrets {

/// The refusal of a write that would leave a secret in the clear. `Target::allows_plain` lifts it.
class Exposure : public Error {
 public:
  using Error::Error;
};

/// `where` is the plain text, which the error does not quote.
[[noreturn]] void refuse_exposure(const Range& where);

/// Finds the lines of a file's secrets, as whole words, in a text that is to stay plain.
class KnownSecrets {
 public:
  /// What became of a secret in a change. A short one that is still encrypted may well be a public word too.
  enum class Fate { kStillEncrypted, kGone };

  /// `plaintext` must outlive this.
  void add(std::string_view plaintext, Fate fate);
  /// Drops the secrets that stand in `text`, which was public before.
  void forget_those_in(std::string_view text);
  bool occur_in(std::string_view text) const { return !first_in(text).empty(); }

 private:
  std::string_view first_in(std::string_view text) const;
  std::string_view starting(std::string_view text) const;

  std::set<std::string_view> lines_;
};

}  // namespace inlay::secrets
