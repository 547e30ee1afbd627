#pragma once

#include <cstddef>
#include <string>
#include <string_view>

/// The memory that C libraries work in: the views of a string that they want, and the stack that they leave behind.
namespace inlay::crypto {

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data());
}

/// Works as `bytes_of`, and throws unless there are exactly `size` bytes.
const unsigned char* sized(std::string_view bytes, size_t size);

inline unsigned char* buffer_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

/// Zeroes the stack below the caller, where the functions that it has called left their variables.
void wipe_stack(size_t bytes);

/// Gives what `work` gives, and leaves nothing of its variables, such as a cipher's key schedule.
template <typename Work>
auto with_wiped_stack(const Work& work) {
  const auto in_own_frame = [&]() __attribute__((noinline)) { return work(); };
  auto result = in_own_frame();
  // GCM's tables take 4 KiB, and the loader saves up to 3 KiB of registers below them when it binds a symbol.
  wipe_stack(size_t{10} << 10);
  return result;
}

}  // namespace inlay::crypto
