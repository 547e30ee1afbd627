#pragma once
#include <bitset>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::exec {

/// The byte strings to hide. It is safe to add to them while they are in use.
class MaskedSecrets {
 public:
  /// Hiding anything shorter would shred the output, and the gaps would give the secret away.
  static constexpr size_t kShortest = 4;

  /// Adds each secret as it is, as a terminal or JSON would write it, and line by line. `true` and `false` are left
  /// out.
  void add(const std::vector<std::string>& secrets);
  bool empty() const;

 private:
  friend class Masker;

  mutable std::mutex mutex_;
  /// The patterns are sorted.
  std::vector<std::string> patterns_;
  /// There is a bit for the first two bytes of each pattern.
  std::bitset<1U << 16U> starts_;
};

/// Hides secrets in one stream, however it is cut into pieces.
class Masker {
 public:
  explicit Masker(const MaskedSecrets& secrets) : secrets_(secrets) {}

  /// Gives what may be shown now. Bytes that could be the start of a secret wait for the next call.
  std::string feed(std::string_view bytes);
  /// Gives what was still waiting at the end of the stream.
  std::string finish() { return scan(End::kReached); }
  bool has_masked() const { return has_masked_; }

 private:
  enum class End { kToCome, kReached };
  struct Match {
    size_t length = 0;
    /// Whether more bytes might complete a secret.
    bool is_open = false;
  };

  std::string scan(End end);
  /// Finds the longest secret at the start of `rest`. It skips secrets of up to `known` bytes, which are hidden
  /// already.
  Match match(std::string_view rest, size_t known) const;

  const MaskedSecrets& secrets_;
  std::string waiting_;
  /// How many of the waiting bytes belong to a secret whose replacement has been given out.
  size_t hidden_ = 0;
  bool has_masked_ = false;
};

}  // namespace inlay::exec
