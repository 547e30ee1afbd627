#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/source.h"

namespace inlay {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// `name` is what an error calls the descriptor.
std::string read_all(int fd, std::string_view name);
void write_all(int fd, std::string_view bytes, std::string_view name);

std::string read_file(const std::string& path);
/// Nothing when the file does not exist; any other failure throws.
std::optional<std::string> read_file_if_present(const std::string& path);
/// A file named on the command line, where `-` is standard input.
SourcePtr read_source(const std::string& path, Secrecy secrecy = Secrecy::kPublic);

/// `path` as seen from `folder`: an absolute path, or an empty folder, leaves it as it is.
std::string path_from(std::string_view folder, std::string_view path);
/// Empty for a bare name.
std::string folder_of(std::string_view path);

/// With no `.`, inner `..`, doubled slash or slash at the end; `.` for an empty one. It does not look at the disk.
std::string clean_path(std::string_view path);

}  // namespace inlay
