#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace inlay::formats {

/// Writes a string of the wire format: its length in four bytes, and then its bytes.
inline std::string ssh_field(std::string_view bytes) {
  std::string field;
  for (int shift = 24; shift >= 0; shift -= 8) field += static_cast<char>(bytes.size() >> shift);
  return field.append(bytes);
}

/// Reads the wire format of SSH's keys and certificates (RFC 4251). Past the end, all that it gives is empty.
class SshWireReader {
 public:
  explicit SshWireReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(size_t count) {
    is_cut_short_ = is_cut_short_ || count > rest_.size();
    if (is_cut_short_) return {};
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// Reads a number of `size` bytes, with the highest first.
  uint64_t number(size_t size) {
    uint64_t value = 0;
    for (const unsigned char byte : take(size)) value = value << 8 | byte;
    return value;
  }

  /// Reads a string or a large integer: a length and then that many bytes.
  std::string field() { return std::string(take(number(4))); }

  void skip_fields(size_t count) {
    for (size_t i = 0; i < count; ++i) take(number(4));
  }

  /// `is_cut_short` says whether a read went past the end.
  bool is_cut_short() const { return is_cut_short_; }

 private:
  std::string_view rest_;
  bool is_cut_short_ = false;
};

}  // namespace inlay::formats
