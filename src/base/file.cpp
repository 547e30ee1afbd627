#include "base/file.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"

namespace inlay {
namespace {

[[noreturn]] void throw_unreadable(std::string_view name) {
  throw_errno("cannot read a file", name, "check the path, and that you may read the file");
}

void check_size(size_t bytes, std::string_view name) {
  if (bytes <= limits::kFileBytes) return;
  refuse_past_limit("the file is too large", limits::kFileBytes, fmt::format("bytes, and {} has more", name));
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

std::string read_all(int fd, std::string_view name) {
  std::string bytes;
  if (struct stat status{}; ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
    check_size(static_cast<size_t>(status.st_size), name);
    bytes.reserve(static_cast<size_t>(status.st_size));
  }
  std::array<char, size_t{64} << 10> buffer;
  while (true) {
    const ssize_t count = ::read(fd, buffer.data(), buffer.size());
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_unreadable(name);
    check_size(bytes.size() + static_cast<size_t>(count), name);
    bytes.append(buffer.data(), static_cast<size_t>(count));
  }
  ::explicit_bzero(buffer.data(), std::min(bytes.size(), buffer.size()));  // It may have been a key.
  return bytes;
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("cannot write", name, "check the free space and your permissions there");
    bytes.remove_prefix(static_cast<size_t>(count));
  }
}

std::optional<std::string> read_file_if_present(const std::string& path) {
  if (path.find('\0') != std::string::npos)
    throw Error(
        {.summary = "a path cannot hold a NUL byte", .hint = "check where the path comes from: it may be binary data"});
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) throw_unreadable(path);
  return read_all(file.get(), path);
}

std::string read_file(const std::string& path) {
  std::optional<std::string> bytes = read_file_if_present(path);
  if (!bytes) throw_unreadable(path);
  return *std::move(bytes);
}

std::string read_text(const std::string& path) { return make_source(path, read_file(path))->text(); }

SourcePtr read_source(const std::string& path, Secrecy secrecy) {
  if (path == "-") return make_source("<stdin>", read_all(STDIN_FILENO, "standard input"), secrecy);
  return make_source(path, read_file(path), secrecy);
}

std::string path_from(std::string_view folder, std::string_view path) {
  if (folder.empty() || path.starts_with('/')) return std::string(path);
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", path);
}

std::string folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {};
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string clean_path(std::string_view path) {
  const std::string normal = std::filesystem::path(path).lexically_normal();
  if (normal.empty()) return ".";
  const std::string_view trimmed = trim_end(normal, "/");
  return trimmed.empty() ? "/" : std::string(trimmed);
}

namespace fs = std::filesystem;

std::optional<std::vector<std::string>> names_in_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::directory_iterator();
       entry.increment(failure)) {
    names.push_back(entry->path().filename());
  }
  if (failure) {
    errno = failure.value();
    return std::nullopt;
  }
  std::ranges::sort(names);
  return names;
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_link(const std::string& path) {
  std::error_code ignored;
  return fs::is_symlink(path, ignored);
}

std::string working_folder() {
  std::error_code failure;
  std::string folder = fs::current_path(failure);
  if (!failure) return folder;
  throw Error({.summary = "cannot find the working directory",
               .detail = failure.message(),
               .hint = "change to a folder that exists"});
}

std::string absolute_path(const std::string& path) {
  return clean_path(path.starts_with('/') ? path : path_from(working_folder(), path));
}

std::optional<std::string> state_home() {
  if (const auto named = environment("XDG_STATE_HOME")) return path_from(*named, "inlay");
  std::optional<std::string> home = environment("HOME");
  if (const passwd* user = home ? nullptr : ::getpwuid(::geteuid())) home = user->pw_dir;
  if (!home) return std::nullopt;
  return path_from(*home, ".local/state/inlay");
}

std::optional<mode_t> parse_mode(std::string_view text) {
  if (text.starts_with("0o")) text.remove_prefix(2);
  const std::optional<mode_t> mode = number_from<mode_t>(text, 8);
  if (text.size() < 3 || mode > 07777U) return std::nullopt;
  return mode;
}

std::string mode_text(mode_t mode) { return fmt::format("{:04o}", mode); }

std::optional<mode_t> mode_of_flag(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  if (const std::optional<mode_t> mode = parse_mode(*text)) return mode;
  throw Error({.summary = "not a mode", .detail = *text, .hint = "write it in octal, like -mode 0640"});
}

Diagnostic secret_readable_by_all(std::string_view path, mode_t mode, Literal hint) {
  return {.summary = "a secret would go into a file that everyone may read",
          .detail = fmt::format("{} has mode {}, and is left as it is", path, mode_text(mode & ALLPERMS)),
          .hint = hint};
}

}  // namespace inlay
