#pragma once
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/function_ref.h"

namespace inlay::secrets {

/// Takes bytes as they are made.
using Sink = FunctionRef<void(std::string_view)>;

/// `-` is standard input.
Descriptor open_for_reading(const std::string& path);

/// Enough of a file to tell its cipher by.
inline constexpr size_t kStartBytes = 8192;
std::string read_start(const std::string& path);

/// Bytes that are read a piece at a time. A view of them holds until the next call.
class ByteStream {
 public:
  /// Appends some more bytes, ideally `wanted` of them, or says that there are none.
  using Refill = std::function<bool(std::string& buffer, size_t wanted)>;

  /// `bytes` must outlive the stream.
  explicit ByteStream(std::string_view bytes) : unread_(bytes) {}
  explicit ByteStream(Refill refill) : refill_(std::move(refill)) {}
  /// `name` is what an error calls the descriptor.
  ByteStream(int fd, const std::string& name);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  /// Gives fewer than `count` only at the end.
  std::string_view peek(size_t count);
  std::string_view take(size_t count);
  /// With its line end, unless the bytes end or `longest` is reached first.
  std::string_view take_line(size_t longest);
  /// Refuses more than `most`.
  std::string take_rest(size_t most);
  void skip_white_space();

 private:
  Refill refill_;
  std::string buffer_;
  std::string_view unread_;
  /// Of all the bytes, where that is known.
  std::optional<size_t> size_;
};

}  // namespace inlay::secrets
