#include "secrets/age_armor.h"

#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"

namespace inlay::secrets::age {
namespace {

constexpr size_t kBytesInLine = kColumns / 4 * 3;

/// Appends the bytes of the next line of armor. False after the last.
bool unarmor_line(ByteStream& armor, std::string& bytes) {
  const std::string_view line = armor.take_line(kLongestLine);
  if (trim(line) == kArmorEnd) {
    armor.skip_white_space();
    if (!armor.peek(1).empty()) throw_damaged("text follows its armor");
    return false;
  }
  const std::optional<std::string> decoded = crypto::from_base64(line);
  if (line.empty() || !decoded) throw_damaged("its armor is not base64, or lacks its last line");
  bytes += *decoded;
  return true;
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
  // Held until there is a header, so that a bad recipient leaves no output.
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

}  // namespace inlay::secrets::age
