#pragma once
#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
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
/// Gives the text of a file, without its byte-order mark.
std::string read_text(const std::string& path);
/// `read_file_if_present` gives nothing when the file does not exist; any other failure throws.
std::optional<std::string> read_file_if_present(const std::string& path);
/// A file named on the command line, where `-` is standard input.
SourcePtr read_source(const std::string& path, Secrecy secrecy = Secrecy::kPublic);

/// `path_from` gives `path` as seen from `folder`; an absolute path, or an empty folder, leaves it as it is.
std::string path_from(std::string_view folder, std::string_view path);
/// Gives what follows the last slash, or all of a path that has none.
inline std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }
/// The result of `folder_of` is empty for a bare name.
std::string folder_of(std::string_view path);

/// `clean_path` gives the path without `.`, inner `..`, doubled slashes or a final slash. An empty path becomes `.`. It
/// does not look at the disk.
std::string clean_path(std::string_view path);

/// `names_in_folder` gives the names sorted by byte, without `.` and `..`. It gives nothing, with `errno` set, when the
/// folder cannot be read.
std::optional<std::vector<std::string>> names_in_folder(const std::string& folder);

/// Both are false for a path that cannot be reached. `is_folder` follows links.
bool is_folder(const std::string& path);
bool is_link(const std::string& path);

/// `working_folder` gives an absolute path. It throws if the folder was removed.
std::string working_folder();
/// `absolute_path` gives `path` as seen from the working folder, cleaned as `clean_path` does.
std::string absolute_path(const std::string& path);

/// inlay's own folder in the user's state home, which need not exist. It gives nothing for a user without a home.
std::optional<std::string> state_home();

/// Takes `0640`, `640` and `0o640`, all as octal.
std::optional<mode_t> parse_mode(std::string_view text);
/// `mode_text` writes a mode in octal, such as `0640`.
std::string mode_text(mode_t mode);

/// The value of a `-mode` flag, if it was given. Throws for one that is no mode.
std::optional<mode_t> mode_of_flag(const std::optional<std::string>& text);

/// The error for a secret that would go into an existing file which everyone may read, when no mode was given. inlay
/// does not tighten such a file unasked, since that could lock a service out.
Diagnostic secret_readable_by_all(std::string_view path, mode_t mode, Literal hint);

}  // namespace inlay
