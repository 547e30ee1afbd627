#pragma once
#include <bitset>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::exec {

/// The byte strings to hide. Safe to add to while it is in use.
class Secrets {
 public:
  /// Hiding anything shorter would shred the output, and the gaps would give the secret away.
  static constexpr size_t kShortest = 4;

  /// Adds each as it is, as a terminal or JSON would write it, and line by line. `true` and `false` are left out.
  void add(const std::vector<std::string>& secrets);
  bool empty() const;

 private:
  friend class Masker;

  mutable std::mutex mutex_;
  /// Sorted.
  std::vector<std::string> patterns_;
  /// The first two bytes of each.
  std::bitset<1U << 16U> starts_;
};

/// Hides secrets in one stream, however it is cut into pieces.
class Masker {
 public:
  explicit Masker(const Secrets& secrets) : secrets_(secrets) {}

  /// What may be shown now. Bytes that could be the start of a secret wait for the next call.
  std::string feed(std::string_view bytes);
  /// What was still waiting at the end of the stream.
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
  /// Passes over secrets of up to `known` bytes, which are hidden already.
  Match match(std::string_view rest, size_t known) const;

  const Secrets& secrets_;
  std::string waiting_;
  /// How many of those bytes belong to a secret whose stand-in has been given out.
  size_t hidden_ = 0;
  bool has_masked_ = false;
};

}  // namespace inlay::exec
