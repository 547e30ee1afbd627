#include "secrets/age/encodings.h"

#include <array>
#include <cstdint>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"

namespace inlay::secrets::age {
namespace {

constexpr size_t kBytesInLine = kColumns / 4 * 3;

/// Appends the bytes of the next line of armor. It gives false after the last.
bool unarmor_line(ByteStream& armor, std::string& bytes) {
  const std::string_view line = armor.take_line(kLongestLine);
  if (trim(line) == kArmorEnd) {
    armor.skip_white_space();
    refuse_comment_in(armor.peek(1));
    if (!armor.peek(1).empty()) throw_damaged("text follows its armor");
    return false;
  }
  const std::optional<std::string> decoded = crypto::from_base64(line);
  if (!decoded) refuse_comment_in(line);
  if (line.empty() || !decoded) throw_damaged("its armor is not base64, or lacks its last line");
  bytes += *decoded;
  return true;
}

constexpr std::string_view kAlphabet = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";
constexpr size_t kChecksumDigits = 6;

/// Cuts digits of `from` bits into digits of `to` bits, and drops what is left over.
std::string regroup(std::string_view digits, unsigned from, unsigned to) {
  std::string result;
  uint32_t held = 0;
  unsigned bits = 0;
  for (const char digit : digits) {
    held = (held << from) | static_cast<unsigned char>(digit);
    for (bits += from; bits >= to; bits -= to) result += static_cast<char>((held >> (bits - to)) & ((1U << to) - 1));
  }
  return result;
}

uint32_t checksum(std::string_view prefix, std::string_view digits) {
  static constexpr std::array<uint32_t, 5> kGenerator = {0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3};
  uint32_t sum = 1;
  const auto add = [&](uint32_t digit) {
    const uint32_t carried = sum >> 25;
    sum = ((sum & 0x1FFFFFF) << 5) ^ digit;
    for (size_t bit = 0; bit < kGenerator.size(); ++bit) sum ^= kGenerator[bit] * ((carried >> bit) & 1U);
  };
  for (const char c : prefix) add(static_cast<unsigned char>(c) >> 5);
  add(0);
  for (const char c : prefix) add(static_cast<unsigned char>(c) & 31U);
  for (const char digit : digits) add(static_cast<unsigned char>(digit));
  for (size_t i = 0; i < kChecksumDigits; ++i) add(0);
  return sum ^ 1;
}

}  // namespace

void read_binary_form(ByteStream& message, FunctionRef<void(ByteStream&, Armor)> read) {
  if (message.peek(kByteOrderMark.size()) == kByteOrderMark) message.take(kByteOrderMark.size());
  if (message.peek(1) == "a") return read(message, Armor::kBinary);
  message.skip_white_space();
  const std::string_view first_line = message.take_line(kLongestLine);
  if (trim(first_line) != kArmorBegin) throw_damaged_text(first_line, "its armor's first line is wrong");
  ByteStream unarmored([&](std::string& bytes, size_t /*wanted*/) { return unarmor_line(message, bytes); });
  read(unarmored, Armor::kText);
}

void write_binary_form(Armor armor, Sink sink, FunctionRef<void(Sink)> write) {
  if (armor == Armor::kBinary) return write(sink);
  // The first line waits until there is a header, so that a bad recipient leaves no output.
  std::string first_line = fmt::format("{}\n", kArmorBegin);
  std::string held;
  const auto send = [&](size_t count) {
    sink(std::exchange(first_line, {}) + wrap_lines(crypto::to_base64(held.substr(0, count)), kColumns));
    held.erase(0, count);
  };
  write([&](std::string_view piece) {
    held += piece;
    send(held.size() - held.size() % kBytesInLine);
  });
  send(held.size());
  sink(fmt::format("{}\n", kArmorEnd));
}

std::string to_bech32(std::string_view prefix, std::string_view bytes) {
  const std::string digits = regroup(std::string(bytes) + '\0', 8, 5).substr(0, (bytes.size() * 8 + 4) / 5);
  std::string text = std::string(prefix) + '1';
  for (const char digit : digits) text += kAlphabet[static_cast<unsigned char>(digit)];
  const uint32_t sum = checksum(prefix, digits);
  for (size_t left = kChecksumDigits; left-- > 0;) text += kAlphabet[(sum >> (5 * left)) & 31U];
  return text;
}

std::optional<std::string> from_bech32(std::string_view prefix, std::string_view text) {
  const std::string lower = ascii_lower(text);
  std::string digits;
  for (size_t i = prefix.size() + 1; i + kChecksumDigits < lower.size(); ++i) {
    digits += static_cast<char>(kAlphabet.find(lower[i]) & 31U);
  }
  std::string bytes = regroup(digits, 5, 8);
  if (to_bech32(prefix, bytes) != lower) return std::nullopt;
  return bytes;
}

}  // namespace inlay::secrets::age
