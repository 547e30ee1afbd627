#include "secrets/cipher/cipher.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/strings.h"

namespace inlay::secrets {
namespace {

constexpr size_t kLeastRefill = size_t{64} << 10;
constexpr size_t kLongPipe = size_t{16} << 20;

std::optional<size_t> bytes_left_in(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return std::max<off_t>(status.st_size - ::lseek(fd, 0, SEEK_CUR), 0);
}

[[noreturn]] void refuse_size(size_t most) {
  throw Error({.summary = "the file is too large",
               .detail = fmt::format("the limit is {} bytes", most),
               .hint = "only age takes any size, and only in 'inlay secret encrypt', 'decrypt', 'check' and 'rekey'",
               .cause = Cause::kLimit});
}

}  // namespace

Descriptor open_for_reading(const std::string& path) {
  Descriptor file(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_errno("cannot read a file", path, "check the path, and that you may read the file");
  return file;
}

std::string read_start(const std::string& path) { return std::string(ByteStream::of_file(path).peek(kStartBytes)); }

ByteStream::ByteStream(int fd, const std::string& name)
    : refill_([fd, name](std::string& buffer, size_t wanted) {
        const size_t before = buffer.size();
        buffer.resize(before + std::min(wanted, 2 * kLeastRefill));
        const ssize_t count = ::read(fd, buffer.data() + before, buffer.size() - before);
        if (count < 0 && errno != EINTR)
          throw_errno("cannot read a file", name, "check the path, and that you may read the file");
        buffer.resize(before + static_cast<size_t>(std::max<ssize_t>(count, 0)));
        return count != 0;
      }),
      size_(bytes_left_in(fd)) {}

std::string_view ByteStream::peek(size_t count) {
  if (unread_.size() < count && refill_) {
    buffer_.erase(0, buffer_.size() - unread_.size());
    while (buffer_.size() < count && refill_) {
      if (!refill_(buffer_, std::max(count - buffer_.size(), kLeastRefill))) refill_ = nullptr;
    }
    unread_ = buffer_;
  }
  return unread_.substr(0, count);
}

std::string_view ByteStream::take(size_t count) {
  const std::string_view taken = peek(count);
  unread_.remove_prefix(taken.size());
  return taken;
}

std::string_view ByteStream::take_line(size_t longest) {
  const size_t end = peek(longest).find('\n');
  return take(end == std::string_view::npos ? longest : end + 1);
}

std::string ByteStream::take_rest(size_t most) {
  if (size_.value_or(0) > most) refuse_size(most);
  std::string bytes;
  bytes.reserve(size_.value_or(0));
  for (std::string_view piece = take(kLeastRefill); !piece.empty(); piece = take(kLeastRefill)) {
    if (bytes.size() + piece.size() > most) refuse_size(most);
    // A string that grows holds its bytes twice, whereas reserved pages that stay unused cost nothing.
    if (!size_ && bytes.size() >= kLongPipe) bytes.reserve(most);
    bytes += piece;
  }
  return bytes;
}

void ByteStream::skip_white_space() {
  while (!peek(1).empty() && is_space(unread_[0])) unread_ = trim_start(unread_);
}

std::string_view text_start(std::string_view bytes) { return trim_start(without_byte_order_mark(bytes)); }

size_t end_of_armor(std::string_view text, size_t begin, size_t end) {
  const bool is_one_line = text.substr(begin, end - begin).find('\n') == std::string_view::npos;
  return is_one_line && text.substr(end).starts_with("\\n") ? end + 2 : end;
}

std::string wrap_lines(std::string_view text, size_t width) {
  std::string lines;
  lines.reserve(text.size() + text.size() / width + 1);
  for (size_t at = 0; at < text.size(); at += width) lines.append(text.substr(at, width)).push_back('\n');
  return lines;
}

void throw_damaged(std::string detail) {
  throw Error({.summary = "the encrypted data is damaged",
               .detail = std::move(detail),
               .hint = "it was cut short or changed: restore it from version control or a backup",
               .cause = Cause::kUnavailable});
}

void refuse_comment_in(std::string_view ciphertext, std::string place) {
  const size_t mark = ciphertext.find('#');
  if (mark == std::string::npos || (mark > 0 && !is_space(ciphertext[mark - 1]))) return;
  throw Error({.summary = "a comment is part of the encrypted data",
               .detail = std::move(place),
               .hint = "move it above the value's key; YAML takes a line that is indented as far as the ciphertext for "
                       "part of the value",
               .cause = Cause::kUnavailable});
}

void throw_damaged_text(std::string_view text, std::string detail) {
  throw_damaged(has_cr_line_ends(text) ? "its line ends were changed to CR alone" : std::move(detail));
}

void add_name(Error& error, const std::string& name) {
  for (Diagnostic& failure : error.diagnostics()) {
    if (failure.where || failure.detail == name || failure.detail.starts_with(name + ":")) continue;
    failure.detail = failure.detail.empty() ? name : name + ": " + failure.detail;
  }
}

void require_readable_size(size_t bytes, size_t most) {
  if (bytes <= most) return;
  throw Error({.summary = "the encrypted file would be too large to read again",
               .detail = fmt::format("the limit is {} bytes", most),
               .hint = "use 'inlay secret encrypt -format age', which takes any size",
               .cause = Cause::kLimit});
}

}  // namespace inlay::secrets
