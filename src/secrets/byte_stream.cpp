#include "secrets/byte_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/strings.h"

namespace inlay::secrets {
namespace {

constexpr size_t kLeastRefill = size_t{64} << 10;

}  // namespace

Descriptor open_for_reading(const std::string& path) {
  Descriptor file(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_errno("cannot read a file", path, "check the path, and that you may read the file");
  return file;
}

ByteStream::ByteStream(int fd, const std::string& name)
    : refill_([fd, name](std::string& buffer, size_t wanted) {
        const size_t before = buffer.size();
        buffer.resize(before + std::min(wanted, 2 * kLeastRefill));
        const ssize_t count = ::read(fd, buffer.data() + before, buffer.size() - before);
        if (count < 0 && errno != EINTR)
          throw_errno("cannot read a file", name, "check the path, and that you may read the file");
        buffer.resize(before + static_cast<size_t>(std::max<ssize_t>(count, 0)));
        return count != 0;
      }) {}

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

void ByteStream::skip_white_space() {
  while (!peek(1).empty() && is_space(unread_[0])) unread_ = trim_start(unread_);
}

}  // namespace inlay::secrets
