#pragma once
#include <cstddef>

/// The limits of one render, beside those of `base/limits.h`.
namespace inlay::jinja {

/// Expressions, statements and collections that are being worked on inside one another.
inline constexpr size_t kDepth = 2048;
/// Values read, and runs of `kBytesPerStep` bytes scanned or copied.
inline constexpr size_t kSteps = 50'000'000;
inline constexpr size_t kBytesPerStep = 64;
/// The strings and collections that are alive at one time.
inline constexpr size_t kLiveBytes = size_t{256} << 20;

}  // namespace inlay::jinja
