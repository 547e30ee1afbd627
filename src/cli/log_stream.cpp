#include "cli/log_stream.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "cli/terminal.h"

namespace inlay::cli {
namespace {

constexpr int kReaderPatienceMs = 1000;
constexpr size_t kMostUnwrittenBytes = size_t{1} << 20U;

bool has_room_within(int milliseconds) {
  pollfd stream{STDERR_FILENO, POLLOUT, 0};
  int ready = 0;
  while ((ready = ::poll(&stream, 1, milliseconds)) < 0 && errno == EINTR) continue;
  return ready > 0;
}

/// Gives as much as a pipe with room takes at once, in whole lines if it can.
std::string_view first_piece(std::string_view lines) {
  const std::string_view piece = lines.substr(0, PIPE_BUF);
  const size_t last = piece.rfind('\n');
  return last == std::string_view::npos ? piece : piece.substr(0, last + 1);
}

}  // namespace

LogStream::~LogStream() { flush(-1); }

void LogStream::write(std::string_view lines) {
  const bool is_reader_stopped = !unwritten_.empty() && !has_room_within(0);
  if (!is_reader_stopped || unwritten_.size() < kMostUnwrittenBytes) unwritten_ += lines;
  if (!is_reader_stopped) flush(kReaderPatienceMs);
}

void LogStream::flush(int patience_ms) {
  try {
    while (!unwritten_.empty() && has_room_within(patience_ms)) {
      const std::string_view piece = first_piece(unwritten_);
      print(Stream::kErr, piece);
      unwritten_.erase(0, piece.size());
    }
  } catch (const Error&) {
    unwritten_.clear();
  }
}

}  // namespace inlay::cli
