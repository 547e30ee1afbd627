#pragma once
#include <cstddef>

/// The limits that several folders share. docs/limits.md states them all.
namespace inlay::limits {

/// A file that is read whole.
inline constexpr size_t kFileBytes = size_t{128} << 20;
/// A string that a template or a function builds.
inline constexpr size_t kTextBytes = size_t{64} << 20;
/// Brackets, blocks, collections and chains of names inside one another.
inline constexpr size_t kNesting = 256;
/// The values inside one collection, at every depth, shared ones counted each time.
inline constexpr size_t kCollectionValues = 4'000'000;
/// Loop turns in one evaluation.
inline constexpr size_t kLoopTurns = 2'000'000;
/// The bytes to read, copy or build that count as one step of work.
inline constexpr size_t kBytesPerStep = 64;
/// The strings and collections that one evaluation holds at one time.
inline constexpr size_t kLiveBytes = size_t{256} << 20;
/// Reads that each depend on the answer to the one before.
inline constexpr size_t kRounds = 1000;

}  // namespace inlay::limits
